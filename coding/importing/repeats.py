"""Chooses between the answers of a coder who answered the same question twice, as by sending a form again."""

from collections.abc import Hashable
from datetime import datetime
from typing import NamedTuple

from coding.importing.rows import RatingRow
from studies.errors import UserError
from studies.text import counted, quoted

FIRST, LAST = "first", "last"
CHOICES = (FIRST, LAST)


class Sending(NamedTuple):
    """What came with an answer, and goes if the answer does."""

    time: datetime | None
    note: str


class Repeats:
    def __init__(self, keep: str) -> None:
        if keep not in CHOICES:
            raise UserError(f"Of repeated answers, keep the {FIRST} or the {LAST}, not {quoted(keep)}.")
        self._keep = keep
        self._kept: dict[Hashable, dict[int, Sending]] = {}
        self._latest = Sending(None, "")
        self.dropped = 0  # answers that differed from the one that is kept

    def keeps(self, rating: Hashable, slot: int, row: RatingRow) -> bool:
        """Whether this row's answer takes the slot. Times decide where both have one, and else the order of rows."""
        kept = self._kept.setdefault(rating, {})
        if held := kept.get(slot):
            is_later = row.time >= held.time if row.time and held.time else True
            if is_later != (self._keep == LAST):
                return False
        if self._latest != (row.time, row.note):  # a row's answers share one, to save memory
            self._latest = Sending(row.time, row.note)
        kept[slot] = self._latest
        return True

    def sendings(self, rating: Hashable) -> list[Sending]:
        """Those of which an answer is kept."""
        return list(dict.fromkeys(self._kept.pop(rating, {}).values()))

    def warning(self) -> str:
        return (
            f"Where a coder answered twice, their {self._keep} answer is kept. "
            f"That leaves out {counted(self.dropped, 'answer')} that differed."
        )


def advice(from_flags: bool) -> str:
    flags = f" (--repeats {FIRST}, or --repeats {LAST})" if from_flags else ""
    return f"Keep one of the two, or choose to keep each coder’s first or last answer{flags}."
