"""What becomes of a verdict under another way of counting."""

from dataclasses import replace
from typing import Literal

import numpy as np

from metrics.analysis.conclusions import Conclusion
from metrics.stats.significance import SIGNIFICANCE_LEVEL, equivalence_p

ABOUT_AS_LARGE = 0.8  # of the main estimate

# "thinned" is a verdict that is lost only through having fewer pairs, while its estimate holds.
Fate = Literal["untested", "kept", "thinned", "gained", "lost difference", "lost equivalence"]
LOST: tuple[Fate, ...] = ("lost difference", "lost equivalence")


def fate(main: Conclusion, other: Conclusion | None) -> Fate:
    if other is None or other.result.p is None or (other.link == "unlinked" and main.link != "unlinked"):
        return "untested"
    fewer = other.contrast.pairs < main.contrast.pairs
    lost_equivalence = main.is_equivalent and not other.is_equivalent
    lost_difference = main.is_different and _direction(other) != _direction(main)
    if lost_equivalence and not (fewer and _equivalent_if_as_precise(main, other)):
        return "lost equivalence"
    if lost_difference and not (fewer and _value(other) / _value(main) >= ABOUT_AS_LARGE):
        return "lost difference"
    if lost_equivalence or lost_difference:
        return "thinned"
    same = (main.is_different, main.is_equivalent) == (other.is_different, other.is_equivalent)
    return "kept" if same else "gained"


def _equivalent_if_as_precise(main: Conclusion, other: Conclusion) -> bool:
    p = equivalence_p(replace(main.result, difference=other.result.difference), main.margin or 0)
    return p is not None and p < SIGNIFICANCE_LEVEL


def _direction(conclusion: Conclusion) -> int:
    return int(np.sign(_value(conclusion))) if conclusion.is_different else 0


def _value(conclusion: Conclusion) -> float:
    return (conclusion.result.difference and conclusion.result.difference.value) or 0.0
