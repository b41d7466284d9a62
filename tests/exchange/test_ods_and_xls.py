import random
from contextlib import suppress
from datetime import datetime

import pytest
import xlwt

from studies.errors import InputError
from studies.models import Study
from studies.tables import read_sheets, read_table
from tests.exchange.helpers import answers_in, as_bytes, zipped
from tests.exchange.spreadsheet_files import ods, ods_cell, ods_row, xls, xls_workbook
from tests.factories import picture, run

BOTH = pytest.mark.parametrize("make", [ods, xls])
TYPED = [
    ["A title"],
    [],
    ["image", "note", "n"],
    ["007", "Zoë <&> 自閉症", 12.0],
    ["None", "two\nlines", 0.5],
    [8, True, datetime(2025, 2, 1, 14, 30)],
]


def values(content):
    return [list(row.cells.values()) for row in read_table(content, name="t", required=["image"])]


@BOTH
def test_typed_cells_read_as_they_do_in_xlsx(make):
    assert values(make(Data=TYPED)) == [
        ["007", "Zoë <&> 自閉症", "12"],
        ["None", "two\nlines", "0.5"],
        ["8", "True", "2025-02-01T14:30:00"],
    ]
    assert [row.number for row in read_table(make(Data=TYPED))] == [4, 5, 6]


@BOTH
def test_each_visible_sheet_is_read_and_a_hidden_one_is_pointed_out(make):
    rows = [["image", "puzzle"], ["a.png", 1]]
    tables = read_sheets(make(Kim=rows, Old=rows, Lee=rows, hidden=["Old"]), name="t")
    assert [table.sheet for table in tables] == ["Kim", "Lee"]
    assert tables[0].warnings == ["The hidden sheet “Old” of t is not read."]


@BOTH
@pytest.mark.django_db
def test_every_command_that_takes_a_table_takes_one(make, saved):
    def table(name, *rows):
        return saved(f"{name}.{make.__name__}", make(Sheet=rows))

    run("create_study", "own", "--codebook", table("codes", ["code"], ["puzzle"]))
    run("import_prompts", "own", table("prompts", ["prompt", "condition", "pair"], ["A person", "control", 1]))
    manifest = table("manifest", ["file", "prompt", "seed"], ["a.png", "A person", 1234567])
    run("import_images", "own", saved("images.zip", zipped({"a.png": picture()})), "--manifest", manifest)
    run("import_ratings", "own", table("ratings", ["image", "coder", "puzzle"], ["a.png", "kim", 1]))
    run("import_sheet", "own", table("sheet", ["Picture", "Rater", "Puzzle"], ["a.png", "lee", False]))
    image = Study.objects.get().images.get()
    assert (image.prompt.text, str(image.seed)) == ("A person", "1234567")
    assert answers_in("own") == {("a.png", "kim", "puzzle"): "yes", ("a.png", "lee", "puzzle"): "no"}


def test_an_ods_sheets_repeats_merges_and_comments():
    comment = "<office:annotation><text:p>Check this</text:p></office:annotation>"
    rows = [
        ["image", "model", "a", "b"],
        ods_row(
            f'<table:table-cell>{comment}<text:p>a<text:s text:c="2"/><text:span>b</text:span></text:p>'
            "</table:table-cell>",
            ods_cell("M", 'table:number-rows-spanned="2"'),
            ods_cell(1, 'table:number-columns-repeated="2"'),
            ods_cell(None, 'table:number-columns-repeated="16380"'),
        ),
        ods_row(
            '<table:table-cell office:value-type="float" office:value="7"><text:p>007</text:p></table:table-cell>',
            "<table:covered-table-cell/>",
            ods_cell(0),
        ),
        ods_row(ods_cell("twice"), repeats=2),
        ods_row(ods_cell(None, 'table:number-columns-repeated="16384"'), repeats=1_048_570),
    ]
    assert values(ods(Data=rows)) == [["a  b", "M", "1", "1"], ["007", "M", "0"], ["twice"], ["twice"]]


def test_an_xls_sheets_merges_zeros_and_errors():
    book = xls_workbook(Data=[["image", "model"], [None, None], [8]])
    book.get_sheet(0).write(1, 0, 7, xlwt.easyxf(num_format_str="000"))
    book.get_sheet(0).write_merge(1, 2, 1, 1, "M")
    assert values(as_bytes(book)) == [["007", "M"], ["8", "M"]]
    book.get_sheet(0).row(3).set_cell_error(0, "#REF!")
    with pytest.raises(InputError, match="row 4: the image is the spreadsheet error #REF!"):
        values(as_bytes(book))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ods(S=[["image"], ods_row(ods_cell("#REF!", 'table:formula="of:=A9"'))]), "the spreadsheet error #REF!"),
        (ods(S=[["image"], ods_row(ods_cell(None, 'table:formula="of:=1"'))]), "cell A2: its formula has no stored"),
        (ods(S=[["image"], "<table:table-row>"]), "the workbook is damaged"),
        (zipped({"content.xml": "?", "META-INF/manifest.xml": "<manifest:encryption-data/>"}), "has a password"),
        (zipped({"content.xml": '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'}), "declares entities"),
        (xls(S=TYPED)[:1500], "the workbook is damaged"),
        (b"<html><table><tr><td>image</td></tr></table></html>", "a web page or XML, not a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_broken_is_named(content, message):
    with pytest.raises(InputError, match=message):
        values(content)


@BOTH
def test_a_damaged_workbook_is_read_or_refused_and_never_crashes(make):
    content, chance, refused = make(Data=TYPED), random.Random(1), 200
    for _ in range(200):
        damaged = bytearray(content)
        for place in chance.sample(range(8, len(content)), 5):
            damaged[place] = chance.randrange(256)
        with suppress(InputError):
            values(bytes(damaged))
            refused -= 1
    assert refused > 20
