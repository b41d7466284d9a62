"""Whether values could be from a normal distribution."""

from dataclasses import dataclass

import numpy as np

from metrics.stats.arrays import TIE_DECIMALS, Floats

# SciPy's p value is an approximation that was fitted up to this size.
MOST_VALUES = 5000
TOO_FEW = "The test needs four images or more."
NO_SPREAD = "Every image has the same value, so there is no distribution to test."
TOO_MANY = f"The test’s p is not accurate above {MOST_VALUES:,} images. Judge by the skewness and kurtosis."


@dataclass(frozen=True)
class Normality:
    w: float | None = None
    p: float | None = None
    skewness: float | None = None  # adjusted for the sample's size, as SPSS and Excel give it
    excess_kurtosis: float | None = None  # likewise
    reason: str = ""  # why there is no p


def shapiro_wilk(values: Floats) -> Normality:
    from scipy import stats

    values = values.round(TIE_DECIMALS)
    if len(values) < 4:
        return Normality(reason=TOO_FEW)
    if np.ptp(values) == 0:
        return Normality(reason=NO_SPREAD)
    shape = float(stats.skew(values, bias=False)), float(stats.kurtosis(values, bias=False))
    if len(values) > MOST_VALUES:
        return Normality(None, None, *shape, reason=TOO_MANY)
    test = stats.shapiro(values)
    return Normality(float(test.statistic), float(test.pvalue), *shape)
