"""The stored form of a rating: one Latin-1 character per code, in the order of the rating's codebook version.

A character is "0" plus the value's index in `Code.categories`, "/" for not sure, or "." for no answer. Stored
ratings depend on this, so it never changes. It loads about ten times faster than JSON or a row per answer.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from coding.models import UNSURE, CodebookVersion

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

NO_ANSWER, NOT_SURE = -2, -1
MAX_VALUES = 101
_ZERO = ord("0")


def character(number: int) -> str:
    return chr(_ZERO + number)


def pack(version: CodebookVersion, answers: Mapping[str, str]) -> str:
    characters = []
    for code in version.all_codes:
        value = answers.get(code.key)
        number = NO_ANSWER if value is None else NOT_SURE if value == UNSURE else code.categories.index(value)
        characters.append(character(number))
    return "".join(characters)


def unpack(version: CodebookVersion, packed: str) -> dict[str, str]:
    answers = {}
    for code, letter in zip(version.all_codes, packed, strict=True):
        number = ord(letter) - _ZERO
        if number != NO_ANSWER:
            answers[code.key] = UNSURE if number == NOT_SURE else code.categories[number]
    return answers


def unpack_many(version: CodebookVersion, packed: Iterable[str]) -> "NDArray[np.int8]":
    """Shape (ratings, codes of the version): a category's index, `NOT_SURE` or `NO_ANSWER`."""
    import numpy as np

    letters = np.frombuffer("".join(packed).encode("latin-1"), np.uint8)
    return (letters - np.uint8(_ZERO)).view(np.int8).reshape(-1, len(version.all_codes))
