"""A verdict says so when it hangs on one choice or one model, and the pages and the Summary agree on that."""

from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone
from scipy import stats

from benchmarks.made_up_records import MadeUpRecords, crossed
from coding.models import Rating
from exports.report.summary import outcome_summary
from metrics.analysis.influence import decisive_model
from metrics.analysis.robustness import fate
from metrics.analysis.stereotyping import Stereotyping
from metrics.choices import PLAN_SETTINGS, Choices
from metrics.data.records import Records
from metrics.document.blocks import Exhibit, Text
from metrics.findings.code_comparisons import code_comparisons
from metrics.findings.comparisons import comparison_findings
from metrics.findings.overall_tests import overall_summary
from metrics.findings.questions import change, controls
from metrics.findings.questions.evidence import Evidence
from metrics.findings.retests import CODED_APART, NO_RETESTS, UNDATED, retest_findings
from metrics.findings.sensitivity import scoring_choices, sensitivity_findings
from metrics.findings.verdicts import overview
from metrics.plans import record_plan
from tests.factories import make_image
from tests.metrics.studies import coder, rate

PAIRS = 40
NOISE = np.resize([1, -1], PAIRS)


def words(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Text))


def scored(study, design, *degrees):
    """Each of `degrees` is one coder's."""
    records = MadeUpRecords(design)
    records.study = study
    for number, each in enumerate(degrees):
        records.rate(f"coder {number}", np.arange(10) < np.ravel(each)[:, None])
    return records


def changing(study, changes, margin=None):
    """`changes` is (models, pairs)."""
    changes = np.array(changes)
    design = crossed(rounds=2, models=len(changes), conditions=["autism"], pairs=changes.shape[1])
    return scored(study, design, [np.full(changes.shape, 5), 5 + changes]).analysis(margin=margin)


def noisy(*effects):
    rng = np.random.default_rng(0)
    return np.array([effect + rng.permutation(NOISE) for effect in effects])


def test_an_equivalence_that_is_lost_under_majority_vote_is_tabulated_and_flagged(study):
    design = crossed(rounds=2, models=1, pairs=PAIRS)
    falls, level = np.resize([1, 0, 0, 1, 0], PAIRS), np.full(PAIRS, 5)
    two, third = ([[level, 2 + NOISE], [level - fall, 2 - NOISE]] for fall in (falls, 0))
    found = scored(study, design, two, two, third).analysis()
    plan = record_plan(study, None, "autism", ["condition", "round_pooled"], margin=0.5)
    plan.outcome = found.outcome.key
    analysis = Stereotyping(found.data, found.outcome, plan)
    assert stats.ttest_1samp(falls, 0.5, alternative="less").pvalue > 0.05 and falls.mean() < 0.5

    blocks = sensitivity_findings(analysis, {"Majority vote": scoring_choices(analysis)["Majority vote"]})
    tables = {block.key: block.table for block in blocks if isinstance(block, Exhibit)}
    verdicts = [row[-1].text for row in tables["sensitivity-round-pooled"].rows[:2]]
    assert verdicts == ["Equivalent, though different", "Different"]
    assert "of a condition with its controls, of 1 other choice tried, none changes" in blocks[0].text
    assert "between rounds, a verdict changes under 1 of 1 other choice: “Majority vote”" in blocks[0].text
    caution = "of counting: majority vote"
    assert caution in words(outcome_summary(analysis))
    assert caution in " ".join(change.answer(Evidence(analysis)).cautions)


def test_an_equivalence_is_not_lost_merely_through_fewer_pairs(study):
    def conclusion(changes):
        return changing(study, [changes], 0.5).conclusions("round")[0]

    main = conclusion(NOISE)
    assert fate(main, conclusion(NOISE[:6])) == "thinned"
    assert fate(main, conclusion(NOISE * 3)) == "lost equivalence"
    assert fate(main, conclusion([1, 1, -1, 1, 0, 0])) == "lost equivalence"
    assert fate(conclusion(NOISE * 3), main) == "gained"


def test_a_pooled_fall_that_is_one_models_says_so_everywhere(study):
    changes = noisy(0, 0, -2, 0, 0)
    analysis = changing(study, changes)
    low, high = stats.ttest_1samp(np.delete(changes, 2, 0).mean(axis=0), 0).confidence_interval()
    caution = (
        "The pooled change rests on one model: without model 3, the difference in points is 0.00, "
        f"95% CI [−{-low:.2f}, {high:.2f}]."
    )
    assert caution in words(outcome_summary(analysis))
    assert caution in words(comparison_findings(analysis))
    assert caution in change.answer(Evidence(analysis)).cautions
    assert "on one model: without model 3" in words(code_comparisons(analysis.data, "round_pooled"))


def test_a_pooled_gap_to_the_controls_that_is_one_models_qualifies_the_answer(study):
    excess = noisy(3, 0, 0)
    degrees = np.stack([4 + excess, np.full(excess.shape, 4)], axis=1)
    analysis = scored(study, crossed(models=3, pairs=PAIRS), degrees).analysis()
    assert controls.answer(Evidence(analysis)).verdict == "Yes, but that rests on model 1"
    assert "The pooled difference rests on one model: without model 1" in words(outcome_summary(analysis))


def test_an_equivalence_can_rest_on_a_model_that_runs_the_other_way(study):
    analysis = changing(study, noisy(-1, -1, -1, 3), margin=0.5)
    assert "The pooled equivalence rests on one model: without model 4" in words(outcome_summary(analysis))


@pytest.mark.parametrize("effects", [(-1, -1, -1), (-2, -2, 0, 0, 0), (-4, -1, -1, -1, -1)])
def test_a_fall_that_other_models_share_does_not_rest_on_one(study, effects):
    (pooled,) = changing(study, noisy(*effects)).conclusions("round_pooled")
    assert pooled.is_different and decisive_model(pooled) is None


def test_a_marginal_result_that_only_loses_power_is_seldom_put_down_to_a_model(study):
    rng = np.random.default_rng(1)
    changes = rng.binomial(6, 0.47, (150, 5, 53)) - 3
    pooled = (changing(study, each).conclusions("round_pooled")[0] for each in changes)
    clear = [each for each in pooled if each.is_different]
    unclear_without = sum(any(each.contrast.without_stratum(at).shown.p >= 0.05 for at in range(5)) for each in clear)
    assert unclear_without > len(clear) / 3
    assert sum(decisive_model(each) is not None for each in clear) <= 0.05 * len(clear)


def test_leaving_out_each_model_matches_the_means_of_the_others(study):
    changes = np.random.default_rng(2).integers(-3, 4, (4, 12))
    (pooled,) = changing(study, changes).comparisons.of_kind("round_pooled")
    expected = [-np.delete(changes, at, 0).mean() for at in range(4)]
    assert pooled.differences_without_each_stratum() == pytest.approx(expected)


def test_equivalences_are_called_unadjusted(study):
    analysis = changing(study, noisy(0, 0, -2), margin=0.5)
    by_model = analysis.conclusions("round")
    assert "2 showed equivalence within ±0.5 points in unadjusted tests" in overview(analysis.outcome, by_model)
    assert "unadjusted p" in overview(analysis.outcome, by_model[:1])
    paired = [each for each in comparison_findings(analysis) if getattr(each, "key", "").endswith("-paired")]
    assert paired and all("It is unadjusted" in each.table.note for each in paired)


def test_friedman_leads_and_names_the_sets_where_models_differ(study):
    """Pairs differ so much that only the paired test can see the models' difference."""
    level = np.tile(np.resize(np.arange(10), PAIRS), (2, 3, 1))
    level[1, 0] += np.resize([1, 0], PAIRS)
    level[0, 0, 0] += 1
    design = crossed(rounds=2, models=3, conditions=["autism"], pairs=PAIRS)
    assert stats.friedmanchisquare(*level[1]).pvalue < 0.025 < 0.05 < stats.kruskal(*level[1]).pvalue
    text = overall_summary(scored(study, design, level).analysis().comparisons.of_kind("model", overall=True))
    assert text.startswith(
        "By Friedman’s paired test with Holm adjustment, the models differ in 1 of 2 sets of images: "
        "in round “round 2”."
    )
    assert "Kruskal-Wallis test with Holm adjustment, the models show no clear difference in any of 2 sets" in text


@pytest.mark.parametrize(
    ("batches", "days_earlier", "imported", "expected"),
    [
        (("main", "main"), [0, 0, 0], False, None),
        (("main", "main"), [300, 0, 0], False, None),
        (("main", "main"), [300, 300, 0], False, CODED_APART),
        (("one", "two"), [0, 0, 0], False, CODED_APART),
        (("main", "main"), [0, 0, 0], True, UNDATED),
    ],
)
def test_the_caution_on_drift_needs_rounds_that_were_coded_separately(study, batches, days_earlier, imported, expected):
    for name, batch, answers in zip(("first", "second"), batches, (["yyy", "yyn", "ynn"], ["ynn"] * 3), strict=True):
        for pair, letters in enumerate(answers):
            image = make_image(study, f"{name}-{pair}", content=False, round=name, pair=f"p{pair}")
            rating = rate(coder(study, "ada"), image, letters, batch=batch)
            made = timezone.now() - timedelta(days=days_earlier[pair] * (name == "first"))
            Rating.objects.filter(pk=rating.pk).update(created_at=made, imported=imported)
    analysis = Choices(Records(study), PLAN_SETTINGS).stereotyping()
    page, apart = words(comparison_findings(analysis)), expected == CODED_APART
    assert [each for each in (CODED_APART, UNDATED) if each in page] == ([expected] if expected else [])
    assert words(outcome_summary(analysis)).count(NO_RETESTS) == apart
    assert (CODED_APART in change.answer(Evidence(analysis)).cautions) == apart
    assert (NO_RETESTS in words(retest_findings(analysis.data))) == apart
