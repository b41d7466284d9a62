"""Comparisons whose sides had different coders."""

import numpy as np
import pytest
from django.urls import reverse
from scipy import stats
from statsmodels.regression.linear_model import OLS

from benchmarks.made_up_records import MadeUpRecords, crossed
from coding.models import Batch
from metrics.analysis.linking import retest_offer
from metrics.choices import PLAN_SETTINGS, Choices
from metrics.data.records import Records
from metrics.findings.cautions import cautions_on
from metrics.stats.offsets import Offsets
from tests.factories import code_everything, make_image, make_member
from tests.metrics.studies import coder, rate_many, results, spelled_out
from tests.report.test_qualifications import summary


def answers(degrees):
    return np.arange(10) < np.asarray(degrees)[:, None]


@pytest.fixture
def drifted():
    """Nothing changes. The new coder misses about one motif in the condition, and none in the controls."""
    rng, design = np.random.default_rng(1), crossed(rounds=2, models=1, pairs=40)
    autism, earlier = design.factors["condition"].having("autism"), design.factors["round"].having("round 1")
    old = rng.integers(2, 5, len(design)) + 2 * autism
    new = old - autism * rng.integers(0, 3, len(design))
    records = MadeUpRecords(design)
    records.rate("old", answers(old), earlier)
    records.rate("new", answers(new), ~earlier)
    return records, old, new, autism, earlier


def test_a_retests_drift_is_subtracted_and_its_variance_added(drifted):
    records, old, new, autism, earlier = drifted
    records.rate("new", answers(new), earlier, "retest")
    analysis = records.analysis()
    changes, drifts = new[autism & ~earlier] - old[autism & earlier], (new - old)[autism & earlier]
    expected = stats.ttest_ind(changes, drifts, equal_var=False)
    in_condition, in_controls = analysis.conclusions("round")
    assert in_condition.observed.p < 0.01
    assert (in_condition.link, in_condition.verdict) == ("retest", "inconclusive")
    assert in_condition.result.difference.value == pytest.approx(changes.mean() - drifts.mean())
    assert in_condition.result.statistic == pytest.approx(expected.statistic, rel=0.01)
    assert in_condition.result.df == pytest.approx(expected.df, abs=2)
    assert in_controls.result.difference.value == pytest.approx(in_controls.observed.difference.value)
    (gap,) = analysis.conclusions("gap")
    assert gap.result.difference.value == pytest.approx(gap.observed.difference.value - drifts.mean())


def test_a_retest_of_one_condition_links_only_that_condition(drifted):
    records, _, new, autism, earlier = drifted
    records.rate("new", answers(new), earlier & autism, "retest")
    analysis = records.analysis()
    assert [each.link for each in analysis.conclusions("round")] == ["retest", "unlinked"]
    assert [each.link for each in analysis.conclusions("gap")] == ["unlinked"]
    assert [each.link for each in analysis.headline] == ["same", "same"]


@pytest.mark.parametrize("retester", ["old", "someone else"])
def test_a_retest_by_other_coders_links_nothing_and_no_margin_helps(drifted, retester):
    records, old, _, _, earlier = drifted
    records.rate(retester, answers(old), earlier, "retest")
    analysis = records.analysis(margin=5)
    assert {(each.link, each.verdict) for each in analysis.conclusions("round")} == {("unlinked", "inconclusive")}
    assert "Assigning the later coders a retest of images from “round 1”" in cautions_on(analysis, "round")[0]


def test_the_same_coder_who_drifts_gets_a_caution(drifted):
    records, old, new, _, earlier = drifted
    records = MadeUpRecords(records.design)
    records.rate("same", answers(np.where(earlier, old, new)))
    records.rate("same", answers(new), earlier, "retest")
    assert "a change between rounds could come from the coders" in cautions_on(records.analysis(), "round")[0]


def test_offsets_match_least_squares_with_a_term_for_each_image():
    rng = np.random.default_rng(2)
    readings = rng.normal(0, 1, 40) + rng.normal([[0], [0.5], [-1], [0.2]], 0.5, (4, 40))
    readings[rng.random((4, 40)).argsort(axis=0) < rng.integers(0, 3, 40)] = np.nan
    coders, images = np.nonzero(~np.isnan(readings))
    fit = OLS(readings[coders, images], np.hstack([np.eye(4)[coders, 1:], np.eye(40)[images]])).fit()
    imbalance = np.array([0.5, 0.5, -0.25, -0.75])
    assert Offsets(readings, np.arange(40)).bias(imbalance).value == pytest.approx(imbalance[1:] @ fit.params[:3])


def test_new_coders_are_inconclusive_until_the_offered_retest_is_coded(study, paula, client_of):
    old, new, ratings = coder(study, "old"), make_member(study, "nia", "coder"), []
    for member, round_name, patterns in ((old, "first", ("yyn", "yyy", "ynn")), (new, "second", ("nnn", "ynn"))):
        for pair in range(12):
            place = {"round": round_name, "model": "A", "condition": "autism", "pair": f"p{pair}"}
            image = make_image(study, f"{round_name}-{pair}", **place)
            ratings.append((member, image, spelled_out(patterns[pair % len(patterns)])))
    rate_many(study, ratings)

    def state():
        tests = [each for each in results("stereotyping", study)["comparisons"] if each["test"] == "paired_t"]
        return tests[0], retest_offer(Choices(Records(study), PLAN_SETTINGS).stereotyping())

    test, offer = state()
    assert test["p_holm"] < 0.001
    assert (test["verdict"], test["coder_link"], test["drift_corrected"]) == ("inconclusive", "unlinked", None)
    assert "no retest or shared images link them" in test["warning"]
    assert "inconclusive. Assigning the later coders a retest of images from round “first”" in summary(study)
    assert (offer.coders, offer.images, offer.assigned) == ([new], 12, False)

    client, address = client_of(paula), reverse("coding:new_batch", args=[study.slug], query=offer.query)
    form = client.get(address).context["form"]
    sent = {field.name: field.value() for field in form if field.value() is not None}
    assert client.post(address, sent | {"confirm": "yes"}).status_code == 302
    assert study.batches.get(kind=Batch.Kind.RETEST).round.name == "first"
    assert state()[1].assigned

    code_everything(new)  # with "no" throughout, so the drift is −2
    test, offer = state()
    assert offer is None
    assert test["difference"]["estimate"] == pytest.approx(1.5)
    assert (test["verdict"], test["drift_corrected"]["estimate"]) == ("inconclusive", pytest.approx(-0.5))
    assert "0.50 points higher than those from round “first” after correction" in summary(study)
