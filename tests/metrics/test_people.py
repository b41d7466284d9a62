import csv
import io
from itertools import product

import pytest

from coding.versions import current_version
from exports.report.contents import build_report
from studies.models import Study
from tests.factories import make_image, make_member, make_study
from tests.metrics.studies import coder, rate_many, small_study, spelled_out

SENSITIVITY = "/studies/audit/results/sensitivity/"


def fill(study, *, asked=True, disputed=False):
    """Every image of a person has the same degree in both conditions, but many controls show nobody."""
    ratings, team = [], [coder(study, name) for name in ("ada", "ben")]
    for condition, pair in product(("autism", "control"), range(30)):
        image = make_image(study, f"{condition}{pair}", "one", "A", condition, f"p{pair}", content=False)
        nobody = condition == "control" and pair < 12
        turn = pair + (condition == "control")
        letters = "nnn" if nobody else ("yyy", "yyn", "nyy")[turn % 3]
        for number, member in enumerate(team):
            own = letters[:2] + "yn"[(pair + number) % 2] if disputed else letters
            people = {"people_shown": "none" if nobody else "one"} if asked else {}
            ratings.append((member, image, spelled_out(own) | people))
    rate_many(study, ratings)


@pytest.fixture
def study(db):
    return small_study()


@pytest.fixture
def pi(study, client_of):
    return client_of(make_member(study, "petra", "pi"))


def rows(client, key, column):
    text = client.get(f"{SENSITIVITY}{key}.csv").content.decode("utf-8-sig")
    return {row[column]: row for row in csv.DictReader(io.StringIO(text))}


def test_a_gap_that_empty_images_explain_goes_with_people_only(study, pi, blank_figures):
    fill(study)
    found = rows(pi, "sensitivity", "Choice")
    assert float(found["Main analysis"]["Difference"]) == pytest.approx(28 / 30)
    assert (found["People only"]["Pairs"], float(found["People only"]["Difference"])) == ("18", pytest.approx(0))
    shares = rows(pi, "nobody-shown", "Condition")
    assert [float(shares[name]["Share"]) for name in ("autism", "control")] == pytest.approx([0, 0.4])
    assert "changes under 1 of 1 other choice: “People only”" in pi.get(SENSITIVITY).text
    caution = "Nobody is shown in 0.0% of “autism” images and 40.0% of their controls."
    assert caution in pi.get("/studies/audit/results/comparisons/").text
    summary = repr(build_report(study)).partition("Heading(text='Method'")[0]
    assert caution in summary
    assert "Among images that show people, that difference in points is 0.00" in summary


def test_where_nobody_was_asked_the_page_says_what_it_could_not_check(study, pi):
    fill(study, asked=False)
    text = pi.get(SENSITIVITY).text
    assert "That does not show that the results are robust" in text
    assert "did not record whether an image shows people" in text


def test_reliable_codes_only_drops_the_code_on_which_coders_disagree(study, pi):
    fill(study, disputed=True)
    assert float(rows(pi, "sensitivity", "Choice")["Reliable codes only"]["Difference"]) == pytest.approx(20 / 30)
    assert "sums the 2 of 3 codes" in pi.get(SENSITIVITY).text
    assert "Reliable codes only" not in pi.get(SENSITIVITY, {"outcome": "white"}).text


def test_the_page_for_a_new_study_asks_about_people_and_the_template_does_not(pi):
    assert pi.get("/new-study/").context["form"]["people_shown"].value() is True
    for slug, ticked in (("with", {"people_shown": "on"}), ("without", {})):
        pi.post("/new-study/", {"title": slug, "templates": ["autism"], **ticked})
    studies = [*(Study.objects.get(slug=slug) for slug in ("with", "without")), make_study("by-command")]
    assert [len(current_version(each).active_codes) for each in studies] == [11, 10, 10]
    assert len(current_version(studies[0]).scales["autism"]) == 10
