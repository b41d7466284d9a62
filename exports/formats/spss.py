"""An SPSS .sav file. Categories are numbers with value labels, and "Not sure" is declared missing.

pyreadstat writes only a table that is wholly in memory. So it writes the table in parts, whose rows are then joined
under one dictionary. The rows fit together because it compresses each by itself, and because each part ends with the
same extra row of every column's longest text, which gives all parts the same widths.
"""

import pickle
import re
import struct
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import pandas as pd
import pyreadstat

from coding.models import UNSURE
from exports.variables import DataTable, Variable
from studies.bulk import chunks
from studies.errors import UserError
from studies.tables.data_files import ORIGINAL_NAME

KEYWORDS = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
NAME_CHARACTERS, LABEL_BYTES, VALUE_LABEL_BYTES, TEXT_BYTES = 60, 255, 120, 32_767
FORMATS = {"integer": "F8.0", "number": "F10.4", "time": "DATETIME20"}
EPOCH = datetime(1582, 10, 14, tzinfo=UTC)
PART_ROWS = 20_000
_END_OF_DICTIONARY, _END_OF_ROWS = struct.pack("=ii", 999, 0), bytes([252]).ljust(8, b"\0")
_ROW_COUNT_AT = 80  # and again, in 64 bits, at the end of the dictionary


def write(table: DataTable, path: Path) -> None:
    layout, parts, rows = _Layout(table), 0, 0
    with (
        path.open("wb") as file,
        TemporaryFile(dir=path.parent) as waiting,
        TemporaryDirectory(prefix=".part-", dir=path.parent) as scratch,
    ):
        for chunk in chunks(table.rows, PART_ROWS):
            pickle.dump(layout.take_in(chunk), waiting)
            parts, rows = parts + 1, rows + len(chunk)
        waiting.seek(0)
        draft = Path(scratch, "part.sav")
        dictionary, _, extra_row = layout.encode([], draft).rpartition(_END_OF_DICTIONARY)
        file.write(_with_row_count(dictionary, rows) + _END_OF_DICTIONARY)
        for _ in range(parts):
            part = layout.encode([pickle.load(waiting)], draft)
            file.write(part[len(dictionary) + len(_END_OF_DICTIONARY) : -len(extra_row)])
        file.write(_END_OF_ROWS * bool(rows))


class _Layout:
    """The dictionary, which depends on every row: `take_in` all of them before you `encode` any."""

    def __init__(self, table: DataTable) -> None:
        self._title = f"Tropescope {table.name}" + " (simulated data)" * ("simulated" in table.columns)
        self._named = dict(zip(_names(table.columns), table.variables, strict=True))
        self._widths = {name: 0 for name, variable in self._named.items() if variable.type == "text"}
        self._labelled: dict[str, set[str]] = {name: set() for name in self._named}

    def take_in(self, rows: Sequence[Sequence[object]]) -> pd.DataFrame:
        frame = self._frame(rows)
        for name, width in self._widths.items():
            texts, variable = set(frame[name].tolist()), self._named[name]
            self._widths[name] = max(width, *(len(text.encode()) for text in texts))
            self._labelled[name] |= texts & variable.values.keys()
            if self._widths[name] > TEXT_BYTES:
                cause = f"is longer than the {TEXT_BYTES:,} bytes that SPSS allows. Export as CSV."
                raise UserError(f"A {variable.name} {cause}")
        return frame

    def encode(self, frames: list[pd.DataFrame], draft: Path) -> bytes:
        """A whole file of these rows, and then the extra one."""
        named = self._named
        extra = self._frame([["x" * self._widths[name] if name in self._widths else None for name in named]])
        labels = {name: _value_labels(variable, self._labelled[name]) for name, variable in named.items()}
        pyreadstat.write_sav(
            pd.concat([*frames, extra], ignore_index=True),
            str(draft),
            file_label=self._title,
            column_labels={name: _label(name, variable) for name, variable in named.items()},
            variable_value_labels={name: own for name, own in labels.items() if own},
            missing_ranges={name: [each.numbers[UNSURE]] for name, each in named.items() if UNSURE in each.numbers},
            variable_measure={name: _level(variable) for name, variable in named.items()},
            variable_format={name: format for name, variable in named.items() if (format := _format(variable))},
            row_compress=True,
        )
        return draft.read_bytes()

    def _frame(self, rows: Sequence[Sequence[object]]) -> pd.DataFrame:
        columns = map(_column, self._named.values(), zip(*rows, strict=True))
        return pd.DataFrame(dict(zip(self._named, columns, strict=True)))


def _with_row_count(dictionary: bytes, rows: int) -> bytes:
    between = dictionary[_ROW_COUNT_AT + 4 : -8]
    return dictionary[:_ROW_COUNT_AT] + struct.pack("=i", rows) + between + struct.pack("=q", rows)


def _names(columns: Sequence[str]) -> list[str]:
    """SPSS takes letters, digits and underscores, starting with a letter, and ignores case."""
    names: dict[str, str] = {}
    for column in columns:
        base = re.sub(r"\W", "_", column, flags=re.ASCII)[:NAME_CHARACTERS].strip("_")
        base = (
            base if base[:1].isalpha() and base.lower() not in KEYWORDS else f"v_{base}".rstrip("_")[:NAME_CHARACTERS]
        )
        rivals = (f"{base}_{number}" if number > 1 else base for number in range(1, len(columns) + 2))
        name = next(rival for rival in rivals if rival.lower() not in names)
        names[name.lower()] = name
    return list(names.values())


def _column(variable: Variable, cells: Sequence[Any]) -> "pd.Series[Any]":
    if variable.type == "category":
        return pd.Series(list(map(variable.numbers.get, cells)), dtype=float)
    if variable.type == "time":
        seconds = {cell: _spss_seconds(cell) for cell in set(cells) if cell}
        return pd.Series(list(map(seconds.get, cells)), dtype=float)
    if variable.type == "text":
        return pd.Series(["" if cell is None else str(cell) for cell in cells], dtype=object)
    return pd.Series(cells, dtype=float)


def _spss_seconds(time: str) -> float:
    return (datetime.fromisoformat(time) - EPOCH).total_seconds()


def _label(name: str, variable: Variable) -> str:
    changed = name != variable.name or variable.label.startswith("[")
    return _cut(ORIGINAL_NAME.format(variable.name) * changed + variable.label, LABEL_BYTES)


def _value_labels(variable: Variable, present: set[str]) -> dict[Any, str]:
    """Texts get one only if they are `present`, since a longer one would not fit the variable's width.

    Numbers get none: a mean of 1 is not the answer "yes".
    """
    if variable.type == "category":
        return {number: _cut(value, VALUE_LABEL_BYTES) for value, number in variable.numbers.items()}
    return {value: _cut(label, VALUE_LABEL_BYTES) for value, label in variable.values.items() if value in present}


def _level(variable: Variable) -> str:
    return "ordinal" if variable.ordered else "nominal" if variable.type in ("text", "category") else "scale"


def _format(variable: Variable) -> str:
    if variable.type == "category":
        return "F8.0" if all(number == int(number) for number in variable.numbers.values()) else "F8.2"
    return FORMATS.get(variable.type, "")


def _cut(text: str, most_bytes: int) -> str:
    return " ".join(text.split()).encode()[:most_bytes].decode(errors="ignore")
