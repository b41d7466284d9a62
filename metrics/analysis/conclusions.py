"""What a paired test allows a reader to conclude."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from metrics.analysis.coder_offsets import Link
from metrics.analysis.contrast import Contrast
from metrics.stats.estimate import Estimate
from metrics.stats.significance import SIGNIFICANCE_LEVEL, Significance, equivalence_p, holm

Verdict = Literal["different", "equivalent", "inconclusive"]


@dataclass(frozen=True)
class Conclusion:
    """In all of its numbers, a change is later minus earlier."""

    contrast: Contrast
    p_holm: float | None  # of `result`
    family_size: int

    @property
    def means(self) -> list[Estimate]:
        """Like for like, in the order of the contrast's sides. They differ by exactly the observed difference."""
        return self.contrast.means

    @property
    def observed(self) -> Significance:
        return self.contrast.observed

    @property
    def result(self) -> Significance:
        """The test that decides: the observed one, corrected if the sides' coders differ and something links them."""
        return self.contrast.shown

    @property
    def margin(self) -> float | None:
        return self.contrast.margin

    @property
    def link(self) -> Link:
        return self.contrast.correction.link

    @property
    def is_corrected(self) -> bool:
        return bool(self.contrast.correction.biases)

    @property
    def equivalence_p(self) -> float | None:
        return None if self.margin is None else equivalence_p(self.result, self.margin)

    @property
    def is_different(self) -> bool:
        return self._holds(self.p_holm)

    @property
    def is_equivalent(self) -> bool:
        return self._holds(self.equivalence_p)

    @property
    def verdict(self) -> Verdict:
        if self.is_equivalent:
            return "equivalent"
        return "different" if self.is_different else "inconclusive"

    def _holds(self, p: float | None) -> bool:
        return p is not None and p < SIGNIFICANCE_LEVEL and self.link != "unlinked"


def conclude(family: Sequence[Contrast]) -> list[Conclusion]:
    """The contrasts are adjusted together."""
    adjusted = holm([contrast.shown.p for contrast in family])
    size = sum(p is not None for p in adjusted)
    return [Conclusion(contrast, p_holm, size) for contrast, p_holm in zip(family, adjusted, strict=True)]
