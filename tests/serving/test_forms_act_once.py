"""A double click sends one page's form twice."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from coding.codebooks import editing
from studies.models import ApiToken, Study
from tests.factories import PASSWORD
from tropescope.serving import once
from tropescope.views import home


def form_on(client, url, **fields):
    return fields | {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)"', client.get(url).text)[1]}


def twin_of(client):
    """The same browser, before any answer has reached it."""
    twin = Client(enforce_csrf_checks=True)
    twin.cookies.load({name: cookie.value for name, cookie in client.cookies.items()})
    return twin


@pytest.fixture
def client(paula, client_of):
    return twin_of(client_of(paula))


def test_a_second_click_gets_the_first_outcome_and_a_fresh_page_acts_again(client):
    form = form_on(client, "/new-study/", title="Pilot")
    assert [client.post("/new-study/", form)["Location"] for _ in range(2)] == ["/studies/pilot/"] * 2
    assert Study.objects.filter(title="Pilot").count() == 1
    assert client.post("/new-study/", form_on(client, "/new-study/", title="Pilot"))["Location"] == "/studies/pilot-2/"


@pytest.mark.django_db(transaction=True)
def test_a_second_click_waits_for_the_first(client, monkeypatch):
    both_arrived, first_like, create = threading.Semaphore(0), once._first_like, home.create_study

    def arriving(submission):
        first = first_like(submission)
        both_arrived.release()
        return first

    def slowly(*arguments, **options):
        assert both_arrived.acquire(timeout=30) and both_arrived.acquire(timeout=30)
        return create(*arguments, **options)

    def click(browser):
        try:
            return browser.post("/new-study/", form)["Location"]
        finally:
            connection.close()

    form = form_on(client, "/new-study/", title="Pilot")
    monkeypatch.setattr(once, "_first_like", arriving)
    monkeypatch.setattr(home, "create_study", slowly)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(click, [client, twin_of(client)])) == ["/studies/pilot/"] * 2
    assert Study.objects.filter(title="Pilot").count() == 1


def test_publishing_twice_shows_the_same_page_and_message(client, paula):
    editing.save_code(paula, "blue", {"counts": "A clear blue sky."})
    form = form_on(client, url := "/studies/audit/codebook/", publish="", note="")
    unanswered = twin_of(client)
    first, second = client.post(url, form), unanswered.post(url, form)
    assert paula.study.events.filter(action="codebook.published").count() == 1
    assert (second["Location"], second.cookies["messages"].value) == (
        first["Location"],
        first.cookies["messages"].value,
    )


def test_a_secret_that_is_shown_once_is_made_once_and_goes_to_no_other_browser(client, otto, client_of):
    form = form_on(client, url := "/preferences/tokens/", label="R")
    first = client.post(url, form)
    assert client.post(url, form).content == first.content
    assert ApiToken.objects.count() == 1
    assert twin_of(client_of(otto)).post(url, form).status_code == 403
    assert twin_of(Client()).post(url, form).status_code == 403


def test_logging_in_twice_works_whether_or_not_the_new_cookies_have_arrived(paula):
    client = twin_of(Client())
    form = form_on(client, "/login/", username="paula", password=PASSWORD)
    for browser in (client, twin_of(client), client):
        assert browser.post("/login/", form).status_code == 302
        assert browser.get("/studies/audit/settings/").status_code == 200


def test_each_wrong_password_counts(paula):
    client = twin_of(Client())
    form = form_on(client, "/login/", username="paula", password="wrong")
    assert [client.post("/login/", form).status_code for _ in range(10)][-1] == 429


def test_a_script_can_use_one_token_for_many_forms(client, study):
    token = form_on(client, "/new-study/")
    for fields, hidden in (({}, True), ({"show": ""}, False), ({}, True)):
        client.post("/studies/audit/settings/hide/", token | fields)
        assert Study.objects.get().hidden is hidden
    for key in ("one", "two"):  # files of one name and size
        codebook = SimpleUploadedFile("codes.csv", f"code\n{key}\n".encode())
        client.post("/new-study/", token | {"title": "Pilot", "codebook": codebook})
    for _ in range(2):
        client.post("/new-study/", {"title": "Pilot", "csrfmiddlewaretoken": client.cookies["csrftoken"].value})
    assert Study.objects.filter(title="Pilot").count() == 4


def test_a_download_is_sent_whole_each_time(client):
    form = form_on(client, url := "/studies/audit/export/", form="table", table="ratings", format="csv")
    first, second = (b"".join(client.post(url, form).streaming_content) for _ in range(2))
    assert first == second and b"image" in first
