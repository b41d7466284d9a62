import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from metrics.stats import ranks, significance
from metrics.stats.estimate import Estimate
from metrics.stats.significance import holm, paired_t


def sample(seed, size, *, tied):
    rng = np.random.default_rng(seed)
    return rng.integers(-3, 6, size) / 2 if tied else rng.normal(0.3, 1, size)


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("sizes", [(3, 4), (8, 30), (9, 9), (200, 53)])
def test_mann_whitney_matches_scipy(sizes, tied):
    first, second = sample(1, sizes[0], tied=tied), sample(2, sizes[1], tied=tied)
    result, expected = ranks.mann_whitney(first, second), stats.mannwhitneyu(first, second)
    assert (result.statistic, result.p) == pytest.approx((expected.statistic, expected.pvalue))
    uncorrected = stats.mannwhitneyu(first, second, use_continuity=False, method="asymptotic", alternative="greater")
    assert result.z == pytest.approx(stats.norm.isf(uncorrected.pvalue))


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("size", [5, 9, 14, 50, 51])
def test_wilcoxon_matches_scipy(size, tied):
    differences = sample(3, size, tied=tied)
    result, expected = ranks.wilcoxon(differences), stats.wilcoxon(differences)
    assert (result.statistic, result.p) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize("tied", [True, False])
def test_the_overall_tests_match_scipy(tied):
    groups = [sample(seed, 20, tied=tied) for seed in range(4)]
    kruskal, friedman = ranks.kruskal_wallis([*groups, groups[0][:7]]), ranks.friedman(np.column_stack(groups))
    assert (kruskal.statistic, kruskal.p) == pytest.approx(tuple(stats.kruskal(*groups, groups[0][:7])))
    assert (friedman.statistic, friedman.p) == pytest.approx(tuple(stats.friedmanchisquare(*groups)))
    assert kruskal.eta_squared == pytest.approx((kruskal.statistic - 4) / 82)


def test_paired_t_matches_scipy_and_ignores_incomplete_pairs():
    differences = sample(4, 20, tied=False)
    result, expected = paired_t(np.append(differences, np.nan)), stats.ttest_1samp(differences, 0)
    assert (result.statistic, result.p, result.df) == pytest.approx((expected.statistic, expected.pvalue, 19))
    assert (result.difference.low, result.difference.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert result.cohen_dz == pytest.approx(expected.statistic / np.sqrt(20))


def test_floating_point_noise_does_not_split_ties():
    assert ranks.mann_whitney(np.array([0.1 + 0.2, 1]), np.array([0.3, 1])).z == 0
    assert paired_t(np.array([0.1 + 0.2, 0.3, 0.3])).reason == significance.SAME_DIFFERENCE


def test_a_test_that_cannot_run_says_why():
    same = np.ones(4)
    assert paired_t(same[:0]).reason == significance.NO_PAIRS
    assert ranks.wilcoxon(same[:1]).reason == significance.ONE_PAIR
    assert ranks.wilcoxon(same - 1).reason == ranks.NO_DIFFERENCES
    assert ranks.friedman(np.ones((4, 3))).reason == ranks.NO_DIFFERENCES
    assert ranks.kruskal_wallis([same, same]).reason == ranks.ALL_TIED
    assert ranks.mann_whitney(same, same[:0]).reason == ranks.EMPTY_SIDE


def test_holm_matches_statsmodels_and_leaves_out_tests_that_did_not_run():
    p_values = [0.04, 0.001, 0.03, 0.03, 0.7]
    adjusted = holm([None, *p_values])
    assert adjusted[0] is None
    assert adjusted[1:] == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(
    ("estimate", "clear"),
    [
        (Estimate(2, 1, 3), True),
        (Estimate(-2, -3, -1), True),
        (Estimate(1, 0, 2), False),
        (Estimate(2, 2, 2), False),
        (Estimate(2, 1, 3, informative=False), False),
    ],
)
def test_only_an_interval_with_width_can_exclude_zero(estimate, clear):
    assert estimate.excludes_zero == clear
