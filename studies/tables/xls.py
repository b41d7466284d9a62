"""Cuts the visible sheets of an Excel 97-2003 workbook into cells."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import compress, count
from typing import Any

import olefile
import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from studies.errors import InputError
from studies.tables import limits, spreadsheets
from studies.tables.cells import ErrorCell, as_text
from studies.tables.table import Grid, Record

_DAMAGE = (xlrd.XLRDError, struct.error, AssertionError, AttributeError, LookupError, OSError, TypeError, ValueError)


def xls_grids(content: bytes, name: str) -> tuple[list[Grid], list[str]]:
    with _readable(name):
        book = _Workbook(content, name)
    grids = [Grid(sheet, partial(book.records, sheet)) for sheet, hidden in book.sheets.items() if not hidden]
    return grids, [spreadsheets.hidden_sheet(name, sheet) for sheet, hidden in book.sheets.items() if hidden]


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, ArithmeticError, RecursionError) as error:
        raise (spreadsheets.has_a_password if "encrypted" in str(error) else spreadsheets.damaged)(name) from error


def _workbook_stream(content: bytes, name: str) -> bytes:
    """By olefile, since xlrd's own reader of the container never ends if a damaged one leads in a circle."""
    with olefile.OleFileIO(io.BytesIO(content)) as container:
        if container.exists("EncryptedPackage"):  # an xlsx workbook, locked
            raise spreadsheets.has_a_password(name)
        for stream in filter(container.exists, ("Workbook", "Book")):
            if container.get_size(stream) > len(content):
                raise spreadsheets.damaged(name)
            return container.openstream(stream).read()
    raise InputError([f"{name}: this is an Office file, but not a workbook."])


class _Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        self._book = xlrd.open_workbook_xls(
            file_contents=_workbook_stream(content, name),
            logfile=io.StringIO(),
            formatting_info=True,  # for merged cells and number formats
            on_demand=True,
            ragged_rows=True,
        )
        # xlrd's public way to this would load each sheet.
        self.sheets = dict(zip(self._book.sheet_names(), self._book._sheet_visibility, strict=True))
        self._cells = 0
        self._loaded = cache(self._load)

    def records(self, title: str) -> Iterator[Record]:
        place = spreadsheets.sheet_name(self._name, title)
        with _readable(place):
            records, spans = self._loaded(title)
        return spreadsheets.with_merged_cells(records, spans)

    def _load(self, title: str) -> tuple[list[Record], spreadsheets.Spans]:
        sheet = self._book.sheet_by_name(title)
        self._book.unload_sheet(title)
        self._cells += sum(map(sheet.row_len, range(sheet.nrows)))
        if self._cells > limits.HELD_CELLS:
            raise spreadsheets.too_many_cells(self._name)
        records = []
        for row in range(sheet.nrows):
            kinds = sheet.row_types(row)
            texts = {at: text for at in compress(count(), kinds) if (text := self._text(sheet, row, at, kinds[at]))}
            if texts:
                cells = [""] * (max(texts) + 1)
                for column, text in texts.items():
                    cells[column] = text
                records.append((row + 1, cells))
        spans = defaultdict(list)
        for first_row, last_row, column, _ in sheet.merged_cells:  # from 0, and up to but not including the last
            if last_row > first_row + 1:
                spans[first_row + 1].append((column, last_row))
        return records, spans

    def _text(self, sheet: Any, row: int, column: int, kind: int) -> str:
        value = sheet.cell_value(row, column)
        if kind == xlrd.XL_CELL_ERROR:
            return ErrorCell(xlrd.error_text_from_code.get(value, "#N/A"))
        if kind == xlrd.XL_CELL_BOOLEAN:
            return str(bool(value))
        if kind not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return as_text(value)
        style = self._book.xf_list[sheet.cell_xf_index(row, column)]
        number_format = getattr(self._book.format_map.get(style.format_key), "format_str", None) or ""
        if kind == xlrd.XL_CELL_NUMBER:
            return spreadsheets.number_text(value, number_format)
        epoch = MAC_EPOCH if self._book.datemode else WINDOWS_EPOCH
        try:
            return as_text(from_excel(value, epoch, timedelta=is_timedelta_format(number_format)))
        except (OverflowError, ValueError):
            return ErrorCell("#VALUE!")
