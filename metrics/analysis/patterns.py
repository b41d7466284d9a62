"""Which stereotypes occur together, and how values are distributed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from coding.models import Code
from metrics.data.dataset import Dataset
from metrics.stats.arrays import TIE_DECIMALS, Floats, Mask
from metrics.values import combine, settled_answers


@dataclass(frozen=True)
class Cooccurrence:
    first: Code
    second: Code
    images: int
    together: float  # the share of images
    expected: float  # if the two were unrelated


def cooccurrences(data: Dataset, codes: Sequence[Code], images: Mask) -> list[Cooccurrence]:
    """Worked out for each coder who answered both codes, then combined over an image's coders."""
    answers = [settled_answers(data, code).compress(images, axis=1) for code in codes]
    found = []
    for (first, ours), (second, theirs) in combinations(zip(codes, answers, strict=True), 2):
        answered = (ours >= 0) & (theirs >= 0)
        valued = answered.any(axis=0)
        if valued.any():
            weights = data.design.weights_of(np.flatnonzero(images)[valued])
            both, one, other = (
                float(np.average(combine(data, yes, answered)[valued], weights=weights))
                for yes in (ours & theirs, ours, theirs)
            )
            found.append(Cooccurrence(first, second, int(valued.sum()), both, one * other))
    return found


def distribution(values: Floats, steps: Floats, weights: Floats | None = None) -> list[float]:
    """The share of values nearest to each step. One that lies halfway counts half to each side."""
    edges, values = ((steps[:-1] + steps[1:]) / 2).round(TIE_DECIMALS), values.round(TIE_DECIMALS)
    down, up = np.searchsorted(edges, values, "left"), np.searchsorted(edges, values, "right")
    totals = np.bincount(down, weights, len(steps)) + np.bincount(up, weights, len(steps))
    return list((totals / totals.sum()).tolist())
