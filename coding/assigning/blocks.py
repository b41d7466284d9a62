"""Random samples of whole blocks, with known probabilities.

A block is one image of each condition of a pair, from one model and round. A *turn* gives one pair
and one model a block in every round, so that rounds can be compared too. Turns go round the pairs
evenly, and each pair's turns go round its models.
"""

import random
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from itertools import cycle
from typing import NamedTuple

from coding.assigning.sampling import Draw, draw_images
from studies.errors import UserError


class Place(NamedTuple):
    round: Hashable
    model: Hashable
    condition: str
    pair: str  # empty for an image that has none


Sets = list[list[int]]  # the images of each round and condition
Pair = dict[Hashable, Sets]  # by model


def draw_blocks(places: Mapping[int, Place], size: int, rng: random.Random) -> Draw:
    """As many whole blocks as fit in `size` images; on average, where blocks differ in size.

    Images with no pair give their share of the sample one by one.
    """
    singles: dict[tuple[Hashable, ...], list[int]] = defaultdict(list)
    for image, place in places.items():
        if not place.pair:
            singles[place].append(image)
    single_count = sum(map(len, singles.values()))
    single_size = max(1, size * single_count // len(places)) if singles else 0
    pairs = _pairs(places)
    draw = _take_turns(pairs, _turns_for(pairs, size - single_size), rng) if pairs else Draw()
    if singles:
        alone = draw_images(list(singles.values()), single_size, rng)
        draw.chances |= alone.chances
        draw.drawn |= alone.drawn
    return draw


def _pairs(places: Mapping[int, Place]) -> list[Pair]:
    sets: dict[Place, list[int]] = defaultdict(list)
    for image, place in places.items():
        if place.pair:
            sets[place].append(image)
    pairs: dict[str, Pair] = defaultdict(dict)
    for place, images in sets.items():
        pairs[place.pair].setdefault(place.model, []).append(images)
    return list(pairs.values())


def _drawn_from(images: int, turns: int, pairs: int, models: int) -> float:
    """How many of a set's images are drawn, on average.

    The set's own number of turns is always one of the two whole numbers next to its even share.
    """
    return min(turns / (pairs * models), images)


def _turns_for(pairs: list[Pair], size: int) -> int:
    shapes = Counter((len(images), len(pair)) for pair in pairs for sets in pair.values() for images in sets)

    def expected(turns: int) -> float:
        drawn = (count * _drawn_from(images, turns, len(pairs), models) for (images, models), count in shapes.items())
        return round(sum(drawn), 6)

    every = range(len(pairs) * max(images * models for images, models in shapes) + 1)
    turns = bisect_right(every, float(size), key=expected) - 1
    if turns < 1:
        raise UserError(
            f"The sample is too small to draw by block: a block of each round takes about {expected(1):,.0f} images "
            "here. Ask for more images, or draw them one by one."
        )
    return bisect_left(every, expected(turns), key=expected)


def _take_turns(pairs: list[Pair], turns: int, rng: random.Random) -> Draw:
    draw, blocks = Draw(), 0
    each, extra = divmod(turns, len(pairs))
    # Pairs that have the same models share one shuffled queue of them, which spreads the models evenly.
    queues: dict[frozenset[Hashable], cycle[Hashable]] = {}
    for position, pair in enumerate(rng.sample(pairs, len(pairs))):
        if (models := frozenset(pair)) not in queues:
            queues[models] = cycle(rng.sample(list(pair), len(pair)))
        taken = Counter(next(queues[models]) for _ in range(each + (position < extra)))
        for model, sets in pair.items():
            for images in sets:
                chance = _drawn_from(len(images), turns, len(pairs), len(pair)) / len(images)
                draw.chances.update(dict.fromkeys(images, chance))
                if taken[model]:
                    chosen = rng.sample(images, min(taken[model], len(images)))
                    draw.drawn.update({image: blocks + turn for turn, image in enumerate(chosen)})
            blocks += taken[model]
    return draw
