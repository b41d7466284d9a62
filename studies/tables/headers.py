"""Finds a grid's heading rows, passing over the titles above them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest

from studies.errors import InputError
from studies.tables import limits, surveys
from studies.tables.cells import column_key
from studies.tables.table import Grid, Record
from studies.text import listed, quoted

WITHIN_ROWS = 50
MOST_HEADING_ROWS = 3
_NUMBER = re.compile(r"[\d.,:/ -]+")


@dataclass(frozen=True)
class Wanted:
    """With neither, the heading row is told by its shape."""

    required: Collection[str] = ()
    one_of: Collection[str] = ()

    def __bool__(self) -> bool:
        return bool(self.required or self.one_of)

    def fits(self, keys: set[str]) -> bool:
        return set(self.required) <= keys and (not self.one_of or bool(keys & set(self.one_of)))

    def __str__(self) -> str:
        return listed([*sorted(self.required), *([listed(sorted(self.one_of), "or")] if self.one_of else [])])


@dataclass(frozen=True)
class Header:
    grid: Grid
    number: int  # of the last heading row
    cells: list[str]  # each column's own heading: the lowest, where there are several rows
    above: list[str]  # the row above, which may name groups of columns, or be a title
    rows: list[list[str]] = field(default_factory=list)  # as written; where files were joined, they come again
    groups: list[list[str]] = field(default_factory=list)  # the heading rows above the last, nearest first
    labels: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return sum(map(bool, self.cells))

    def headings(self, name: str) -> list[str]:
        limits.check_size(name, columns=self.width)
        headings = self.with_group_names()
        seen = set()
        for cell, key in zip(self.cells, map(column_key, headings), strict=True):
            if key and key in seen:
                raise InputError([f"{name}, row {self.number}: the column {quoted(cell)} appears twice."])
            seen.add(key)
        return headings

    def with_group_names(self) -> list[str]:
        """Where headings repeat under a row of group names, such as coders, each takes its group's name."""
        headings = list(self.cells)
        for row in [*self.groups, self.above]:
            counts, group = Counter(map(column_key, headings)), ""
            for index, heading in enumerate(headings):
                group = _at(row, index) or group
                if heading and counts[column_key(heading)] > 1 and group != heading:
                    headings[index] = f"{group} {heading}".strip()
        return headings


def find_header(grids: Sequence[Grid], wanted: Wanted) -> Header | None:
    """`grids` are rival ways to cut the same sheet. A fault below the headings is raised when the rows are read."""
    found = [header for grid in grids if (header := _find(grid, top_rows(grid), wanted))]
    return max(found, key=lambda header: (header.width, -header.number), default=None)


def why_no_header(grids: Sequence[Grid], wanted: Wanted) -> str:
    rows = [(number, set(map(column_key, cells))) for grid in grids for number, cells in top_rows(grid)]
    if not rows:
        return "the file is empty"
    number, keys = max(rows, key=lambda row: len(row[1] & {*wanted.required, *wanted.one_of}))
    if keys & {*wanted.required, *wanted.one_of} and (lacking := set(wanted.required) - keys):
        return f"row {number} lacks the column {listed(sorted(lacking))}"
    return "no heading row was found"


def top_rows(grid: Grid) -> list[Record]:
    """The first rows that hold anything, up to any fault: the quotes may just not suit this delimiter."""
    top: list[Record] = []
    try:
        for record in islice((record for record in grid.records() if any(record[1])), WITHIN_ROWS):
            top.append(record)
            if len(record[1]) > 10 * limits.COLUMNS:
                break
    except InputError:
        pass
    return top


def _find(grid: Grid, top: list[Record], wanted: Wanted) -> Header | None:
    """The columns in use are gathered from the last row up, so that each row knows those at and below it."""
    used: list[set[int]] = [set()]
    for _, cells in reversed(top):
        used.insert(0, used[0] | {column for column, cell in enumerate(cells) if cell})
    candidates = ((index, _starting_at(grid, top, index, used)) for index in range(len(top)))
    if not wanted:
        return next((header for index, header in candidates if _heads(header.cells, used[index])), None)
    fitting = (header for _, header in candidates if wanted.fits(set(map(column_key, header.cells))))
    # A title or a row of group names can hold a wanted word too, but it has fewer cells.
    return max(islice(fitting, 2), key=lambda header: header.width, default=None)


def _starting_at(grid: Grid, top: list[Record], index: int, used: list[set[int]]) -> Header:
    number, cells = top[index]
    above = top[index - 1][1] if index and top[index - 1][0] == number - 1 else []
    header = Header(grid, number, cells, above, rows=[cells])
    if survey := surveys.headings([cells for _, cells in top[index : index + 4]]):
        rows = top[index : index + survey.rows]
        written = [cells for _, cells in rows]
        return replace(header, number=rows[-1][0], cells=survey.headings, rows=written, labels=survey.labels)
    for following in range(index + 1, min(index + MOST_HEADING_ROWS, len(top) - 1)):
        number, cells = top[following]
        below = [cells for _, cells in top[following + 1 :]]
        if number != header.number + 1 or not _continues(header, cells, below, used[following + 1]):
            break
        lowest = [low or high for low, high in zip_longest(cells, header.cells, fillvalue="")]
        groups = header.rows[::-1]
        header = replace(header, number=number, cells=lowest, rows=[*header.rows, cells], groups=groups)
    return header


def _continues(header: Header, cells: list[str], below: list[list[str]], used: set[int]) -> bool:
    """Whether `cells` are a further row of headings. Only headings that are incomplete so far can have one."""
    if header.width < 2 or not used:
        return False
    # The first column names the rows, so it has a single heading, however many rows the others need.
    if len({_at(row, min(used)) for row in [*header.rows, cells]} - {""}) > 1:
        return False
    keys = [column_key(heading) for heading in header.with_group_names() if heading]
    unheaded = {column for column in used if _at(cells, column) and not _at(header.cells, column)}
    if len(set(keys)) == len(keys) and not unheaded - ({min(used)} if len(header.rows) == 1 else set()):
        return False
    if _words(cells) < sum(map(bool, cells)):
        return False
    # Answers recur in their column, and headings do not.
    rows = [row for row in below if row != cells and row not in header.rows]
    return not any(cell and cell == other for row in rows for cell, other in zip(cells, row, strict=False))


def _heads(cells: list[str], used: set[int]) -> bool:
    """Whether these are words that head nearly every column in which the rows below have anything."""
    return sum(map(bool, cells)) >= 0.75 * len(used) and _words(cells) >= len(used) / 2


def _at(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _words(cells: list[str]) -> int:
    return sum(bool(cell) and not _NUMBER.fullmatch(cell) for cell in cells)
