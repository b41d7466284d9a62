"""Cuts CSV and TSV files into cells."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial

from studies.errors import InputError
from studies.tables import limits
from studies.tables.cells import ErrorCell, tidy
from studies.tables.encodings import USUAL_IN_TABLES, decode
from studies.tables.formulas import ERRORS, restore
from studies.tables.table import Grid, Record

DELIMITERS = ",;\t"
GUESSED_ENCODING = USUAL_IN_TABLES
# Some programs save a web page or XML under the name of an .xls workbook.
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.I)

csv.field_size_limit(limits.CELL_CHARACTERS)


def text_grids(content: bytes, name: str, encoding: str = "") -> tuple[list[Grid], list[str]]:
    """A grid for each delimiter, and warnings."""
    limits.check_size(name, rows=max(content.count(b"\n"), content.count(b"\r")) - 1)
    text, warnings = decode(content, name, encoding)
    if _MARKUP.match(text):
        cause = "this is a web page or XML, not a table. Open it in your spreadsheet program, and save it as xlsx."
        raise InputError([f"{name}: {cause}"])
    # As bytes, since Python keeps up to four for each character of a text.
    content = text.encode(errors="replace")
    return [Grid("", partial(_records, name, content, delimiter)) for delimiter in DELIMITERS], warnings


def _records(name: str, content: bytes, delimiter: str) -> Iterator[Record]:
    # Strict, because an unclosed quote would otherwise swallow the rest of the file without a word.
    reader = csv.reader(_lines(name, content), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    empty = 0  # less the filled ones, since some programs on Windows write an empty row after each
    try:
        for number, record in enumerate(reader, 1):
            line = "".join(record)
            if not line:
                if (empty := empty + 1) > limits.EMPTY_ROWS:
                    raise limits.too_many_empty_rows(name)
            elif not line.startswith("```"):  # the fence around a table that was copied from a chat
                empty -= 1
                if not any(record[limits.COLUMNS :]):
                    del record[limits.COLUMNS :]
                plain = line.isascii() and "'" not in line and "#" not in line and "\0" not in line
                yield number, list(map(str.strip if plain else _cell, record))
    except csv.Error as error:
        cause = f"its quotation marks do not match ({error})."
        if "field limit" in str(error):
            cause = f"a cell has more than {limits.CELL_CHARACTERS:,} characters. Check the quotation marks."
        raise InputError([f"{name}, row {number + 1}: {cause}"]) from error


def _lines(name: str, content: bytes) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    while line := text.readline(limits.ROW_BYTES):
        if len(line) == limits.ROW_BYTES:
            raise limits.row_too_long(name)
        yield line


def _cell(text: str) -> str:
    text = tidy(text)
    return ErrorCell(text) if text in ERRORS else restore(text)
