import pytest

from coding import team
from tests.browser.steps import at_image, click, open_screen, press, sees
from tests.factories import hand_out, make_images

pytestmark = pytest.mark.browser

KEPT = "JSON.stringify({...localStorage})"


@pytest.fixture
def page(page_of, study, ada):
    """Ada's browser, with an unsent note on her first image and a draft of one on her second."""
    make_images(study, 3)
    hand_out(study, 1)
    page = page_of(ada)
    open_screen(page)
    page.route("**/rating/", lambda route: route.abort())
    write_note(page, "unsent words")
    press(page, "r⏎")
    at_image(page, 2)
    write_note(page, "draft words")
    assert all(words in page.evaluate(KEPT) for words in ("unsent words", "draft words"))
    return page


def write_note(page, text):
    page.locator("textarea[name=note]").evaluate("field => field.closest('details')?.setAttribute('open', '')")
    page.locator("textarea[name=note]").fill(text)
    page.locator("textarea[name=note]").blur()


def is_emptied(page):
    page.wait_for_function("() => !JSON.stringify({...localStorage}).includes(' words')")


@pytest.mark.parametrize("choice", ["Erase my name", "Erase my answers"])
def test_a_coder_who_asks_for_erasure_leaves_nothing_in_the_browser(page, choice):
    page.goto("/studies/audit/coding/taking-part/")
    page.get_by_label(choice).check()
    page.get_by_label("Yes, I am sure").check()
    click(page, "Withdraw from this study")
    sees(page, "You have withdrawn")
    is_emptied(page)


def test_the_next_visit_drops_what_a_pi_erased_and_nothing_else(page, paula, ada):
    unknown = "tropescope:99:draft:7c1b0e0e-5d4a-4c53-9a59-0e6f3f1b2a10"
    page.evaluate("key => localStorage.setItem(key, '{}')", unknown)
    team.leave(ada, paula, erase_identity=True, erase_ratings=True)
    page.goto("/login/")
    is_emptied(page)
    assert unknown in page.evaluate(KEPT)
