"""Agreement between two sides: two coders, two groups of coders, or one coder on two occasions."""

from typing import Literal, Self

import numpy as np

from metrics.stats.agreement import COEFFICIENT_RANGE, NO_VARIATION, SHARE_RANGE
from metrics.stats.arrays import Floats, Ints, category_counts, distinct_rows, factorize, ratio
from metrics.stats.estimate import Estimate
from metrics.stats.jackknife import Jackknife

NO_SHARED_IMAGES = "They have no image in common."

Weights = Literal["none", "linear", "quadratic"]


class TwoSides:
    """`first` and `second` are (kinds, categories): the share of that side's answers in each category."""

    def __init__(self, jackknife: Jackknife, first: Floats, second: Floats) -> None:
        self._jackknife, self._first, self._second = jackknife, first, second
        self._images = jackknife.sums(np.ones(len(first)))
        self.images = int(self._images[0])

    @classmethod
    def of_coders(cls, first: Ints, second: Ints, categories: int, pairs: Ints) -> Self:
        """Each side is one row of answers, (images,)."""
        shared = (first >= 0) & (second >= 0)
        cells, kinds = factorize(first[shared].astype(np.intp) * categories + second[shared])
        one_hot = np.eye(categories)
        return cls(Jackknife(kinds, pairs[shared]), one_hot[cells // categories], one_hot[cells % categories])

    @classmethod
    def of_groups(cls, first: Ints, second: Ints, categories: int, pairs: Ints) -> Self:
        """Each side is (coders, images). With one coder a side this equals `of_coders`."""
        shared = (first >= 0).any(axis=0) & (second >= 0).any(axis=0)
        counts = [category_counts(side.compress(shared, axis=1), categories) for side in (first, second)]
        examples, kinds = distinct_rows(np.concatenate(counts), int(shared.sum()))
        shares = [(side[:, examples] / side[:, examples].sum(axis=0)).T for side in counts]
        return cls(Jackknife(kinds, pairs[shared]), *shares)

    def percent_agreement(self) -> Estimate:
        agreeing = self._jackknife.sums((self._first * self._second).sum(axis=1))
        return self._jackknife.estimate(ratio(agreeing, self._images), SHARE_RANGE, NO_SHARED_IMAGES)

    def kappa(self, weights: Weights = "none") -> Estimate:
        """Cohen's kappa. Weights go by position among the declared categories."""
        positions = np.arange(self._first.shape[1])
        gaps = np.abs(positions[:, None] - positions)
        distance = {"none": np.sign(gaps), "linear": gaps, "quadratic": gaps**2}[weights]
        sums = self._jackknife.sums
        observed = sums(((self._first @ distance) * self._second).sum(axis=1))
        expected = ratio(((sums(self._first) @ distance) * sums(self._second)).sum(axis=1), self._images)
        reason = NO_VARIATION if self.images else NO_SHARED_IMAGES
        return self._jackknife.estimate(1 - ratio(observed, expected, tiny=1e-9), COEFFICIENT_RANGE, reason)
