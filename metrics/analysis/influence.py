"""Whether a conclusion that pools models is really that of one of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from metrics.analysis.cells import Label
from metrics.analysis.conclusions import Conclusion
from metrics.analysis.contrast import Contrast
from metrics.stats.arrays import TIE_DECIMALS
from metrics.stats.significance import SIGNIFICANCE_LEVEL, t_test, welch_df

MOST_LEFT = 0.5  # of a pooled difference, for it to count as gone


@dataclass(frozen=True)
class Influence:
    model: Label
    without: Contrast  # of the other models
    is_on_equivalence: bool  # or else on the clear difference


def decisive_model(conclusion: Conclusion) -> Influence | None:
    """The model without which the verdict fails, if it also differs clearly from the others.

    That second condition, and the size that must be lost, keep a marginal result from being put down to whichever
    model happened to be the highest.
    """
    contrast, pooled = conclusion.contrast, _value(conclusion.contrast)
    if len(contrast.strata) < 2 or conclusion.verdict == "inconclusive" or pooled is None:
        return None
    for at in _most_influential(contrast):
        without = contrast.without_stratum(at)
        if (left := _value(without)) is None or without.correction.link == "unlinked":
            continue
        p = without.shown.p
        still_clear = left * pooled > 0 and (p is None or p < SIGNIFICANCE_LEVEL)
        gone = conclusion.is_different and left / pooled < MOST_LEFT and not still_clear
        beyond = conclusion.is_equivalent and abs(left) >= (conclusion.margin or 0)
        if (gone or beyond) and _stands_out(contrast, at, without):
            return Influence(contrast.strata[at][0].labels["model"], without, beyond)
    return None


def _most_influential(contrast: Contrast) -> Iterator[int]:
    """The two models whose absence moves the difference furthest, each way. No other could undo more of it."""
    if contrast.correction.biases:  # Each model may have had other coders, so the correction must be made anew.
        models = range(len(contrast.strata))
        left = np.array([_value(contrast.without_stratum(at)) for at in models], float)
    else:
        left = contrast.differences_without_each_stratum()
    if not np.isnan(left).all():
        yield from dict.fromkeys([int(np.nanargmin(left)), int(np.nanargmax(left))])


def _stands_out(contrast: Contrast, at: int, without: Contrast) -> bool:
    """Welch's t test, adjusted for the choice among the models. That they share prompts makes it conservative."""
    alone = replace(contrast, strata=[contrast.strata[at]])
    own, others = _value(alone), _value(without)
    if own is None or others is None or alone.correction.link == "unlinked":
        return False
    variances = [(each.shown.standard_error or 0) ** 2 for each in (alone, without)]
    if round(sum(variances), TIE_DECIMALS) == 0:
        return round(own - others, TIE_DECIMALS) != 0
    df = welch_df(variances, [each.shown.df or 1 for each in (alone, without)])
    p = t_test(own - others, sum(variances) ** 0.5, df).p
    return p is not None and p * len(contrast.strata) < SIGNIFICANCE_LEVEL


def _value(contrast: Contrast) -> float | None:
    return contrast.shown.difference.value if contrast.shown.difference else None
