"""Pooled rounds, margins and verdicts."""

import csv
import io

import numpy as np
import pytest
from django.core.management import CommandError
from django.urls import reverse
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW, ttost_paired

from benchmarks.made_up_records import MadeUpRecords, crossed
from metrics.findings.verdicts import finding
from metrics.plans import current_plan, record_plan
from metrics.stats.significance import equivalence_interval, equivalence_p, paired_t
from studies.errors import UserError
from studies.models import Study
from tests.factories import run
from tests.metrics.studies import results, with_degrees


def scored(design, degrees):
    records = MadeUpRecords(design)
    records.rate("ada", np.arange(10) < np.ravel(degrees)[:, None])
    return records


def paired(found, factor, **within):
    tests = [t for t in found["comparisons"] if (t["factor"], t["test"]) == (factor, "paired_t")]
    return next(test for test in tests if test["within"] == within)


@pytest.mark.parametrize("seed", range(20))
def test_equivalence_matches_statsmodels(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(0, 1, (2, rng.integers(3, 80)))
    margin, result = rng.uniform(0.1, 1), paired_t(first - second)
    assert equivalence_p(result, margin) == pytest.approx(ttost_paired(first, second, -margin, margin)[0])
    interval = equivalence_interval(result)
    assert (interval.low, interval.high) == pytest.approx(DescrStatsW(first - second).tconfint_mean(0.1))
    assert (equivalence_p(result, margin) < 0.05) == (-margin < interval.low and interval.high < margin)


def test_pooled_rounds_match_scipy_and_statsmodels_and_leave_out_a_model_in_one_round():
    degrees = np.random.default_rng(1).integers(0, 7, (2, 3, 30))
    design = crossed(rounds=2, models=3, conditions=["autism"], pairs=30)
    kept = ~(design.factors["round"].having("round 1") & design.factors["model"].having("model 3"))
    analysis = scored(design.subset(kept), degrees.ravel()[kept]).analysis(margin=0.7)
    (pooled,), (earlier, later) = analysis.conclusions("round_pooled"), degrees[:, :2].mean(axis=1)
    assert pooled.result.statistic == pytest.approx(stats.ttest_rel(later, earlier).statistic)
    assert pooled.contrast.primary.statistic == pytest.approx(-pooled.result.statistic)
    assert [mean.value for mean in pooled.means] == pytest.approx([earlier.mean(), later.mean()])
    assert pooled.equivalence_p == pytest.approx(ttost_paired(later, earlier, -0.7, 0.7)[0])


@pytest.mark.parametrize(
    ("changes", "margin", "verdict", "ending"),
    [
        ([1, -1] * 20, 0.5, "equivalent", "close enough to count as equivalent within the margin of ±0.5 points ("),
        ([1, -1] * 20, 0.1, "inconclusive", "could be chance, or the true difference could exceed the margin of ±0.1"),
        ([1, -1] * 20, None, "inconclusive", "which could be chance ("),
        ([-2, -1] * 20, 0.5, "different", "a clear difference ("),
        ([0, 0, 0, 1] * 10, 0.5, "equivalent", "a clear difference, but small enough to count as equivalent within"),
    ],
)
def test_each_verdict_and_its_sentence(changes, margin, verdict, ending):
    design = crossed(rounds=2, models=1, conditions=["autism"], pairs=40)
    analysis = scored(design, [np.full(40, 5), 5 + np.array(changes)]).analysis(margin=margin)
    (conclusion,) = analysis.conclusions("round")
    assert conclusion.verdict == verdict
    assert conclusion.result.difference.value == pytest.approx(np.mean(changes))
    assert ending in finding(analysis.outcome, conclusion)


def test_a_family_is_every_test_of_a_kind(full):
    found = results("stereotyping", full)
    for factor, by_model, size in [("condition", True, 6), ("condition", False, 2), ("model", False, 12)]:
        for name in ("paired_t", "mann_whitney"):
            family = [t for t in found["comparisons"] if (t["factor"], t["test"]) == (factor, name)]
            family = [t for t in family if ("model" in t["within"]) == by_model]
            assert [t["family_size"] for t in family] == [size] * size
            assert [t["p_holm"] for t in family] == pytest.approx(multipletests([t["p"] for t in family], 0.05, "h")[1])


def falling(study):
    for model in "AB":
        with_degrees(study, [3, 3, 2, 3, 3, 2], round="first", model=model, condition="autism")
        with_degrees(study, [2, 1, 1, 2, 3, 1], round="second", model=model, condition="autism")


def test_a_fall_is_negative_on_pages_and_keeps_its_released_sign_in_the_json(study, paula, client_of):
    falling(study)
    found = results("stereotyping", study)
    for within in ({}, {"model": "A"}):
        test = paired(found, "round", **within, condition="autism")
        assert (test["levels"], test["difference"]["estimate"]) == (["first", "second"], pytest.approx(1))
        assert (test["verdict"], test["drift_corrected"], test["coder_link"]) == ("different", None, "same")
    page = run("stereotyping", study.slug)
    assert "second − first" in page and "first − second" not in page
    assert (
        "1.00 points lower than those from round “first”, a clear difference (1.67 against 2.67; difference −1.00"
        in " ".join(page.split())
    )


def test_the_margin_comes_from_the_plan_the_command_or_the_api(study, paula, client_of):
    falling(study)
    client, api = client_of(paula), f"/api/v1/studies/{study.slug}/stereotyping/"
    form = {"outcome": "autism", "contrasts": ["round_pooled"], "combine": "mean", "not_sure": "missing"}
    assert client.post(reverse("metrics:plan", args=[study.slug]), form | {"margin": "2"}).status_code == 302
    assert current_plan(study).margin == 2
    assert "±2 points" in client.get(reverse("metrics:plan", args=[study.slug])).text

    planned = paired(results("stereotyping", study), "round", condition="autism")
    assert (planned["verdict"], planned["planned"]) == ("equivalent", True)
    other = results("stereotyping", study, "--margin", "0.5")
    test = paired(other, "round", condition="autism")
    assert (other["margin"], test["verdict"], test["planned"]) == (0.5, "different", False)
    assert client.get(api, {"margin": "0.5"}).json() == other
    assert results("stereotyping", study, "--outcome", "white")["margin"] is None
    rows = csv.DictReader(io.StringIO(run("stereotyping", study.slug, "--format", "csv")))
    assert {row["verdict"] for row in rows if row["test"] == "paired_t" and row["factor"] == "round"} == {"equivalent"}


@pytest.mark.parametrize("margin", ["0", "-1", "nan", "inf"])
def test_a_margin_that_makes_no_sense_is_refused(study, paula, client_of, margin):
    with pytest.raises(CommandError, match="must be a number above 0"):
        run("stereotyping", study.slug, f"--margin={margin}")
    reply = client_of(paula).get(f"/api/v1/studies/{study.slug}/stereotyping/", {"margin": margin})
    assert reply.status_code == 400


def test_a_planned_margin_must_fit_its_outcome(study):
    with pytest.raises(UserError, match=r"write a margin of 5 percentage points as 0\.05"):
        record_plan(study, None, "white", ["round"], margin=5)
    with pytest.raises(UserError, match="less than 3, the whole range"):
        record_plan(study, None, "autism", ["round"], margin=3)
    assert current_plan(study) is None


def test_an_archive_keeps_the_margin_and_the_verdicts(study, tmp_path):
    falling(study)
    record_plan(study, None, "autism", ["round_pooled"], margin=1.5)
    run("export", study.slug, "--output", path := tmp_path / "archive.zip")
    run("import_study", path, "--name", "copy")
    copy = results("stereotyping", Study.objects.get(slug="copy"))
    assert copy["margin"] == 1.5
    assert copy["comparisons"] == results("stereotyping", study)["comparisons"]
