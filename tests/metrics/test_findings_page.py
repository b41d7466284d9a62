import html
import re
from xml.etree import ElementTree

import pytest

from coding.models import Assignment, Batch
from generation import files
from generation.models import Generator
from metrics.choices import choice_field
from metrics.data.records import Records
from metrics.data.selection import Selection
from metrics.plans import record_plan
from tests.factories import make_member, picture
from tests.metrics.designs import BASELINE, simulate
from tests.metrics.studies import rated_image
from tests.metrics.test_layout import open_parts
from tests.metrics.test_pages import AWKWARD, address, links, table_of
from tests.metrics.test_questions import falls_in, new_team
from tropescope.views import overview

OVERVIEW = "/studies/audit/"


def sentences(page):
    return re.findall(r'<p class="lead">(.*?)</p>', page.text)


def test_results_opens_on_four_answers_whose_figures_and_tables_download(full, paula, client_of):
    Generator.objects.filter(name="A").update(name=AWKWARD)
    client = client_of(paula)
    page = client.get(re.search(r'href="([^"]+)"[^>]*>Results<', client.get(OVERVIEW).text)[1])
    assert len(sentences(page)) == 4
    assert "<b>" not in page.text
    figures, tables = links(page, r"\.svg\?shown"), links(page, r"\.csv")
    assert len(figures) == len(tables) == 4
    assert all(table_of(client.get(link)) for link in tables)
    widths = [
        ElementTree.fromstring(client.get(link + end).content).get("width")
        for link in figures[-1:]
        for end in ("", "&narrow=1")
    ]
    assert widths == ["468pt", "252pt"]
    assert "<table>" in client.get(address(full, "findings"), {"table": "stereotypes"}).text


def test_the_link_under_an_answer_opens_its_tests(full, paula, client_of):
    client = client_of(paula)
    *_, link = links(client.get(address(full, "findings")), "#asked")
    assert open_parts(client.get(link)) == ["Round against round, all models together (exploratory)"]


def test_every_outcome_can_be_asked_about_and_a_wrong_one_is_refused(full, paula, client_of):
    client = client_of(paula)
    for outcome, _ in choice_field(Records(full), "outcome").choices:
        assert len(sentences(client.get(address(full, "findings"), {"outcome": outcome}))) == 4
    refused = client.get(address(full, "findings"), {"outcome": "unknown"})
    assert (refused.status_code, "there is no “unknown”" in refused.text) == (400, True)


def test_without_ratings_there_are_no_answers(study, paula, client_of):
    client = client_of(paula)
    assert "There are no ratings yet" in client.get(address(study, "findings")).text
    assert "Findings so far" not in client.get(OVERVIEW).text
    assert client.get(address(study, "findings_file", "trust", "csv")).status_code == 404


def test_a_plan_that_leaves_no_rating_is_not_called_an_empty_study(study, paula, client_of):
    rated_image(study, "yyy", prompt="A thing", tags={"theme": "abstract"})
    record_plan(study, None, "autism", ["condition"], Selection(without_tags=("theme=abstract",)))
    assert "The analysis plan leaves out every coded image" in client_of(paula).get(address(study, "findings")).text


def test_the_page_says_when_coders_saw_the_prompt(full, paula, client_of):
    Batch.objects.filter(name="main").update(show_prompt=True)
    assert "they were not blind to the condition" in client_of(paula).get(address(full, "findings")).text


def test_the_overview_has_the_pages_own_sentences(full, paula, client_of):
    client = client_of(paula)
    shown = client.get(OVERVIEW).text
    assert [sentence in shown for sentence in sentences(client.get(address(full, "findings")))] == [True] * 4


def test_the_overview_of_a_large_study_works_nothing_out(full, paula, client_of, monkeypatch):
    monkeypatch.setattr(overview, "MOST_RATINGS_TO_WAIT_FOR", 100)
    monkeypatch.delattr(overview, "first_lines_for")
    client = client_of(paula)
    (link,) = re.findall(r'data-fill-from="([^"]+)"', client.get(OVERVIEW).text)
    assert sentences(client.get(address(full, "findings")))[1] in client.get(link).text


@pytest.mark.parametrize("url", [OVERVIEW, f"{OVERVIEW}results/first-lines/"])
def test_a_pi_with_images_to_code_is_not_shown_results_unasked(full, paula, client_of, url):
    Assignment.objects.create(batch=Batch.objects.get(name="main"), member=paula, image=full.images.first())
    client = client_of(paula)
    text = client.get(url).text
    assert "not shown here while you have images to code" in text
    assert "scored" not in text
    assert "Coding is not finished" in client.get(address(full, "findings")).text


def test_the_overview_offers_the_retest_that_links_new_coders_until_it_is_assigned(study, paula, client_of):
    for name in new_team("follow-up"):
        make_member(study, name)
    simulate(study, falls_in("A"), coders=new_team, pairs=20)
    for image in study.images.filter(round__name=BASELINE):
        image.file = files.store(picture())
        image.save()
    client = client_of(paula)
    (link,) = links(client.get(OVERVIEW), "kind=retest")
    assert links(client.get(address(study, "findings")), "kind=retest") == [link]
    initial = client.get(link).context["form"].initial
    client.post(link, {name: value for name, value in initial.items() if value} | {"confirm": ""})
    retest = Assignment.objects.filter(batch__kind="retest")
    assert set(retest.values_list("member__name", "image__round__name")) == {("cy", BASELINE), ("di", BASELINE)}
    assert retest.count() == 200
    page = client.get(OVERVIEW)
    assert not links(page, "kind=retest")
    assert "The retest that links them is waiting to be coded" in html.unescape(page.text)
