"""95% intervals for effect sizes."""

import math

import numpy as np

from metrics.stats.arrays import TIE_DECIMALS, Floats, Ints, factorize
from metrics.stats.estimate import CONFIDENCE, Estimate, t_critical
from metrics.stats.jackknife import FEW_PAIRS, FEWEST_PAIRS, NO_INTERVAL, ZERO_WIDTH
from metrics.stats.significance import Significance


def cohen_dz(paired: Significance) -> Estimate | None:
    """The true effects under which this t would not be surprising, by the noncentral t distribution."""
    if paired.cohen_dz is None or paired.statistic is None or paired.df is None:
        return None
    from scipy.special import nctdtrinc

    tails = [(1 + CONFIDENCE) / 2, (1 - CONFIDENCE) / 2]
    low, high = (nctdtrinc(paired.df, tails, paired.statistic) / math.sqrt(paired.df + 1)).tolist()
    if not low < paired.cohen_dz < high:  # SciPy gives up on an enormous t.
        return Estimate(paired.cohen_dz, note=NO_INTERVAL, informative=False)
    return Estimate(paired.cohen_dz, low, high)


def rank_biserial(first: Floats, second: Floats, pairs: Ints) -> Estimate:
    """Mann-Whitney's effect size, with a variance over prompt pairs. `pairs` covers `first` and then `second`."""
    first, second = first.round(TIE_DECIMALS), second.round(TIE_DECIMALS)
    wins, losses = _dominance(first, second), -_dominance(second, first)
    value = float(wins.mean())
    influences = np.concatenate([(wins - value) / len(first), (losses - value) / len(second)])
    by_pair = len(np.unique(pairs[pairs >= 0])) >= FEWEST_PAIRS
    singles = np.arange(len(pairs))
    units = factorize(np.where(pairs >= 0, pairs, pairs.max() + 1 + singles))[1] if by_pair else singles
    fewest = min(len(np.unique(side)) for side in np.split(units, [len(first)]))
    if fewest < 2:
        return Estimate(value, -1.0, 1.0, note=NO_INTERVAL, informative=False)
    variance = (np.bincount(units, influences) ** 2).sum() * fewest / (fewest - 1)
    if variance < 1e-24:
        return Estimate(value, value, value, note=ZERO_WIDTH)
    # On Fisher's scale the interval stays within −1 and 1, and leans away from the nearer of them.
    margin = t_critical(fewest - 1) * math.sqrt(variance) / (1 - value**2)
    low, high = (math.tanh(math.atanh(value) + side * margin) for side in (-1, 1))
    return Estimate(value, low, high, note="" if by_pair else FEW_PAIRS)


def eta_squared(correlation: Estimate, first: Floats, second: Floats) -> Estimate:
    """Mann-Whitney's η² is the square of its rank-biserial r, times a number that sizes and ties fix."""
    assert correlation.value is not None and correlation.low is not None and correlation.high is not None
    counts = np.unique(np.concatenate([first, second]).round(TIE_DECIMALS), return_counts=True)[1].astype(float)
    total = counts.sum()
    untied = total**3 - (counts**3).sum()
    factor = float(3 * len(first) * len(second) * total / untied) if untied else 0.0
    ends = [min(1.0, factor * end**2) for end in (correlation.low, correlation.high)]
    low = 0.0 if correlation.low <= 0 <= correlation.high else min(ends)
    value = factor * correlation.value**2
    return Estimate(value, low, max(ends), note=correlation.note, informative=correlation.informative)


def _dominance(ours: Floats, theirs: Floats) -> Floats:
    """For each of ours: the share of theirs below it, minus the share above it."""
    ordered = np.sort(theirs)
    below, up_to = np.searchsorted(ordered, ours, "left"), np.searchsorted(ordered, ours, "right")
    return (below + up_to - len(theirs)) / len(theirs)
