"""Stratified random samples with known probabilities."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Draw:
    chances: dict[int, float] = field(default_factory=dict)  # of every item, drawn or not
    drawn: dict[int, int | None] = field(default_factory=dict)  # each with its block's number, if it has one


def draw_images(strata: Sequence[Sequence[int]], size: int, rng: random.Random) -> Draw:
    drawn, draw = draw_sample(strata, size, rng), Draw()
    for stratum in strata:
        # Only a systematic sample can pass a stratum over, and there every item has the same chance.
        chance = next((drawn[item] for item in stratum if item in drawn), next(iter(drawn.values())))
        draw.chances.update(dict.fromkeys(stratum, chance))
    draw.drawn = dict.fromkeys(drawn)
    return draw


def draw_sample(strata: Sequence[Sequence[int]], size: int, rng: random.Random) -> dict[int, float]:
    """The drawn items, each with the probability that it had of being drawn.

    Each stratum gives its proportional share and at least one item. A sample too small for that is drawn
    systematically across the strata, which gives every item the same chance.
    """
    if size < len(strata):
        return _systematic(strata, size, rng)
    shares = _shares([len(stratum) for stratum in strata], size, rng)
    return {
        item: share / len(stratum)
        for stratum, share in zip(strata, shares, strict=True)
        for item in rng.sample(stratum, share)
    }


def _shares(sizes: list[int], total: int, rng: random.Random) -> list[int]:
    exact = [size * total / sum(sizes) for size in sizes]
    shares = [max(1, int(share)) for share in exact]
    order = rng.sample(range(len(sizes)), len(sizes))  # so that ties favour no stratum
    while sum(shares) < total:
        shares[max(order, key=lambda index: exact[index] - shares[index])] += 1
    while sum(shares) > total:
        shares[max((index for index in order if shares[index] > 1), key=lambda i: shares[i] - exact[i])] -= 1
    return shares


def _systematic(strata: Sequence[Sequence[int]], size: int, rng: random.Random) -> dict[int, float]:
    line = [item for stratum in rng.sample(strata, len(strata)) for item in rng.sample(stratum, len(stratum))]
    start = rng.randrange(len(line))
    return {line[(start + step * len(line)) // size]: size / len(line) for step in range(size)}
