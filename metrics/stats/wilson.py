"""Wilson's interval for a share. Unlike the normal interval, it holds for rare codes."""

import math


def wilson(share: float, size: float, critical: float) -> tuple[float, float]:
    """`size` is the effective sample size: how many independent images would be as precise."""
    pull = critical**2 / size
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1))
    return max(0.0, min(low, share)), min(1.0, max(high, share))
