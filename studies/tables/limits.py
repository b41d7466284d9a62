"""The stated limits on what comes in. Those on pictures are in `generation.files`.

Most of them keep a small file from standing for an enormous one, so that the work stays in step with the file's size.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from studies.errors import InputError
from studies.tables.table import Record

MB = 1024**2
GB = 1024**3
TABLE_BYTES = GB
ROWS = 20_000_000
COLUMNS = 2_000
CODES = 2_000
CELL_CHARACTERS = 1_000_000
ROW_BYTES = 4 * MB
EMPTY_ROWS = 1_100_000  # a spreadsheet can save a whole sheet's 1,048,576
EMPTY_CELLS, EMPTY_CELLS_PER_VALUE = 300_000, 200  # that an xlsx sheet spells out above its last value
HELD_CELLS = 20_000_000  # of an .ods or .xls workbook, which is held in memory
REPEATED_ROWS = 100_000
PARQUET_COLUMN_BYTES = 128 * MB  # in one row group
DOCUMENT_BYTES = GB  # JSON and XML, which are held in memory
DOCUMENT_PARTS, BYTES_PER_PART = 500_000, 16  # tags or brackets
CODEBOOK_XML_BYTES = 16 * MB
WORKBOOK_UNPACKED_BYTES = 8 * GB
WORKBOOK_PART_BYTES = 32 * MB  # what is neither cells nor their text, such as styles
ZIP_ENTRIES = 500_000
ZIP_UNPACKED_BYTES = 500 * GB
# How many times its packed size something may be, once it is larger than SMALL_BYTES.
TABLE_PACKING, SHARED_TEXT_PACKING, DOCUMENT_PACKING = 300, 100, 50
SMALL_BYTES = 4 * MB


def load(source: Path | bytes, name: str, *, most: int = 0) -> bytes:
    """`most` is a lower limit than a table's."""
    try:
        if most and _size(source) > most:
            raise InputError([f"{name}: it is larger than the limit of {most // MB} MB."])
        if _size(source) > TABLE_BYTES:
            raise InputError([f"{name}: a table can be at most {TABLE_BYTES // GB} GB. Split it into several."])
        return source.read_bytes() if isinstance(source, Path) else source
    except OSError as error:
        raise InputError([f"{source!s}: cannot be read ({error.strerror})."]) from error


def _size(source: Path | bytes) -> int:
    return source.stat().st_size if isinstance(source, Path) else len(source)


def check_size(name: str, rows: int = 0, columns: int = 0) -> None:
    if rows > ROWS:
        raise InputError([f"{name}: a table can have at most {ROWS:,} rows. Split it into several."])
    if columns > COLUMNS:
        raise InputError([f"{name}: a table can have at most {COLUMNS:,} columns."])


def check_codes(name: str, codes: int) -> None:
    if codes > CODES:
        raise InputError([f"{name}: a codebook can have at most {CODES:,} codes. Leave out those you will not use."])


def check_packing(name: str, unpacked: int, packed: int, most: int = TABLE_PACKING) -> None:
    if unpacked > max(SMALL_BYTES, most * packed):
        cause = f"it unpacks to more than the limit of {most} times its size."
        raise InputError([f"{name}: {cause} Look for an enormous cell or text, or for endless repeats."])


def check_parts(name: str, parts: int, size: int) -> None:
    """Each tag or bracket of a document takes far more memory than its few bytes."""
    if parts > max(DOCUMENT_PARTS, size // BYTES_PER_PART):
        raise InputError([f"{name}: it has more than the limit of {DOCUMENT_PARTS:,} parts, and next to no text."])


def cell_too_long(place: str) -> InputError:
    return InputError([f"{place}: a cell has more than the limit of {CELL_CHARACTERS:,} characters."])


def row_too_long(place: str) -> InputError:
    cause = f"a row is larger than the limit of {ROW_BYTES // MB} MB."
    return InputError([f"{place}: {cause} A cell can have at most {CELL_CHARACTERS:,} characters."])


def too_many_empty_rows(name: str) -> InputError:
    return InputError([f"{name}: a table can have at most {EMPTY_ROWS:,} more empty rows than filled ones."])


def checked(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """Those of a sheet's rows that hold anything, for as long as they keep within the limits."""
    empty = 0
    for number, cells in records:
        if any(cells):
            check_size(name, rows=number, columns=len(cells))
            if max(map(len, cells)) > CELL_CHARACTERS:
                raise cell_too_long(f"{name}, row {number}")
            empty -= 1
            yield number, cells
        elif (empty := empty + 1) > EMPTY_ROWS:
            raise too_many_empty_rows(name)
