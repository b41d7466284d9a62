"""Small files that stand for enormous ones. benchmarks/oversized_inputs.py measures them at full size."""

import pytest
from django.core.management import CommandError

from coding.codebooks.files import read_codebook, table_codes
from studies.errors import InputError
from studies.tables import limits, read_table
from tests.exchange.helpers import as_bytes, workbook, zipped
from tests.exchange.spreadsheet_files import ods, ods_cell, ods_row, xlsx_of, xlsx_row
from tests.factories import run

HEADINGS = xlsx_row(1, "image", "note")
LAST_COLUMN = '<c r="XFD{}" s="0"/>'


def nested_codes(count):
    opened = "".join(f'<Code guid="{number}" name="Code {number}">' for number in range(count))
    return f"<CodeBook><Codes>{opened}{'</Code>' * count}</Codes></CodeBook>"


def with_shared_text(text):
    book = workbook(Sheet=[["image"], ["marker"]])
    book["Sheet"]["A2"]._value = text  # openpyxl would cut it to Excel's limit
    return as_bytes(book)


TABLES = {
    "xlsx, a long cell": (lambda: xlsx_of(HEADINGS, xlsx_row(2, "a" * 1_000_001)), "row 2: a cell has more than"),
    "xlsx, an enormous cell": (lambda: xlsx_of(HEADINGS, xlsx_row(2, "a" * 6_000_000)), "the limit of 4 MB"),
    "xlsx, an enormous shared text": (lambda: with_shared_text("a" * 6_000_000), "the limit of 4 MB"),
    "xlsx, a far row": (lambda: xlsx_of(HEADINGS, xlsx_row(20_000_002, "a")), "at most 20,000,000 rows"),
    "xlsx, a far value": (
        lambda: xlsx_of(HEADINGS, xlsx_row(2, "a", more='<c r="XFD2"><v>1</v></c>')),
        "at most 2,000 columns",
    ),
    "xlsx, endless empty cells": (
        lambda: xlsx_of(HEADINGS, f"<row>{'<c/>' * 1000}</row>" * 400, xlsx_row(402, "a")),
        "300,000 formatted empty cells",
    ),
    "ods, an enormous cell": (lambda: ods(S=[["image"], ["a" * 1_000_001]]), "cell A2: a cell has more than"),
    "ods, repeated rows": (lambda: ods(S=[["image"], ods_row(ods_cell("a"), repeats=10**6)]), "only repeat the row"),
    "ods, repeated cells": (
        lambda: ods(S=[["image"], ods_row(ods_cell("a", 'table:number-columns-repeated="1000000000"'))]),
        "at most 2,000 columns",
    ),
    "csv, rows that end in CR": (lambda: b"image\r" + b"\r" * 20_000_001, "at most 20,000,000 rows"),
    "csv, a long cell": (lambda: b"image\n" + b"a" * 1_000_001, "row 2: a cell has more than 1,000,000 characters"),
    "csv, an enormous row": (lambda: b"image\n" + b"," * 5_000_000, "the limit of 4 MB"),
}
DOCUMENTS = {
    "endless.qdpx": (lambda: zipped({"project.qde": f"<Project>{'<a/>' * 2_000_000}</Project>"}), "50 times its size"),
    "nested.qdpx": (lambda: zipped({"project.qde": f"<Project>{nested_codes(5000)}</Project>"}), "2,000 codes"),
    "nested.qdc": (lambda: nested_codes(5000), "at most 2,000 codes"),
    "endless.qdc": (lambda: f"<CodeBook>{'<a/>' * 600_000}</CodeBook>", "500,000 parts"),
    "nested.json": (lambda: "[" * 100_000 + "]" * 100_000, "nested hundreds of levels deep"),
}


@pytest.mark.parametrize("kind", TABLES)
def test_an_oversized_table_is_refused_with_its_limit(kind):
    make, message = TABLES[kind]
    with pytest.raises(InputError, match=message):
        list(read_table(make(), name="t", required=["image"]))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_an_oversized_document_is_refused_with_its_limit(study, saved, name):
    make, message = DOCUMENTS[name]
    with pytest.raises(CommandError, match=message):
        run("import_sheet", "audit", saved(name, make()))


def test_endless_empty_rows_are_refused_but_not_one_after_each_row(monkeypatch):
    monkeypatch.setattr(limits, "EMPTY_ROWS", 100)
    with pytest.raises(InputError, match="at most 100 more empty rows"):
        list(read_table(b"image\na\n" + b"\n" * 103))
    assert len(list(read_table(b"image\r\r\n" + b"a\r\r\n" * 500))) == 500


def test_formatted_empty_cells_in_the_last_column_are_not_spelled_out():
    rows = [xlsx_row(number, "a", "b", more=LAST_COLUMN.format(number)) for number in range(2, 5)]
    empty = [xlsx_row(number, more=LAST_COLUMN.format(number)) for number in range(5, 5000)]
    assert [row.cells for row in read_table(xlsx_of(HEADINGS, *rows, *empty))] == [{"image": "a", "note": "b"}] * 3


def test_a_far_row_within_the_limit_keeps_its_number():
    assert [row.number for row in read_table(xlsx_of(HEADINGS, xlsx_row(20_000_000, "a")))] == [20_000_000]


def test_codes_nested_deeper_than_python_recurses_are_read():
    assert len(list(read_codebook(nested_codes(1500).encode(), "codes.qdc"))) == 1500


def test_a_table_of_codes_has_the_same_limit(monkeypatch):
    monkeypatch.setattr(limits, "CODES", 2)
    with pytest.raises(InputError, match="at most 2 codes"):
        table_codes(read_codebook(b"code\na\nb\nc"))
