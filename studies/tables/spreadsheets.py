"""The rules that xlsx, .xls and .ods workbooks share."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from studies.errors import InputError
from studies.tables import limits
from studies.tables.cells import as_text
from studies.tables.table import Record
from studies.text import quoted

# By first row, the column (from 0) and last row of each cell that is merged over several rows.
Spans = Mapping[int, Sequence[tuple[int, int]]]
_LEADING_ZEROS = re.compile("00+")


def sheet_name(name: str, sheet: str) -> str:
    return f"{name}, sheet {quoted(sheet)}"


def hidden_sheet(name: str, sheet: str) -> str:
    return f"The hidden sheet {quoted(sheet)} of {name} is not read."


def damaged(name: str) -> InputError:
    return InputError([f"{name}: the workbook is damaged. Open it and save it again as xlsx."])


def has_a_password(name: str) -> InputError:
    return InputError([f"{name}: the workbook has a password. Save a copy without one."])


def never_calculated(place: str) -> InputError:
    cause = "its formula has no stored result. Open the workbook in a spreadsheet program and save it."
    return InputError([f"{place}: {cause}"])


def too_many_cells(name: str) -> InputError:
    cause = f"an .ods or .xls workbook can have at most {limits.HELD_CELLS:,} cells. Save the sheet as CSV."
    return InputError([f"{name}: {cause}"])


def number_text(number: float, number_format: str) -> str:
    """Formats are passed over, but for the one that shows 7 as 007."""
    text = as_text(number)
    if text.isdecimal() and _LEADING_ZEROS.fullmatch(number_format):
        return text.zfill(len(number_format))
    return text


def with_merged_cells(records: Iterable[Record], spans: Spans) -> Iterator[Record]:
    """A cell that is merged over several rows fills those of them that hold anything."""
    filling: dict[int, tuple[int, str]] = {}
    for number, cells in records:
        if filling and any(cells):
            filling = {column: fill for column, fill in filling.items() if number <= fill[0]}
            cells = cells + [""] * (max(filling, default=0) + 1 - len(cells))
            for column, (_, text) in filling.items():
                cells[column] = text
        for column, last_row in spans.get(number, ()):
            if column < len(cells):
                filling[column] = (last_row, cells[column])
        yield number, cells
