"""What a report did, so that its Method describes this study and not all that the software can do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from metrics.analysis.contrast import Contrast
from metrics.analysis.stereotyping import Stereotyping
from metrics.data.dataset import Dataset
from metrics.document.blocks import Block, Exhibit
from metrics.findings.contrasts import available_kinds


@dataclass
class Done:
    data: Dataset
    analyses: Sequence[Stereotyping] = ()  # the main outcome first
    results: Sequence[Block] = ()  # as printed, so without the sections that were left out
    with_summary: bool = True

    @cached_property
    def exhibits(self) -> list[Exhibit]:
        return [block for block in self.results if isinstance(block, Exhibit)]

    def shows(self, *keys: str) -> bool:
        """Whether the key of some table has one of these in it."""
        return any(key in exhibit.key for exhibit in self.exhibits for key in keys)

    def gives(self, column: str) -> bool:
        """Whether some table has a value under this heading of its CSV file."""
        return column in self._columns

    def remarks(self, note: str) -> bool:
        tables = (exhibit.table for exhibit in self.exhibits)
        return any(note in text for table in tables for text in (table.note, *table.marked_notes.values()))

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """Those whose paired test is reported."""
        if not (self.with_summary or self.shows("-paired", "-by-code", "-by-ordered-code", "sensitivity")):
            return []
        every = (each.comparisons.of_kind(kind) for each in self.analyses for kind in available_kinds(each))
        return [contrast for contrasts in every for contrast in contrasts if contrast.shown.p is not None]

    @cached_property
    def _columns(self) -> set[str]:
        return {
            column
            for table in (exhibit.table for exhibit in self.exhibits)
            for place, column in enumerate(table.csv_columns)
            if any(row[place] is not None for row in table.csv_rows)
        }
