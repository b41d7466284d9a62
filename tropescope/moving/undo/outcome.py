"""What an undo starts from, and how it says what it does."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from studies.importing import journal
from studies.models import BulkWrite, Import, Study
from studies.text import counted, quoted, some_of


@dataclass
class Outcome:
    """Lists of phrases and sentences for the PI. While there is an obstacle, nothing is done."""

    goes: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    stays: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)


def named(noun: str, names: Iterable[str], plural: str = "", most: int = 6) -> list[str]:
    """["2 models: “A” and “B”"], or [] if there are none."""
    names = sorted(names)
    return [f"{counted(len(names), noun, plural)}: {some_of(map(quoted, names), most)}"] if names else []


@dataclass
class Traced:
    """An import that still stands, among the study's others."""

    record: Import
    write: BulkWrite
    keep_alive: Callable[[], None]

    @property
    def study(self) -> Study:
        return self.record.study

    @cached_property
    def others(self) -> list[Import]:
        return list(self.study.imports.exclude(pk=self.record.pk).select_related("write"))

    @property
    def later(self) -> list[Import]:
        return [other for other in self.others if other.pk > self.record.pk and other.write]

    def entries(self, subject: str, of: Import | None = None) -> Iterator[Any]:
        write = of.write if of else self.write
        for entry in journal.read(write, subject) if write else ():
            self.keep_alive()
            yield entry

    def inherited(self, kind: str) -> list[Any]:
        """What the undoing of other imports kept for later work, which may have been this import."""
        return [each for other in self.others for each in other.left_behind.get(kind, [])]

    def undo_first(self, write_ids: Iterable[int | None], what: str) -> list[str]:
        writes = set(write_ids)
        return [
            f"Import {other.pk} ({other.source or other.kind}) {what}. Undo that one first."
            for other in self.others
            if other.write_id and other.write_id in writes
        ]
