"""How far two readings of the same images lie apart: two groups of coders, or one team on two occasions."""

from dataclasses import dataclass

import numpy as np

from metrics.data.dataset import Dataset
from metrics.outcomes import Outcome
from metrics.stats import means
from metrics.stats.estimate import Estimate
from metrics.values import values_of

NO_SHARED_IMAGES = "No image has a value from both sides."


@dataclass(frozen=True)
class Shift:
    outcome: Outcome
    images: int
    first: float | None
    second: float | None
    difference: Estimate  # first minus second
    first_higher: int  # images
    second_higher: int

    @property
    def is_clear(self) -> bool:
        return self.difference.excludes_zero


def shift(first: Dataset, second: Dataset, outcome: Outcome) -> Shift:
    """Over the images that have a value in both datasets, which must select the same images."""
    ours, theirs = values_of(first, outcome), values_of(second, outcome)
    differences = (ours - theirs).round(12)
    shared = ~np.isnan(differences)
    if not shared.any():
        return Shift(outcome, 0, None, None, Estimate.undefined(NO_SHARED_IMAGES), 0, 0)
    return Shift(
        outcome,
        images=int(shared.sum()),
        first=float(ours[shared].mean()),
        second=float(theirs[shared].mean()),
        difference=means.mean(differences, first.design.pairs, (-outcome.span, outcome.span)),
        first_higher=int((differences > 0).sum()),
        second_higher=int((differences < 0).sum()),
    )
