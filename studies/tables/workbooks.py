"""Cuts the visible sheets of an xlsx workbook into cells.

openpyxl's parsers are called one by one. Its `load_workbook` would parse every sheet, wanted or not, before any limit
could be checked, and would spell out each empty row and cell.
"""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles import numbers
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS

from studies.errors import InputError
from studies.tables import limits, spreadsheets, zips
from studies.tables.cells import ErrorCell, as_text
from studies.tables.table import Grid, Record
from studies.tables.xlsx_survey import Survey, check_shared_strings, survey_sheet

_STYLES = "xl/styles.xml"

# It warns of styles and extensions that it would drop on saving, and nothing is saved here.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def workbook_grids(content: bytes, name: str) -> tuple[list[Grid], list[str]]:
    archive = zips.open_zip(content, name, unpacked_bytes=limits.WORKBOOK_UNPACKED_BYTES)
    if not any(entry.startswith("xl/") and entry.endswith(".xml") for entry in archive.namelist()):
        raise InputError([f"{name}: this is not a CSV or xlsx file. In your spreadsheet program, save it as one."])
    grids, hidden = [], []
    with _readable(name):
        book = _Workbook(content, name)
        for sheet, link in book.parser.find_sheets():
            if link.target not in book.valid_files or "chartsheet" in link.Type:
                continue
            if sheet.state != "visible":
                hidden.append(spreadsheets.hidden_sheet(name, sheet.name))
                continue
            place = spreadsheets.sheet_name(name, sheet.name)
            survey = cache(partial(survey_sheet, archive, link.target, place))
            grids.append(Grid(sheet.name, partial(book.records, link.target, survey, place)))
    return grids, hidden


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (*zips.DAMAGE, OSError, LookupError, ValueError, TypeError, SyntaxError, RecursionError) as error:
        raise spreadsheets.damaged(name) from error


class _Parts(zipfile.ZipFile):
    """Keeps what openpyxl reads whole within the limits."""

    place = ""

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        part = zips.read_document(self, name, self.place, limits.WORKBOOK_PART_BYTES, limits.TABLE_PACKING)
        limits.check_parts(self.place, part.count(b"<"), size=0)
        return part


class _Workbook(ExcelReader):
    def __init__(self, content: bytes, name: str) -> None:
        super().__init__(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        self.archive = parts = _Parts(io.BytesIO(content))
        parts.place = name
        self.read_manifest()
        if strings := self.package.find(SHARED_STRINGS):
            check_shared_strings(parts, strings.PartName[1:], name)
        self.read_strings()
        self.read_workbook()
        self._formats = _number_formats(parts.read(_STYLES), name) if _STYLES in self.valid_files else {}

    def records(self, entry: str, surveyed: Callable[[], Survey], place: str) -> Iterator[Record]:
        with _readable(place):
            survey = surveyed()
            rows = limits.checked(place, self._rows(entry, survey, place))
            yield from spreadsheets.with_merged_cells(rows, survey.spans)
        if survey.never_calculated:
            raise spreadsheets.never_calculated(f"{place}, cell {survey.never_calculated}")

    def _rows(self, entry: str, survey: Survey, place: str) -> Iterator[Record]:
        width = 0  # of the values so far: the formatted empty cells beyond them are dropped
        with self.archive.open(entry) as xml:
            parser = WorkSheetParser(
                xml,
                self.shared_strings,
                data_only=True,
                epoch=self.wb.epoch,
                date_formats=self._styles(numbers.is_date_format),
                timedelta_formats=self._styles(numbers.is_timedelta_format),
            )
            for number, cells in islice(parser.parse(), survey.rows):
                parser.row_dimensions.clear()  # it would keep each row's height
                texts = {cell["column"]: text for cell in cells if (text := self._text(cell))}
                if texts:
                    width = max(width, *texts)
                    limits.check_size(place, rows=number, columns=width)
                    last = min(width, max(cell["column"] for cell in cells))
                    yield number, [texts.get(column, "") for column in range(1, last + 1)]

    def _styles(self, fits: Callable[[str], bool]) -> set[int]:
        fitting = set(filter(fits, set(self._formats.values())))
        return {style for style, number_format in self._formats.items() if number_format in fitting}

    def _text(self, cell: dict[str, Any]) -> str:
        value = cell["value"]
        if isinstance(value, str):
            return ErrorCell(value) if cell["data_type"] == "e" else as_text(unescape(value))
        if isinstance(value, int):
            return spreadsheets.number_text(value, self._formats.get(cell["style_id"], ""))
        return as_text(value)


def _number_formats(styles: bytes, name: str) -> dict[int, str]:
    """By a cell's style. Nothing else about a style bears on a value."""
    root = zips.read_xml(styles, name)
    own = {int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in root.iterfind("numFmts/numFmt")}
    codes = numbers.BUILTIN_FORMATS | own
    return {
        style: codes.get(int(each.get("numFmtId", 0)), "") for style, each in enumerate(root.iterfind("cellXfs/xf"))
    }
