"""A quick pass over the XML of an xlsx sheet, for the limits and for what openpyxl's streaming parser cannot tell."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from openpyxl.utils.cell import range_boundaries

from studies.errors import InputError
from studies.tables import limits

# openpyxl passes over both of these, and either would then read as empty cells.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_NEVER_CALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]{0,500}</f>(?:<v ?/>|<v></v>)?</c>')
_ROOT = re.compile(rb"<(\w+:)?(?:worksheet|sst)\b")


@dataclass
class Survey:
    rows: int | None = None  # how many are worth parsing, since formatted empty rows can follow to the sheet's end
    spans: dict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    never_calculated: str = ""  # the first such cell


def survey_sheet(archive: zipfile.ZipFile, entry: str, place: str) -> Survey:
    survey = Survey()
    prefix = _prefix(archive, entry)
    row, cell = b"<%brow" % prefix, b"<%bc" % prefix
    value_ends = (b"</%bv>" % prefix, b"</%bis>" % prefix)
    rows = values = tags = 0
    for piece in _pieces(archive, entry, place, row, b"</%bsheetData>" % prefix):
        if formula := b"<f>" in piece and _NEVER_CALCULATED.search(piece):
            survey.rows = rows + piece.count(row, 0, formula.start()) - 1
            survey.never_calculated = formula[1].decode()
            break
        if (last_value := max(map(piece.rfind, value_ends))) >= 0:
            survey.rows = rows + piece.count(row, 0, last_value)
            values += sum(map(piece.count, value_ends))
            _check_empty_cells(place, tags + piece.count(cell, 0, last_value) + survey.rows, values)
        rows += piece.count(row)
        tags += piece.count(cell)
        for cells in _MERGED.findall(piece):
            column, first_row, _, last_row = (bound or 0 for bound in range_boundaries(cells.decode()))
            if last_row > first_row:
                survey.spans[first_row].append((column - 1, last_row))
    if rows and survey.rows is None:
        survey.rows = 0
    return survey


def check_shared_strings(archive: zipfile.ZipFile, entry: str, name: str) -> None:
    """openpyxl holds them all in memory."""
    prefix = _prefix(archive, entry)
    start, tags, size = b"<%bsi" % prefix, 0, 0
    for piece in _pieces(archive, entry, name, start):
        tags, size = tags + piece.count(start), size + len(piece)
        limits.check_parts(name, tags, size)
    info = archive.getinfo(entry)
    limits.check_packing(name, info.file_size, info.compress_size, limits.SHARED_TEXT_PACKING)


def _check_empty_cells(place: str, cells: int, values: int) -> None:
    if cells > limits.EMPTY_CELLS + limits.EMPTY_CELLS_PER_VALUE * values:
        cause = f"above its last value are more than the limit of {limits.EMPTY_CELLS:,} formatted empty cells."
        raise InputError([f"{place}: {cause} Delete the empty rows and columns, or save the sheet as CSV."])


def _prefix(archive: zipfile.ZipFile, entry: str) -> bytes:
    """Some programs write <x:row> for <row>."""
    with archive.open(entry) as xml:
        root = _ROOT.search(xml.read(4096))
    return (root and root[1]) or b""


def _pieces(archive: zipfile.ZipFile, entry: str, place: str, start: bytes, end: bytes = b"") -> Iterator[bytes]:
    """The XML, cut before a `start` tag. After the `end` tag, it is cut before any tag."""
    packed, size, rest = archive.getinfo(entry).compress_size, 0, b""
    with archive.open(entry) as xml:
        while more := xml.read(limits.MB):
            size, text = size + len(more), rest + more
            if end and end in text:
                start = b"<"
            cut = max(text.rfind(start), 0)
            rest = text[cut:]
            if len(rest) > limits.ROW_BYTES:
                raise limits.row_too_long(place)
            # By the stated size, but only now, so that an enormous cell is named as the cause.
            if size > 2 * limits.ROW_BYTES:
                limits.check_packing(place, archive.getinfo(entry).file_size, packed)
            yield text[:cut]
    yield rest
