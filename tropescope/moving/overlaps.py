"""Finds where one coder answers one question about one image twice, before anything is compared with the study."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from coding.importing.layout import read_answer
from coding.importing.rows import Answer, RatingRow
from coding.models import Code


@dataclass
class Overlaps:
    differing: int = 0  # answers that differ from an earlier one
    sheets: set[tuple[int, int]] = field(default_factory=set)  # by their place, those that hold the same rating
    sheets_that_differ: set[tuple[int, int]] = field(default_factory=set)


def find_overlaps(sheets: Iterable[Iterator[RatingRow]], codes: dict[str, Code]) -> Overlaps:
    """Each question and each answer is a bit, so that a rating is held as three numbers however large the file."""
    bits: dict[tuple[str, ...], int] = {}

    def bit(*key: str) -> int:
        return 1 << bits.setdefault(key, len(bits))

    @lru_cache(4096)
    def bits_of(answer: Answer) -> tuple[int, int]:
        value = read_answer(codes[answer.code], answer.value) if answer.code in codes else None
        if value is None:  # which is refused later, with its place
            return 0, 0
        return bit(answer.code, answer.meaning), bit(answer.code, answer.meaning, value)

    found = Overlaps()
    seen: dict[tuple[str, str, str], tuple[int, int, int]] = {}
    for sheet, rows in enumerate(sheets):
        for row in (row for row in rows if not row.is_decision):
            key = row.circumstances.batch or row.circumstances.batch_kind, row.image, row.coder
            first_sheet, asked, answered = seen.get(key, (sheet, 0, 0))
            for question, answer in map(bits_of, row.answers):
                differs = bool(asked & question and not answered & answer)
                found.differing += differs
                if asked & question and first_sheet != sheet:
                    (found.sheets_that_differ if differs else found.sheets).add((first_sheet, sheet))
                asked, answered = asked | question, answered | answer
            seen[key] = first_sheet if answered else sheet, asked, answered
    found.sheets |= found.sheets_that_differ
    return found
