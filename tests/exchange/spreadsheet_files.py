"""Makes .ods and .xls workbooks, and xlsx sheets that openpyxl would not write."""

import io
import zipfile
from datetime import datetime
from xml.sax.saxutils import escape

import xlwt

from tests.exchange.helpers import as_bytes, workbook, zipped

_NAMES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text", "style")
)
_HIDING = '<style:style style:name="hidden"><style:table-properties table:display="false"/></style:style>'


def ods_cell(value, attributes=""):
    match value:
        case None:
            return f"<table:table-cell {attributes}/>"
        case bool():
            attributes += f' office:value-type="boolean" office:boolean-value="{str(value).lower()}"'
        case int() | float():
            attributes += f' office:value-type="float" office:value="{value}"'
        case datetime():
            attributes += f' office:value-type="date" office:date-value="{value.isoformat()}"'
    shown = value if isinstance(value, str) else "as the locale shows it"
    paragraphs = "".join(f"<text:p>{escape(line)}</text:p>" for line in shown.split("\n"))
    return f"<table:table-cell {attributes}>{paragraphs}</table:table-cell>"


def ods_row(*cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'


def ods(hidden=(), **sheets):
    """A row is a list of values, or its XML."""
    tables = ""
    for title, rows in sheets.items():
        written = "".join(row if isinstance(row, str) else ods_row(*map(ods_cell, row)) for row in rows)
        style = "hidden" if title in hidden else "shown"
        tables += f'<table:table table:name="{title}" table:style-name="{style}">{written}</table:table>'
    content = f"<office:document-content {_NAMES}>{_HIDING}{tables}</office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


def xls_workbook(hidden=(), **sheets):
    book = xlwt.Workbook()
    date_style = xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for title, rows in sheets.items():
        sheet = book.add_sheet(title, cell_overwrite_ok=True)
        sheet.visibility = int(title in hidden)
        for number, row in enumerate(rows):
            for column, value in enumerate(row):
                sheet.write(number, column, value, *([date_style] if isinstance(value, datetime) else []))
    return book


def xls(hidden=(), **sheets):
    return as_bytes(xls_workbook(hidden, **sheets))


def xlsx_row(number, *texts, more=""):
    cells = "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts)
    return f'<row r="{number}">{cells}{more}</row>'


def xlsx_of(*rows):
    """From the XML of its rows."""
    with zipfile.ZipFile(io.BytesIO(as_bytes(workbook(Sheet=[])))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    start = '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
    return zipped(parts | {"xl/worksheets/sheet1.xml": f"{start}{''.join(rows)}</sheetData></worksheet>"})
