"""Cuts CSV and TSV files into cells."""

import codecs
import csv
import io
from collections.abc import Iterator
from functools import partial

from studies.errors import InputError
from studies.tables import limits
from studies.tables.cells import ErrorCell, tidy
from studies.tables.formulas import ERRORS, restore
from studies.tables.table import Grid, Record

DELIMITERS = ",;\t"
GUESSED_ENCODING = "cp1252"

csv.field_size_limit(limits.CELL_CHARACTERS)


def text_grids(content: bytes, name: str, encoding: str = "") -> tuple[list[Grid], list[str]]:
    """A grid for each delimiter, and warnings."""
    encoding = encoding or _encoding(content, name)
    limits.check_size(name, rows=content.count(b"\n") - 1)
    guessed = f"{name} is not UTF-8, so it was read as Windows-1252. Check that accented letters look right."
    grids = [Grid("", partial(_records, name, content, encoding, delimiter)) for delimiter in DELIMITERS]
    return grids, [guessed] if encoding == GUESSED_ENCODING else []


def _encoding(content: bytes, name: str) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        candidates = ["utf-16"]
    elif b"\0" in content[:4]:  # UTF-16 with no mark, as some databases write it
        candidates = ["utf-16-be" if content[0] == 0 else "utf-16-le"]
    else:
        candidates = ["utf-8-sig"] if content.startswith(codecs.BOM_UTF8) else ["utf-8", GUESSED_ENCODING]
    for encoding in candidates:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if encoding != GUESSED_ENCODING or "\0" not in text:
            return encoding
    raise InputError([f"{name}: this is not a CSV or xlsx file. In your spreadsheet program, save it as “CSV UTF-8”."])


def _records(name: str, content: bytes, encoding: str, delimiter: str) -> Iterator[Record]:
    text = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    number = 0
    try:
        # Strict, because an unclosed quote would otherwise swallow the rest of the file without a word.
        for number, record in enumerate(csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True), 1):
            line = "".join(record)
            plain = line.isascii() and "'" not in line and "#" not in line and "\0" not in line
            if not line.startswith("```"):  # the fence around a table that was copied from a chat
                yield number, list(map(str.strip if plain else _cell, record))
    except csv.Error as error:
        cause = f"its quotation marks do not match ({error})."
        if "field limit" in str(error):
            cause = f"a cell has more than {limits.CELL_CHARACTERS:,} characters. Check the quotation marks."
        raise InputError([f"{name}, row {number + 1}: {cause}"]) from error


def _cell(text: str) -> str:
    text = tidy(text)
    return ErrorCell(text) if text in ERRORS else restore(text)
