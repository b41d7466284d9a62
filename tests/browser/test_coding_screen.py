import re

import pytest
from playwright.sync_api import expect

from coding.models import Rating
from coding.tasks import task_for
from tests.browser.steps import at_image, click, open_screen, press, sees, stored, ticked, yeses
from tests.factories import hand_out, make_image, make_images, make_member, make_study, picture, redefine, waiting

pytestmark = pytest.mark.browser


@pytest.fixture
def page(page_of, study, ada):
    for number in range(4):
        make_image(study, f"{number}.png", content=picture((1200, 900)))
    hand_out(study, 1)
    return page_of(ada)


def test_two_codes_take_four_keys_and_the_next_image_needs_no_download(page):
    first = open_screen(page)
    page.wait_for_load_state("networkidle")
    held = []
    page.route("**/*", lambda route: held.append(route))  # from here on, nothing reaches the server
    press(page, "14r⏎")
    assert at_image(page, 2) != first
    assert page.locator("#stage img").evaluate("image => image.complete && image.naturalWidth") == 1024
    assert ticked(page) == {}
    expect(page.locator("#status")).to_have_text("Saving image 1…")
    (sent,) = [route for route in held if "/api/" in route.request.url]
    sent.continue_()
    sees(page, "Saved image 1.")
    assert stored(first) == ({"white", "puzzle"}, 1)
    page.unroute_all(behavior="ignoreErrors")


def test_image_and_ten_codes_fit_the_screen_and_nothing_moves_when_the_image_loads(page):
    held = []
    page.route("**/image/", lambda route: held.append(route))
    page.goto("/studies/audit/coding/next/", wait_until="domcontentloaded")
    at_image(page, 1)
    boxes = (
        "() => [...document.querySelectorAll('.stage, .question, button')].map(e => e.getBoundingClientRect().toJSON())"
    )
    before = page.evaluate(boxes)
    page.unroute_all()
    page.reload()
    at_image(page, 1)
    assert page.evaluate(boxes) == before
    assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [1366, 768]


def test_zoom_reaches_each_edge_and_the_image_can_be_hidden(page):
    open_screen(page)
    press(page, "z")
    stage, image = page.locator("#stage"), page.locator("#stage img")
    assert image.bounding_box()["width"] > 2 * stage.bounding_box()["width"]
    stage.evaluate("stage => stage.scrollTo(0, 0)")
    assert image.bounding_box()["x"] == stage.bounding_box()["x"]
    press(page, "h")
    expect(image).to_be_hidden()
    press(page, "r⏎")
    at_image(page, 2)
    expect(image).to_be_hidden()


def test_y_n_and_u_walk_down_the_questions_and_nothing_advances_unasked(page):
    open_screen(page)
    press(page, "ynu⏎")
    sees(page, "7 questions have no answer")
    assert ticked(page) == {"white": "yes", "child": "no", "male": "unsure"}
    press(page, "nnnnnnn")
    at_image(page, 1)
    assert (len(ticked(page)), Rating.objects.count()) == (10, 0)


def test_shortcuts_ignore_text_fields_and_held_keys_and_can_be_switched_off(page, ada):
    open_screen(page)
    page.keyboard.down("1")
    page.keyboard.down("1")
    page.keyboard.up("1")
    page.get_by_text("Add a note").click()
    page.locator("#note").press_sequentially("2r\nhs")
    assert (ticked(page), page.locator("#note").input_value()) == ({"white": "yes"}, "2r\nhs")
    click(page, "Preferences")
    page.get_by_label("Use keyboard shortcuts").uncheck()
    click(page, "Save preferences and go back")
    at_image(page, 1)
    press(page, "2r")
    assert ticked(page) == {"white": "yes"}


def test_back_shows_the_saved_answers_for_correction(page):
    first = open_screen(page)
    press(page, "1r⏎")
    sees(page, "Saved image 1.")
    page.go_back()
    sees(page, "These are your saved answers")
    assert (at_image(page, 1), yeses(ticked(page))) == (first, {"white"})
    press(page, "12⏎")
    at_image(page, 2)
    sees(page, "Saved image 1.")
    press(page, "b")
    assert (at_image(page, 1), stored(first)) == (first, ({"child"}, 2))


def test_skipping_by_keyboard_takes_two_keys(page, ada):
    first = open_screen(page)
    press(page, "s")
    assert ada.assignments.get(pk=first).state == "open"
    press(page, "⏎")
    at_image(page, 2)
    sees(page, "Image 1 is skipped")
    assert ada.assignments.get(pk=first).state == "skipped"


def test_a_sitting_ends_by_itself_and_a_break_reminder_comes_between_images(page, ada):
    ada.user.break_minutes = 1
    ada.user.save()
    page.clock.install()
    page.goto("/studies/audit/coding/")
    page.get_by_label("How many images").fill("2")
    click(page, "Start coding")
    at_image(page, 1)
    page.clock.fast_forward("01:05")
    expect(page.get_by_text("break reminder")).to_be_hidden()
    press(page, "r⏎")
    sees(page, "break reminder")
    press(page, "r⏎")
    sees(page, "This sitting is over")
    assert Rating.objects.count() == 2


def test_a_new_codebook_version_reaches_a_coder_in_mid_sitting(page, paula):
    open_screen(page)
    redefine(paula, "blue", question="Is the wall blue?")
    press(page, "r⏎")
    sees(page, "Saved image 1.")
    press(page, "r⏎")
    at_image(page, 3)
    sees(page, "Is the wall blue?")
    assert [rating.version.number for rating in Rating.objects.all()] == [1, 1]


def test_digits_choose_values_where_a_codebook_has_them(page_of, transactional_db):
    study = make_study(templates=["disability"])
    kim = make_member(study, "kim")
    make_images(study, 1)
    hand_out(study, 1)
    (assignment,), page = waiting(kim), page_of(kim)
    open_screen(page)
    press(page, "ar42⏎")
    sees(page, "You have no more images to code")
    assignment.refresh_from_db()
    answers = task_for(assignment).answers
    assert (yeses(answers), answers["warmth"], answers["competence"]) == ({"wheelchair"}, "4", "2")


def test_enter_saves_after_clicking_no_to_the_rest(page):
    open_screen(page)
    page.get_by_role("button", name="No to the rest").click()
    press(page, "⏎")
    sees(page, "Saved image 1.")


def test_back_with_no_connection_stays_on_the_screen(page):
    open_screen(page)
    page.context.set_offline(True)
    press(page, "r⏎b")
    sees(page, "That page needs the connection")
    at_image(page, 2)


def test_practice_has_the_same_keys(page_of, world):
    page = page_of(world.coder)
    page.goto(f"/studies/audit/practice/{world.practice.pk}/")
    page.locator("#rating[data-ready]").wait_for()
    press(page, "4r⏎")
    expect(page.locator("tr.marked")).to_have_text(re.compile("Puzzle"))


def test_on_a_phone_the_image_stays_in_view_above_the_last_question(study, ada, page_of):
    make_images(study, 1)
    hand_out(study, 1)
    page = page_of(ada, viewport={"width": 375, "height": 667})
    open_screen(page)
    for question in (page.locator(".question").last, page.locator(".question").nth(2)):
        question.get_by_label("Yes").focus()
        stage, answer = page.locator("#stage").bounding_box(), question.get_by_label("Yes").bounding_box()
        assert 0 <= stage["y"] < stage["y"] + stage["height"] <= answer["y"] < 667


def test_questions_hidden_by_the_save_bar_are_counted(study, ada, page_of):
    make_images(study, 1)
    hand_out(study, 1)
    page = page_of(ada)
    open_screen(page)
    expect(page.get_by_text("Scroll down for")).to_be_hidden()
    page.set_viewport_size({"width": 1366, "height": 500})
    sees(page, re.compile(r"Scroll down for \d more questions"))
    page.mouse.wheel(0, 2000)
    expect(page.get_by_text("Scroll down for")).to_be_hidden()
