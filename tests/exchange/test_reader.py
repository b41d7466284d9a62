import csv
import io
from datetime import UTC, datetime

import pytest

from studies.errors import InputError, UserError
from studies.tables import limits, read_sheets, read_table, zips
from studies.tables.dates import Dates
from tests.exchange.helpers import as_bytes, unzipped, workbook, zipped

ROWS = [["image", "coder", "note"], ["007", "Zoë", 'a, b; "c"'], ["None", "kim", "two\nlines"]]
CLEAN = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def text(rows=ROWS, **options):
    output = io.StringIO()
    csv.writer(output, **options).writerows(rows)
    return output.getvalue()


def cells(content, **options):
    return [row.cells for row in read_table(content, name="t", **{"required": ["image"]} | options)]


SAVED = {
    "semicolons": text(delimiter=";").encode(),
    "tabs in UTF-16": text(delimiter="\t").encode("utf-16"),
    "UTF-16 with no mark": text().encode("utf-16-le"),
    "BOM": text().encode("utf-8-sig"),
    "Windows-1252": text().encode("cp1252"),
    "decomposed accents": text().replace("ë", "e\u0308").encode(),
    "titles": text([["Image"], ["Exported", "2025"], [], *ROWS]).encode(),
    "separator line": ("sep=;\n" + text(delimiter=";")).encode(),
    "blank rows and columns": text([["", a, "", b, c, ""] for a, b, c in [ROWS[0], [""] * 3, *ROWS[1:]]]).encode(),
    "case and spacing": text([[" IMAGE", "Coder\u00a0", "note "], *ROWS[1:]]).encode(),
    "two files joined": text([*ROWS[:2], ROWS[0], ROWS[2]]).encode(),
    "row numbers": text([[number or "", *row] for number, row in enumerate(ROWS)]).encode(),
    "code fence": f"```csv\n{text()}```\n".encode(),
    "xlsx": as_bytes(workbook(Notes=[["Read me"]], Data=[["A title"], [], *([None, *row] for row in ROWS)])),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(how):
    assert cells(SAVED[how]) == CLEAN
    assert [row.cells for row in read_sheets(SAVED[how])[-1]] == CLEAN


def test_a_guessed_encoding_is_pointed_out():
    assert "Windows-1252" in read_table(SAVED["Windows-1252"]).warnings[0]


def test_typed_and_merged_cells_read_as_they_are_shown():
    book = workbook(S=[["image", "model", "n"], [7, "A", 1.0], [8, None, True], [9, None, datetime(2025, 2, 1)]])
    book["S"].merge_cells("B2:B3")
    book["S"]["A2"].number_format = "000"
    assert [list(row.values()) for row in cells(as_bytes(book))] == [
        ["007", "A", "1"],
        ["8", "A", "True"],
        ["9", "", "2025-02-01"],
    ]


def test_whole_numbers_lose_a_spreadsheets_decimals_only_where_asked():
    content = b'image,seed\n1.0,12.0\n2,"1,234,567"\n3,1.500'
    assert [list(row.values()) for row in cells(content, whole=["seed"])] == [
        ["1.0", "12"],
        ["2", "1234567"],
        ["3", "1.500"],
    ]


def test_labels_that_differ_only_in_case_or_spacing_take_their_commonest_spelling():
    table = read_table(b"image,model\na,sd  xl\nb,SD XL\nA,SD XL", name="t", required=["image"], labels=["model"])
    assert [list(row.cells.values()) for row in table] == [["a", "SD XL"], ["b", "SD XL"], ["A", "SD XL"]]
    assert table.warnings == ["In t, the model “sd  xl” is read as “SD XL”."]


@pytest.mark.parametrize("odd", ["SD XL.", "SD\u00a0XL", "\uff33\uff24 XL"])
def test_of_equally_common_spellings_the_plainest_is_taken(odd):
    content = f"image,model\na,{odd}\nb,SD XL".encode()
    assert [row["model"] for row in cells(content, labels=["model"])] == ["SD XL", "SD XL"]


def test_repeated_headings_take_the_name_of_their_group():
    (table,) = read_sheets(b",Kim,,Lee,\nimage,puzzle,blue,puzzle,blue\na,1,0,1,1")
    assert table.columns == ["image", "kim_puzzle", "kim_blue", "lee_puzzle", "lee_blue"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"image,Image\na,b", "row 1: the column “Image” appears twice"),
        (b'image,note\na,"open\nb,c', "row 2: its quotation marks"),
        (b"image,note\na,b,c", "row 2: “c” is in a column with no heading"),
        (b"image,seed\na,#REF!", "row 2: the seed is the spreadsheet error #REF!"),
        (b"image,seed\na,1\nTotal,1", "row 3: “Total” looks like a row of totals"),
        (b"\xd0\xcf\x11\xe0" + bytes(20), "workbook is damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a CSV or xlsx file"),
        (b"PAR1 broken PAR1", "Parquet file is damaged"),
        (b"$FL2 broken", "SPSS file is damaged"),
        (SAVED["xlsx"][:900], "damaged"),
        (zipped({"xl/workbook.xml": "<"}), "workbook is damaged"),
        (as_bytes(workbook(A=ROWS, B=ROWS)), "the sheets “A” and “B” could each be the table"),
        (as_bytes(workbook(A=[["image"], ["=1+1"]])), "cell A2: its formula has no stored result"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_ambiguous_or_broken_is_named(content, message):
    with pytest.raises(InputError, match=message):
        cells(content)


@pytest.mark.parametrize(
    "written", ["2025-11-23", "23/11/2025", "11/23/2025", "23.11.25", "23 Nov 2025", "November 23, 2025", "2025/11/23"]
)
def test_usual_date_spellings(written):
    assert Dates(lambda: [written]).read(written) == datetime(2025, 11, 23, tzinfo=UTC)


def test_day_or_month_first_comes_from_the_column_or_the_user_and_is_never_guessed():
    assert Dates(lambda: ["23/02/2024"]).read("01/02/2024").month == 2
    assert Dates(list, "month-first").read("01/02/2024").month == 1
    with pytest.raises(UserError, match="the day could come first or second"):
        Dates(list).read("01/02/2024")
    with pytest.raises(UserError, match="is not a date"):
        Dates(list).read("November")
    for day_number in ["45987", "45987.5"]:
        with pytest.raises(UserError, match="a spreadsheet’s count of days"):
            Dates(list).read(day_number)


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("TABLE_BYTES", b"image\na", "a table can be at most"),
        ("ROWS", b"image\na\nb\nc\n", "at most 2 rows"),
        ("ROWS", as_bytes(workbook(A=ROWS)), "at most 2 rows"),
        ("COLUMNS", b"image,a,b\n", "at most 2 columns"),
        ("ZIP_ENTRIES", SAVED["xlsx"], "at most 2 files"),
        ("WORKBOOK_UNPACKED_BYTES", SAVED["xlsx"], "unpacked, it is larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, content, message):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=message):
        cells(content)


@pytest.mark.parametrize("name", ["../a.png", "/a.png", "a/../../b.png", "..\\a.png", "C:\\a.png"])
def test_a_zip_with_a_name_that_leaves_its_folder_is_refused(name):
    with pytest.raises(InputError, match="points outside its folder"):
        zips.open_zip(zipped({name: ""}), "z")


def test_xml_entities_are_not_expanded(saved):
    declaration = b'<!DOCTYPE a [<!ENTITY e "expanded">]>'
    with pytest.raises(InputError, match="declares entities"):
        zips.read_xml(declaration + b"<a>&e;</a>", "x")
    parts = unzipped(saved("t.xlsx", as_bytes(workbook(A=[["image"], ["marker"]]))))
    holder = next(name for name, content in parts.items() if b"marker" in content)
    parts[holder] = declaration + parts[holder].replace(b"marker", b"&e;")
    with pytest.raises(InputError, match="damaged"):
        cells(zipped(parts))
