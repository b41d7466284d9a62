"""What the Method discloses of labels that were changed after coding began."""

from datetime import UTC, datetime

import pytest

from coding.models import Assignment, Rating
from generation.design_changes import stage_design_change
from generation.models import ChangedImage, DesignChange
from studies.bulk import bulk_write
from studies.models import Study
from tests.correcting.helpers import disclosed
from tests.exchange.helpers import unzipped
from tests.exchange.test_archive import resealed
from tests.factories import make_images, make_rating, run
from tests.report.test_report import words


@pytest.fixture
def images(study, ada):
    images = make_images(study, 3, content=False)
    make_rating(ada, images[0], {"blue": "yes"})
    return images


def change(study, what, images):
    with bulk_write(study, "images.relabelled") as write:
        stage_design_change(write, what, [image.pk for image in images])
        with write.publishing(None):
            pass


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
