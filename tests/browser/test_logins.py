import pytest

pytestmark = pytest.mark.browser


def test_a_person_ends_another_login_and_a_token(page_of, ada):
    laptop, phone = page_of(ada), page_of(ada, user_agent="Mozilla/5.0 (Android 15) Gecko/140.0 Firefox/140.0")
    laptop.get_by_role("link", name="Preferences").click()
    laptop.get_by_role("link", name="Logins and API tokens").click()
    laptop.get_by_label("What it is for").fill("R on my laptop")
    laptop.get_by_role("button", name="Make a token").click()
    token = {"Authorization": "Token " + laptop.locator(".notice code").inner_text()}
    script = page_of(None, extra_http_headers=token)

    def who_gets_in():
        return [each.request.get("/api/v1/studies/").ok for each in (laptop, phone, script)]

    assert who_gets_in() == [True, True, True]
    laptop.get_by_role("row", name="Firefox on Android").get_by_role("button", name="Log out there").click()
    laptop.get_by_text("Ended 1 login.").wait_for()
    assert who_gets_in() == [True, False, True]
    laptop.get_by_role("button", name="Revoke").click()
    laptop.get_by_text("The token is revoked.").wait_for()
    assert who_gets_in() == [True, False, False]
