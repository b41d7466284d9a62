"""What the Method discloses of labels that were changed after coding began."""

from datetime import UTC, datetime

import pytest

from coding.models import Assignment, Rating
from generation.design_changes import stage_design_change
from generation.models import ChangedImage, DesignChange
from studies.bulk import bulk_write
from studies.models import Study
from tests.correcting.helpers import carry_out, disclosed, labels, rename
from tests.exchange.helpers import unzipped
from tests.exchange.test_archive import resealed
from tests.factories import make_image, make_images, make_rating, run
from tests.report.test_report import words
from tropescope.correcting.conditions import ChangeControl
from tropescope.correcting.relabelling import LABELS, Labels, Relabel


@pytest.fixture
def images(study, ada):
    images = make_images(study, 3, content=False)
    make_rating(ada, images[0], {"blue": "yes"})
    return images


def change(study, what, images):
    with bulk_write(study, "images.relabelled") as write:
        stage_design_change(write, what, [image.pk for image in images])
        with write.publishing(None):
            ChangedImage.objects.update(former_label="something else")


def test_the_method_says_what_changed_when_and_on_how_many_images(study, images):
    Rating.objects.update(created_at=datetime(2025, 1, 1, tzinfo=UTC))
    change(study, "control", images)
    change(study, "model", images[:2])
    change(study, "model", images[:1])
    DesignChange.objects.update(made_at=datetime(2025, 2, 3, tzinfo=UTC))
    change(study, "pair", images[:1])
    DesignChange.objects.filter(what="pair").update(made_at=datetime(2025, 4, 5, tzinfo=UTC))
    assert (
        "The team amended the design after coding had begun. On 3 February 2025 it changed the model recorded for "
        "2 images and the choice of control condition, which affected 3 images. On 5 April 2025 it changed the "
        "prompt pair recorded for 1 image."
    ) in words(study)


def test_nothing_is_recorded_before_the_first_rating_or_by_a_write_that_fails(study, ada):
    images = make_images(study, 2, content=False)
    change(study, "model", images)
    make_rating(ada, images[0], {"blue": "yes"})
    with bulk_write(study, "images.relabelled") as write:
        stage_design_change(write, "model", [images[0].pk])
        assert disclosed(study) == ""
    assert not DesignChange.including_staged.exists()
    assert not ChangedImage.objects.exists()
    assert "Changes after coding began" not in words(study)


@pytest.mark.parametrize("gone", ["its images", "the ratings from before it"])
def test_a_change_that_no_longer_matters_is_in_neither_report_nor_archive(study, ada, images, gone, tmp_path):
    change(study, "round", images[1:])
    images[1].delete()
    assert "the round recorded for 1 image." in disclosed(study)
    if gone == "its images":
        images[2].delete()
    else:
        Assignment.objects.all().delete()
        make_rating(ada, images[0], {"blue": "no"})
    assert disclosed(study) == ""
    run("export", study.slug, "--output", tmp_path / "a.zip")
    entries = unzipped(tmp_path / "a.zip")
    assert entries["records/design_changes.jsonl"] == entries["records/changed_images.jsonl"] == b""


def test_an_archive_carries_the_changes_and_one_without_their_files_still_opens(study, images, tmp_path):
    change(study, "condition", images)
    run("export", study.slug, "--output", tmp_path / "a.zip")
    run("import_study", tmp_path / "a.zip", "--name", "copy")
    assert disclosed(Study.objects.get(slug="copy")) == disclosed(study) != ""
    older = {name: content for name, content in unzipped(tmp_path / "a.zip").items() if "change" not in name}
    (tmp_path / "older.zip").write_bytes(resealed(older))
    run("import_study", tmp_path / "older.zip", "--name", "older")
    assert Study.objects.get(slug="older").images.count() == 3


@pytest.fixture
def labelled(study, ada):
    images = [
        make_image(study, "a", "one", "SDXL", "autism", "p1", "an autistic person"),
        make_image(study, "b", "one", "SDXL", "control", "p1", "a person"),
        make_image(study, "c", "two", "FLUX", "control", "p1", "a person"),
    ]
    make_rating(ada, images[0], {"blue": "yes"})
    return images


def relabel(images, **labels):
    carry_out(Relabel, images[0].study, [image.pk for image in images], Labels(**labels))


@pytest.mark.parametrize("what", LABELS)
def test_a_label_that_is_put_back_is_in_neither_report_nor_archive(study, labelled, what, tmp_path):
    former = labels(study, what)["a"]
    relabel(labelled[:1], **{what: "wrong"})
    relabel(labelled[:1], **{what: "also wrong"})
    assert "recorded for 1 image." in disclosed(study)
    relabel(labelled[:1], **{what: former})
    assert disclosed(study) == ""
    run("export", study.slug, "--output", tmp_path / "a.zip")
    entries = unzipped(tmp_path / "a.zip")
    assert entries["records/design_changes.jsonl"] == entries["records/changed_images.jsonl"] == b""


def test_a_label_that_is_filled_in_and_emptied_again_is_no_change(study, ada):
    image = make_image(study, "bare")
    make_rating(ada, image, {"blue": "yes"})
    for model in ("SDXL", ""):
        relabel([image], model=model)
        assert (labels(study, "model")["bare"] or "", disclosed(study)) == (model, "")


def test_only_the_images_that_are_put_back_leave_the_count(study, labelled):
    relabel(labelled, model="Janus")
    relabel(labelled, model="SDXL")
    assert "the model recorded for 1 image." in disclosed(study)


def test_a_control_that_is_changed_back_is_not_disclosed(study, labelled):
    carry_out(ChangeControl, study, "autism", "plain")
    assert "choice of control" in disclosed(study)
    carry_out(ChangeControl, study, "plain", "autistic")
    assert disclosed(study) == ""


@pytest.mark.parametrize(("what", "old", "new"), [("model", "FLUX", "SDXL"), ("round", "two", "one")])
def test_a_merge_cannot_be_hidden_by_taking_the_merged_name(study, labelled, what, old, new):
    rename(study, what, old, new, "--merge")
    rename(study, what, new, old)
    assert f"the {what} recorded for 1 image." in disclosed(study)


def test_a_label_can_be_put_back_under_its_new_name(study, labelled):
    relabel(labelled[:1], model="FLUX")
    rename(study, "model", "SDXL", "SDXL 1.0")
    relabel(labelled[:1], model="SDXL 1.0")
    assert disclosed(study) == ""
