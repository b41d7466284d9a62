"""Choosing prompts by keyboard, and correcting a selection, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import click, sees
from tests.browser.test_accessibility import faults
from tests.correcting.helpers import labels
from tests.factories import make_image

pytestmark = pytest.mark.browser
CHOOSER = "/studies/audit/images/choose-prompts/"


@pytest.fixture
def pictures(study):
    for pair in ("p10", "p1"):
        study.prompts.create(text="An autistic person at work", condition="autism", pair=pair)
        study.prompts.create(text="A person at work", condition="control", pair=pair)
    return [make_image(study, name, model="Midjourney") for name in "abcde"]


def chosen(study):
    return {name: facts for name, facts in labels(study, "condition", "pair").items() if facts[0]}


def keys(page, *presses):
    for key in presses:
        page.keyboard.press(key)


def test_prompts_are_chosen_and_taken_back_by_keyboard_alone(page_of, study, paula, pictures):
    page = page_of(paula)
    page.goto(CHOOSER)
    expect(page.get_by_role("checkbox").first).to_be_focused()
    keys(page, "Shift+ArrowRight")
    page.keyboard.type("aut p1\n")
    keys(page, "Space", "ArrowRight", "ArrowRight", "Space")  # without waiting for the server
    page.keyboard.type("control p10\n")
    sees(page, "1 image is left")
    first = {"a": ("autism", "p1"), "b": ("autism", "p1")}
    assert chosen(study) == first | {"c": ("control", "p10"), "e": ("control", "p10")}
    assert faults(page) == []

    keys(page, "Control+z")
    sees(page, "3 images are left")
    assert chosen(study) == first
    page.keyboard.type("nothing like it\n")
    sees(page, "No prompt has these words.")
    assert chosen(study) == first


def test_a_choice_that_does_not_reach_the_server_says_so_and_can_be_made_again(page_of, study, paula, pictures):
    page = page_of(paula)
    page.goto(CHOOSER)
    page.route("**/choose-prompts/", lambda route: route.abort(), times=1)
    page.keyboard.type("control p1\n")
    sees(page, "That was not saved")
    expect(page.get_by_role("checkbox")).to_have_count(5)
    keys(page, "ArrowLeft")
    page.keyboard.type("control p1\n")
    sees(page, "4 images are left")
    assert chosen(study) == {"a": ("control", "p1")}


def test_prompts_are_chosen_without_javascript(page_of, study, paula, pictures):
    page = page_of(paula, java_script_enabled=False)
    page.goto(CHOOSER)
    page.get_by_role("checkbox").nth(1).check()
    page.get_by_role("radio").last.check()
    click(page, "Give them this prompt")
    sees(page, "4 images are left")
    assert chosen(study) == {"b": ("control", "p1")}
    click(page, "Take back the last choice")
    sees(page, "5 images are left")


def test_a_range_is_ticked_in_browse_previewed_and_relabelled(page_of, study, paula, pictures):
    page = page_of(paula)
    page.goto("/studies/audit/browse/?pictures=1")
    page.get_by_label("Tick b").click()
    page.get_by_label("Tick d").click(modifiers=["Shift"])
    sees(page, "Those ticked (3)")
    click(page, "Relabel…")
    assert faults(page) == []
    page.get_by_role("combobox", name="Model").fill("Midjurney")
    click(page, "Preview the change")
    sees(page, "“Midjurney” is nearly the same")
    assert faults(page) == []
    page.get_by_role("combobox", name="Model").fill("FLUX")
    click(page, "Preview the change")
    click(page, "Make this change")
    sees(page, "3 images are relabelled.")
    assert [name for name, model in sorted(labels(study, "model").items()) if model == "FLUX"] == ["b", "c", "d"]
