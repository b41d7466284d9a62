"""How large a study must be to reach a goal: finding a difference, or showing that there is none to speak of."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from metrics.planning.size import Size

MOST_PAIRS, MOST_IMAGES_PER_PROMPT = 100_000, 10_000

# The smallest difference, or margin, that a design can manage. None if it allows no test.
Reach = Callable[[Size], float | None]


def fewest_pairs(size: Size, reach: Reach, goal: float) -> Size | None:
    """The design with as many pairs as it takes, and every image coded."""
    return _smallest(lambda pairs: replace(size, pairs=pairs, sample=None), MOST_PAIRS, reach, goal)


def fewest_images(size: Size, reach: Reach, goal: float) -> Size | None:
    """With the design's own pairs: a block sample if its images are enough, or else more images a prompt."""
    whole, block = replace(size, sample=None), size.conditions + 1
    sampled = _smallest(lambda blocks: replace(size, sample=blocks * block), whole.blocks, reach, goal)
    if sampled:
        return sampled if sampled.blocks < whole.blocks else whole
    return _smallest(lambda count: replace(whole, images_per_prompt=count), MOST_IMAGES_PER_PROMPT, reach, goal)


def _smallest(design: Callable[[int], Size], most: int, reach: Reach, goal: float) -> Size | None:
    def is_enough(count: int) -> bool:
        return (found := reach(design(count))) is not None and found <= goal

    count = bisect_left(range(most + 1), True, lo=1, key=is_enough)
    return design(count) if count <= most else None
