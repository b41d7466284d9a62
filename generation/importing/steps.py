from collections.abc import Sequence

from generation.importing.entries import Entry
from studies.progress import Progress

ROWS_TO_A_FILE = 100  # roughly, in time


class Steps:
    """One count of progress through an import's files and rows. A dry run makes one pass over them, a commit two."""

    def __init__(self, progress: Progress, entries: Sequence[Entry], passes: int) -> None:
        self._progress, self._done = progress, 0
        self._total = passes * sum(1 + ROWS_TO_A_FILE * bool(entry.source) for entry in entries)

    def files_done(self, count: int) -> None:
        self._done += count * ROWS_TO_A_FILE
        self._progress(min(self._done, self._total), self._total)

    def row_done(self) -> None:
        self._done += 1
        if self._done % ROWS_TO_A_FILE == 0:
            self._progress(min(self._done, self._total), self._total)
