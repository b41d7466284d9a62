from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from studies.errors import InputError
from studies.tables.cells import ErrorCell, column_key

# A row's number as a spreadsheet shows it, and its cells.
Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Grid:
    """One way to cut a file, or one sheet of it, into cells. Where its heading row is has yet to be found."""

    sheet: str
    records: Callable[[], Iterator[Record]]


@dataclass(slots=True)
class Row:
    file: str
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]
    unit: str = "row"

    def __getitem__(self, column: str) -> str:
        """The cell's text without surrounding spaces; "" if it is empty or the table has no such column."""
        return self.cells.get(column, "")

    @property
    def place(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"


@dataclass
class Table:
    """Iterating gives the rows that hold anything. Every cell is text, so `007` and `None` stay as they are."""

    name: str
    headings: dict[str, str]  # each column's key, and its heading as written
    # Unlike iterating, this lets spreadsheet errors through, for a caller that reads only some of the columns.
    all_rows: Callable[[], Iterable[Row]] = field(repr=False)
    warnings: list[str] = field(default_factory=list)
    header_row: int = 1
    sheet: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # by column: a survey's question, where the heading is "Q1"
    skipped: bool = False  # a sheet that the user left out: it has a name, but no columns or rows

    @classmethod
    def of(cls, name: str, headings: Sequence[str], rows: Callable[[], Iterable[Row]]) -> Self:
        """A table made from something that was not one, such as JSON."""
        return cls(name, {column_key(heading): heading for heading in headings}, rows)

    @property
    def columns(self) -> list[str]:
        return list(self.headings)

    def __iter__(self) -> Iterator[Row]:
        for row in self.all_rows():
            if ErrorCell in map(type, row.cells.values()):
                key, error = next(item for item in row.cells.items() if isinstance(item[1], ErrorCell))
                cause = f"the {self.headings.get(key, key)} is the spreadsheet error {error}. Mend or empty the cell."
                raise InputError([f"{row.place}: {cause}"])
            yield row
