import pytest
from django.urls import reverse

from metrics.data.selection import Selection
from metrics.plans import current_plan, record_plan
from studies.errors import UserError
from tests.metrics.studies import redefine, results

FORM = {"outcome": "autism", "contrasts": ["condition"], "combine": "mean", "not_sure": "missing"}


def planned(found):
    return {(each["factor"], each["test"], *each["within"]) for each in found["comparisons"] if each["planned"]}


def test_a_pi_records_a_dated_plan_and_the_results_follow_it(full, paula, client_of):
    client = client_of(paula)
    page = client.post(
        reverse("metrics:plan", args=[full.slug]), FORM | {"without_tags": "theme=abstract"}, follow=True
    )
    assert "after 216 ratings" in page.text
    assert full.events.filter(action="plan.recorded", actor=paula).count() == 1
    found = results("stereotyping", full)
    assert {group["images"] for group in found["groups"]} == {4}
    assert planned(found) == {("condition", "paired_t", "round")}
    comparisons = client.get(reverse("metrics:comparisons", args=[full.slug])).text
    assert comparisons.count("(planned)</h2>") == 1
    assert "Model against model (exploratory)" in comparisons


def test_any_departure_from_the_plan_is_exploratory(full, paula, client_of):
    assert planned(results("stereotyping", full)) == set()
    record_plan(full, paula, "autism", ["condition"], Selection(without_tags=("theme=abstract",)))
    for options in (["--outcome", "white"], ["--combine", "majority"], ["--model", "A"], ["--group", "expert"]):
        assert planned(results("stereotyping", full, *options)) == set()
    unticked = client_of(paula).get(reverse("metrics:comparisons", args=[full.slug]), {"whole": "1"})
    assert "(planned)" not in unticked.text


def test_an_amendment_needs_a_reason_and_keeps_the_first_plan(study, paula):
    first = record_plan(study, paula, "autism", ["condition"])
    assert record_plan(study, paula, "autism", ["condition"]) == first
    with pytest.raises(UserError, match="why the plan is changing"):
        record_plan(study, paula, "white", ["condition"])
    record_plan(study, paula, "white", ["model"], notes="Asked for in review.")
    assert [(plan.number, plan.outcome) for plan in study.analysis_plans.all()] == [(1, "autism"), (2, "white")]


def test_the_plan_says_when_its_outcome_has_been_redefined(study, paula, client_of):
    record_plan(study, paula, "autism", ["condition"])
    redefine(study, "male")
    assert "its definition has changed since" in client_of(paula).get(reverse("metrics:plan", args=[study.slug])).text


def test_a_plan_with_no_comparison_is_refused_and_keeps_what_was_typed(study, paula, client_of):
    page = client_of(paula).post(reverse("metrics:plan", args=[study.slug]), FORM | {"contrasts": [], "notes": "H1"})
    assert "Tick at least one comparison." in page.text
    assert "H1</textarea>" in page.text
    assert current_plan(study) is None
