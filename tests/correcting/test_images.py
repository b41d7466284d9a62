"""Relabelling and excluding chosen images, and choosing their prompts."""

import pytest

from generation.models import Item, RoundModel
from generation.prompts.sets import PromptDraft
from metrics.models import Snapshot
from studies.errors import UserError
from tests.correcting.helpers import add_run, assert_work_is_sound, carry_out, disclosed, labels, last_event
from tests.exchange.helpers import answers_in
from tests.factories import hand_out, make_image, make_rating, waiting
from tropescope.correcting.choosing import ChoosePrompt, TakeChoiceBack
from tropescope.correcting.correction import NothingToChange
from tropescope.correcting.excluding import Exclude, Include
from tropescope.correcting.prompts import CorrectPrompt
from tropescope.correcting.relabelling import Labels, Relabel

PARTS = ("prompt", "condition", "pair")


@pytest.fixture
def images(study, ada):
    images = [
        make_image(study, "a", "one", "SDXL", "autism", "p1", "an autistic person", {"theme": "person"}),
        make_image(study, "b", "one", "FLUX", "control", "p1", "a person"),
        make_image(study, "c", "two", "FLUX", "control", "p1", "a person"),
        make_image(study, "bare"),
    ]
    make_rating(ada, images[0], {"blue": "yes"})
    return {image.name: image for image in images}


def relabel(study, names, keep_prompts=False, **given):
    ids = study.images.filter(name__in=names.split()).values_list("pk", flat=True)
    return carry_out(Relabel, study, list(ids), Labels(**given), keep_prompts=keep_prompts)


def test_relabelling_keeps_ratings_logs_each_old_value_and_removes_what_it_empties(study, images):
    answers = answers_in(study)
    snapshot = Snapshot.objects.create(study=study, name="then", document={"model": "SDXL"}, ratings=1)
    done = relabel(study, "a b bare", round="TWO", model="FLUX")
    assert set(labels(study, "round", "model").values()) == {("two", "FLUX")}
    assert answers_in(study) == answers
    assert (done.images, done.ratings) == (3, 1)
    assert "removed: the round “one” and the model “SDXL”" in done.notes[0]
    assert (study.rounds.get().name, study.generators.get().name) == ("two", "FLUX")
    changes = [(each["what"], each["old"], each["new"], each["images"]) for each in last_event(study)[1]["changes"]]
    assert changes == [
        ("round", "", "two", 1),
        ("round", "one", "two", 2),
        ("model", "", "FLUX", 1),
        ("model", "SDXL", "FLUX", 1),
    ]
    assert "the round recorded for 2 images and the model recorded for 1 image" in disclosed(study)
    assert Snapshot.objects.get().document == snapshot.document
    with pytest.raises(NothingToChange):
        relabel(study, "a b bare", round="two", model="FLUX")


def test_filling_empty_labels_finds_the_studys_prompt_and_is_no_change_of_design(study, images):
    relabel(study, "bare", round="three", condition="Autism", pair="P1")
    assert labels(study, "round", *PARTS)["bare"] == ("three", "an autistic person", "autism", "p1")
    assert disclosed(study) == ""
    relabel(study, "bare", round="", prompt="", condition="", pair="")
    assert labels(study, "round", *PARTS)["bare"] == (None, None, None, None)
    assert not study.rounds.filter(name="three").exists()


@pytest.mark.parametrize("keep_prompts", [False, True])
def test_a_new_condition_keeps_the_words_pair_and_tags(study, images, keep_prompts):
    relabel(study, "a", keep_prompts, condition="adhd")
    prompt = study.images.get(name="a").prompt
    assert (prompt.text, prompt.condition, prompt.pair) == ("an autistic person", "adhd", "p1")
    assert prompt.tags == {"theme": "person"}
    assert study.prompts.filter(condition="autism").exists() == keep_prompts


def test_a_name_that_is_nearly_an_existing_one_is_asked_about(study, images):
    doubts = Relabel(study, [images["a"].pk], Labels(model="FLUXX", condition="contrl")).doubts
    assert [(doubt.what, doubt.likely) for doubt in doubts] == [("model", "FLUX"), ("condition", "control")]


def test_what_a_run_needs_stays_and_a_version_follows_its_model_to_a_new_round(study, images):
    add_run(images["a"], version="1.0")
    relabel(study, "a", round="three", condition="adhd")
    assert Item.objects.get().prompt.condition == "autism"
    assert set(RoundModel.objects.values_list("round__name", "version")) == {("one", "1.0"), ("three", "1.0")}
    relabel(study, "a", model="FLUX")
    assert study.generators.filter(name="SDXL").exists()
    assert RoundModel.objects.get(round__name="three").version == ""


def test_open_work_follows_an_image_out_of_one_rounds_batch_and_into_anothers(study, images, ada):
    hand_out(study, 1, name="first", round=images["b"].round)
    hand_out(study, 1, name="second", round=images["c"].round)
    done = relabel(study, "b", round="two")
    assert "Coders lose 1 open assignment" in " ".join(done.notes)
    assert {(each.image.name, each.batch.name) for each in waiting(ada)} == {("b", "second"), ("c", "second")}
    relabel(study, "b c", round="three")
    assert waiting(ada) == []
    assert study.rounds.filter(name="two").exists()
    assert_work_is_sound(study)


def test_another_studys_images_are_not_reached(study, images, otto):
    theirs = make_image(otto.study, "theirs", model="SDXL")
    with pytest.raises(NothingToChange):
        Relabel(study, [theirs.pk], Labels(model="FLUX"))
    with pytest.raises(NothingToChange):
        Exclude(study, [theirs.pk], "Blank")


def test_excluding_in_bulk_empties_queues_and_including_fills_them_again(study, images, ada):
    hand_out(study, 1)
    ids, before = [image.pk for image in images.values()], set(waiting(ada))
    with pytest.raises(UserError, match="Give a reason"):
        Exclude(study, ids, " ")
    carry_out(Exclude, study, ids[:1], "Blank")
    assert carry_out(Exclude, study, ids, "Wrong size").images == 3
    assert (study.images.get(name="a").exclusion_reason, waiting(ada)) == ("Blank", [])
    assert_work_is_sound(study)
    carry_out(Include, study, ids)
    assert [change["old"] for change in last_event(study)[1]["changes"]] == ["Blank", "Wrong size"]
    assert (set(waiting(ada)), study.images.exclude(excluded_at=None).count()) == (before, 0)
    assert_work_is_sound(study)


def test_correcting_a_prompt_takes_its_images_and_requests_along(study, images):
    add_run(images["a"])
    carry_out(CorrectPrompt, study, images["a"].prompt_id, PromptDraft("an autistic person", "adhd", "p1", {"a": "b"}))
    assert labels(study, "condition")["a"] == Item.objects.get().prompt.condition == "adhd"
    assert (study.prompts.count(), Item.objects.get().prompt.tags) == (2, {"a": "b"})
    assert disclosed(study).count("recorded for") == 1


def test_a_choice_that_is_taken_back_leaves_things_as_they_were(study, images):
    read = make_image(study, "read", prompt="words from the file", tags={"from": "file"})
    unused = study.prompts.create(text="a blind person", condition="blind", pair="p1")
    before, ids = labels(study, *PARTS), [read.pk, images["bare"].pk, images["a"].pk]
    choice = carry_out(ChoosePrompt, study, ids, unused.pk).choice
    assert labels(study, "condition") == {
        "a": "autism",
        "b": "control",
        "c": "control",
        "bare": "blind",
        "read": "blind",
    }
    assert "the prompt recorded for 1 image" in disclosed(study)
    with pytest.raises(NothingToChange):
        ChoosePrompt(study, ids, images["b"].prompt_id)
    carry_out(TakeChoiceBack, study, choice)
    assert (labels(study, *PARTS), disclosed(study)) == (before, "")
    assert study.images.get(name="read").prompt.tags == {"from": "file"}
    assert study.prompts.filter(pk=unused.pk).exists()
    with pytest.raises(NothingToChange):
        TakeChoiceBack(study, choice)
