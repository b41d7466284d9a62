"""Renaming and merging models, rounds and conditions, and changing the control."""

from datetime import date

import pytest
from django.core.management import CommandError

from generation.models import Item, RoundModel
from metrics.data.records import Records
from metrics.data.selection import Selection
from metrics.measures.freshness import changes_since
from metrics.measures.models import Wording
from metrics.plans import record_plan
from studies.errors import UserError
from studies.models import BulkWrite
from tests.correcting.helpers import add_run, assert_work_is_sound, carry_out, disclosed, labels, last_event, rename
from tests.exchange.helpers import results
from tests.factories import hand_out, make_image, make_rating, waiting
from tests.measures.made_up import World
from tests.metrics.studies import fill, small_study
from tests.report.test_report import words
from tropescope.correcting import models_and_rounds
from tropescope.correcting.conditions import ChangeControl
from tropescope.correcting.correction import correct
from tropescope.correcting.deleting import DeleteEmpty
from tropescope.correcting.models_and_rounds import RenameModel, RenameRound


@pytest.fixture
def images(study, ada):
    images = [
        make_image(study, "a", "one", "Midjurney", "autism", "p1", "an autistic person"),
        make_image(study, "b", "one", "Midjourney", "control", "p1", "a person"),
        make_image(study, "c", "two", "Midjourney", "autsim", "p1", "an autistic person"),
    ]
    make_rating(ada, images[0], {"blue": "yes"})
    return images


@pytest.mark.parametrize(
    ("kind", "old", "new", "image"),
    [("model", "Midjurney", "MJ", "a"), ("round", "one", "One", "a"), ("condition", "autsim", "adhd", "c")],
)
def test_a_rename_is_logged_with_both_names_and_is_no_change_of_design(study, images, kind, old, new, image):
    assert "Nothing was saved" in rename(study, kind, old, new, "--dry-run")
    assert labels(study, kind)[image] == old
    assert f"“{old}” is renamed “{new}”" in rename(study, kind, old, new)
    assert labels(study, kind)[image] == new
    action, details = last_event(study)
    assert (action, details["changes"][0]["old"], details["changes"][0]["new"]) == (f"{kind}.renamed", old, new)
    assert disclosed(study) == ""


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [("model", "Midjurney", "midjourney"), ("round", "one", "two"), ("condition", "autsim", "Autism")],
)
def test_an_existing_name_needs_merge_and_a_merge_is_disclosed(study, images, kind, old, new):
    before = labels(study, kind)
    with pytest.raises(CommandError, match=r"already has the .* \(--merge\)"):
        rename(study, kind, old, new)
    assert labels(study, kind) == before
    rename(study, kind, old, new, "--merge")
    assert set(labels(study, kind).values()) == set(before.values()) - {old}
    assert f"the {kind} recorded for" in disclosed(study)
    assert f"“{old}”" not in words(study)
    with pytest.raises(CommandError, match=f"has no {kind} “{old}”"):
        rename(study, kind, old, new, "--merge")


@pytest.mark.parametrize(("new", "cause"), [(" ", "a name"), ("x" * 201, "at most 200"), ("a\nb", "one line")])
def test_a_bad_name_is_refused(study, images, new, cause):
    with pytest.raises(CommandError, match=cause):
        rename(study, "model", "Midjurney", new)


def test_a_name_that_is_nearly_another_is_asked_about(study, images):
    [doubt] = RenameModel(study, "Midjurney", "Midjorney").doubts
    assert doubt.likely == "Midjourney"


def test_slips_that_are_put_right_give_the_results_of_a_study_that_never_had_them(db):
    right, study = fill(small_study("right")), fill(small_study("slips"))
    stray = study.generators.create(name="Aa")
    study.images.filter(model__name="A", prompt__pair="p1").update(model=stray)
    study.prompts.filter(condition="control").update(condition="plain")
    study.prompts.filter(condition="autism").update(condition="control")
    assert results("slips", "autism") != results("right", "autism")
    rename(study, "model", "Aa", "A", "--merge")
    with pytest.raises(CommandError, match="--former-control NAME"):
        rename(study, "condition", "plain", "control")
    rename(study, "condition", "plain", "control", "--former-control", "autism")
    assert results("slips", "autism") == results(right.slug, "autism")
    assert "the choice of control condition, which affected 72 images" in disclosed(study)


def test_a_study_with_no_control_is_given_one(study, ada):
    make_rating(ada, make_image(study, "a", condition="Neutral"), {"blue": "no"})
    rename(study, "condition", "neutral", "Control")
    assert labels(study, "condition") == {"a": "control"}
    assert "choice of control" in disclosed(study)


def test_the_former_control_needs_a_free_name_and_may_take_the_new_controls(study, images):
    for name, cause in (("", "Give the present control a name"), ("AUTSIM", "already has"), ("control", "already has")):
        with pytest.raises(UserError, match=cause):
            ChangeControl(study, "autism", name)
    carry_out(ChangeControl, study, "autism", "autism")
    assert labels(study, "condition") == {"a": "control", "b": "autism", "c": "autsim"}


def test_merging_models_keeps_runs_versions_and_the_plans_successors(study, images):
    run = add_run(images[0], version="6", settings={"steps": 4})
    RoundModel.objects.create(round=images[1].round, model=images[1].model, version="6.1")
    successors = (("Midjurney", "Midjourney"), ("Midjurney", "FLUX"))
    record_plan(study, None, "autism", ["condition"], Selection(successors=successors))
    assert "gets both: “6.1; 6”" in rename(study, "model", "Midjurney", "Midjourney", "--merge")
    run.refresh_from_db()
    assert (run.round_model.model.name, run.round_model.settings) == ("Midjourney", {"steps": 4})
    assert RoundModel.objects.get().version == "6.1; 6"
    assert study.analysis_plans.get().successors == [["Midjourney", "FLUX"]]


def test_two_runs_of_one_model_in_one_round_and_a_running_job_stop_a_merge(study, images):
    run = add_run(images[0])
    job = study.jobs.create(kind="generate", title="Generating", arguments={"run": run.pk})
    with pytest.raises(CommandError, match="The job “Generating” is using this"):
        rename(study, "round", "one", "two", "--merge")
    job.delete()
    add_run(images[1])
    with pytest.raises(CommandError, match="two runs in the round “one”"):
        rename(study, "model", "Midjurney", "Midjourney", "--merge")


def test_merging_rounds_carries_batches_dates_and_repeats(study, images, ben):
    one, two = images[0].round, images[2].round
    study.rounds.filter(pk=one.pk).update(date=date(2025, 1, 1))
    study.rounds.filter(pk=two.pk).update(repeats=one)
    study.rounds.create(name="three", repeats=one)
    hand_out(study, 2, name="first", round=one)
    before = waiting(ben)
    rename(study, "round", "one", "two", "--merge")
    assert list(study.rounds.values_list("name", "date", "repeats")) == [
        ("two", date(2025, 1, 1), None),
        ("three", None, two.pk),
    ]
    assert study.batches.get(name="first").round == two
    assert waiting(ben) == before != []


def test_a_round_that_becomes_the_calibration_round_leaves_the_main_batch(study, images, ben):
    hand_out(study, 2)
    assert "Coders lose 2 open assignments" in RenameRound(study, "two", "Calibration").notes[0]
    rename(study, "round", "two", "Calibration")
    assert {each.image.name for each in waiting(ben)} == {"a", "b"}
    assert_work_is_sound(study)


def test_merged_conditions_keep_one_copy_of_a_prompt_with_its_runs_and_requests(study, images):
    run = add_run(images[2])
    Wording.objects.create(study=study, labels={"autsim": "a photo of autsim", "autism": "mine"})
    rename(study, "condition", "autsim", "autism", "--merge")
    prompt = study.prompts.get(condition="autism")
    assert (prompt.images.count(), run.prompts.get(), Item.objects.get().prompt) == (2, prompt, prompt)
    rename(study, "condition", "autism", "autistic")
    assert Wording.objects.get().labels == {"autistic": "mine"}


def test_two_prompts_that_one_run_asked_for_stay_two(study, images):
    run = add_run(images[0])
    run.prompts.add(images[2].prompt)
    run.items.create(prompt=images[2].prompt, number=1, seed=1, turn=0)
    rename(study, "condition", "autsim", "autism", "--merge")
    assert [item.prompt.condition for item in run.items.all()] == ["autism", "autism"]


def test_scores_stay_fresh_after_a_models_rename_and_are_out_of_date_after_a_new_control(db):
    world = World(per_prompt=2)
    scoring = world.score()
    rename(world.study, "model", "A", "Z")
    assert changes_since([scoring], Records(world.study)) == [[]]
    said = rename(world.study, "condition", "blind", "control", "--former-control", "sighted")
    assert "scores may become out of date" in said
    assert "These scores are out of date" in words(world.study)


def test_a_stale_preview_and_a_failure_change_nothing(study, images, monkeypatch):
    def plan():
        return RenameModel(study, "Midjurney", "Midjourney", merge=True)

    seen = plan().fingerprint
    make_image(study, "d", model="Midjurney")
    with pytest.raises(UserError, match="changed since that preview"):
        correct(study, None, plan, seen=seen)
    monkeypatch.setattr(models_and_rounds, "rename_successor", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        correct(study, None, plan)
    assert labels(study, "model")["a"] == "Midjurney"
    assert (disclosed(study), BulkWrite.objects.count()) == ("", 0)


def test_only_a_round_or_model_that_nothing_needs_is_deleted(study, images):
    limited = study.rounds.create(name="limited")
    study.batches.create(name="pilot", kind="main", round=limited)
    study.rounds.create(name="stray")
    study.generators.create(name="Stray")
    add_run(images[2])
    images[2].delete()
    for name, cause in (("one", "has 2 images"), ("limited", "batch “pilot”"), ("two", "has a run")):
        with pytest.raises(UserError, match=cause):
            DeleteEmpty(study, "round", name)
    carry_out(DeleteEmpty, study, "round", "stray")
    carry_out(DeleteEmpty, study, "model", "Stray")
    assert (study.rounds.count(), study.generators.count()) == (3, 2)
