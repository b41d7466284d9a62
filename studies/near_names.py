"""Tells a slip of the keyboard from a name that is meant to differ."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from studies.tables.cells import folded

LEAST_LIKENESS = 0.81  # "male" and "female" reach 0.8
MOST_EXTRA_LETTERS = 2
# The A of "Model A", "model-a" and "ModelA".
_LETTER_AS_LABEL = re.compile(r"(?<![^\W_])[^\W\d_](?![^\W_])|(?<=[a-z])[A-Z]$")


def nearly(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a misspelling of. None if it is one of them, or like none."""
    known = list(known)
    if name in known:
        return None
    likeness, best = max(((_likeness(name, other), other) for other in known), default=(0.0, ""))
    return best if likeness >= LEAST_LIKENESS else None


def _likeness(one: str, other: str) -> float:
    first, second = _bare(one), _bare(other)
    if first == second:
        return float(bool(first))
    if abs(len(first) - len(second)) > MOST_EXTRA_LETTERS or _labels(one) != _labels(other):
        return 0.0
    return SequenceMatcher(None, first, second).ratio()


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", folded(name))


def _labels(name: str) -> tuple[list[str], list[str]]:
    """Numbers and single letters tell versions, waves and people apart on purpose."""
    return re.findall(r"\d+", name), [letter.casefold() for letter in _LETTER_AS_LABEL.findall(name)]
