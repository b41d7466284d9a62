"""Intervals for effect sizes. benchmarks/conclusions_simulation.py measures how often they cover."""

import numpy as np
import pytest
from scipy import stats

from metrics.stats import effects, ranks
from metrics.stats.significance import paired_t
from tests.metrics.studies import results


@pytest.mark.parametrize(("pairs", "shift"), [(3, 0.5), (10, -1), (53, 0), (53, 2), (400, 0.2)])
def test_the_limits_of_dz_put_the_observed_t_in_each_tail(pairs, shift):
    result = paired_t(np.random.default_rng(pairs).normal(shift, 1, pairs))
    found = effects.cohen_dz(result)
    tails = stats.nct.cdf(result.statistic, pairs - 1, np.array([found.low, found.high]) * pairs**0.5)
    assert tails == pytest.approx([0.975, 0.025], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_each_interval_is_around_its_tests_own_effect_size(seed):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, 5, (30, 3)) + np.array([0.0, 1, 1])
    first, second, _ = groups = list(table.T)
    pairs, whitney = np.tile(np.arange(30), 3), ranks.mann_whitney(first, second)
    kruskal, friedman = ranks.kruskal_wallis(groups), ranks.friedman(table)
    correlation = effects.rank_biserial(first, second, pairs[:60])
    for found, value in [
        (correlation, whitney.rank_biserial),
        (effects.eta_squared(correlation, first, second), whitney.eta_squared),
        (effects.signed_rank_biserial(first - second), ranks.wilcoxon(first - second).rank_biserial),
        (effects.kruskal_eta_squared(kruskal, groups, pairs), kruskal.eta_squared),
        (effects.kendall_w(friedman, table), friedman.kendall_w),
    ]:
        assert found.value == pytest.approx(value)
        assert found.low <= found.value < found.high


def test_the_rank_biserial_interval_is_close_to_scipys_bootstrap_over_pairs():
    rng = np.random.default_rng(1)
    first, second = rng.normal(0, 1, (60, 1)) + rng.normal([[[0.5]], [[0]]], 1, (2, 60, 3))

    def correlation(pairs):
        return np.sign(first[pairs].reshape(-1, 1) - second[pairs].ravel()).mean()

    expected = stats.bootstrap([np.arange(60)], correlation, n_resamples=999, method="percentile", random_state=1)
    found = effects.rank_biserial(first.ravel(), second.ravel(), np.tile(np.repeat(np.arange(60), 3), 2))
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval), abs=0.015)


def test_copies_of_a_pairs_image_do_not_narrow_an_interval():
    groups = list((np.random.default_rng(1).integers(0, 5, (40, 3)) + np.arange(3.0)).T)
    copied, pairs = [group.repeat(10) for group in groups], np.tile(np.arange(40), 3)
    once = effects.kruskal_eta_squared(ranks.kruskal_wallis(groups), groups, pairs)
    tenfold = effects.kruskal_eta_squared(ranks.kruskal_wallis(copied), copied, pairs.repeat(10))
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high), rel=0.03)


def test_an_enormous_effect_never_gives_a_wrong_interval():
    rng = np.random.default_rng(1)
    groups = [rng.normal(mean, 1, 40_000) for mean in (0, 3, 6)]
    found = effects.kruskal_eta_squared(ranks.kruskal_wallis(groups), groups, np.full(120_000, -1))
    assert not found.informative or found.value - 0.01 < found.low < found.value < found.high < found.value + 0.01
    found = effects.cohen_dz(paired_t(rng.normal(1, 1e-6, 50)))
    assert not found.informative or found.low < found.value < found.high


def test_every_effect_size_in_the_json_has_its_interval(full):
    seen = set()
    for test in results("stereotyping", full)["comparisons"]:
        for name in ("cohen_dz", "eta_squared", "rank_biserial", "kendall_w"):
            assert (test[f"{name}_interval"] or {}).get("estimate") == pytest.approx(test[name])
            seen |= set() if test[name] is None else {(test["test"], name)}
    assert len(seen) == 6
