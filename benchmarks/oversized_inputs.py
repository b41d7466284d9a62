"""Small files that stand for enormous ones: is each read or refused within 5 s and 500 MB?

    python benchmarks/oversized_inputs.py [WORD]

Each goes through `import_sheet` in a fresh process. With a word, only the files whose description has it are tried.
"""

import io
import itertools
import sys
import tempfile
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import MANAGE, run

MOST_SECONDS, MOST_MEGABYTES = 5, 500
MB = 1_000_000
HEADINGS = ["image", "coder", "puzzle"]
SHEET = "xl/worksheets/sheet1.xml"
SHEET_XML = '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
ODS_NAMES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def write_zip(path: Path, entry: str, pieces: Iterable[str], others: dict[str, bytes] | None = None) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (others or {}).items():
            archive.writestr(name, content)
        with archive.open(entry, "w", force_zip64=True) as file:
            for piece in pieces:
                file.write(piece.encode())


def repeated(text: str, megabytes: int) -> Iterator[str]:
    return itertools.repeat(text * (MB // len(text)), megabytes)


def xlsx_row(number: int, cells: list[str], more: str = "") -> str:
    written = "".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in cells)
    return f'<row r="{number}">{written}{more}</row>'


def write_xlsx(path: Path, rows: Iterable[str]) -> None:
    import openpyxl

    empty = io.BytesIO()
    openpyxl.Workbook().save(empty)
    with zipfile.ZipFile(empty) as archive:
        others = {name: archive.read(name) for name in archive.namelist() if name != SHEET}
    pieces = itertools.chain([SHEET_XML, xlsx_row(1, HEADINGS)], rows, ["</sheetData></worksheet>"])
    write_zip(path, SHEET, pieces, others)


def ods_row(cells: list[str], repeats: int = 1, cell_repeats: int = 1) -> str:
    start = f'<table:table-cell table:number-columns-repeated="{cell_repeats}">'
    written = "".join(f"{start}<text:p>{cell}</text:p></table:table-cell>" for cell in cells)
    return f'<table:table-row table:number-rows-repeated="{repeats}">{written}</table:table-row>'


def write_ods(path: Path, rows: Iterable[str]) -> None:
    start = f'<office:document-content {ODS_NAMES}><table:table table:name="Ratings">{ods_row(HEADINGS)}'
    write_zip(path, "content.xml", itertools.chain([start], rows, ["</table:table></office:document-content>"]))


def xlsx_enormous_cell(path: Path) -> None:
    before, after = xlsx_row(2, ["a.png", "kim", "|"]).split("|")
    write_xlsx(path, itertools.chain([before], repeated("a", 700), [after]))


def xlsx_far_row(path: Path) -> None:
    write_xlsx(path, [xlsx_row(20_000_002, ["a.png", "kim", "yes"])])


def xlsx_last_column(path: Path) -> None:
    rows = (xlsx_row(n, [f"{n}.png", "kim", "yes"], f'<c r="XFD{n}" s="0"/>') for n in range(2, 2_002))
    write_xlsx(path, rows)


def xlsx_empty_rows(path: Path) -> None:
    empty = (f'<row r="{n}"><c r="XFD{n}" s="0"/></row>' for n in range(3, 1_048_577))
    write_xlsx(path, itertools.chain([xlsx_row(2, ["a.png", "kim", "yes"])], empty))


def ods_enormous_cell(path: Path) -> None:
    before, after = ods_row(["a.png", "kim", "|"]).split("|")
    write_ods(path, itertools.chain([before], repeated("a", 700), [after]))


def ods_repeats(path: Path) -> None:
    write_ods(path, [ods_row(["a"], repeats=1_000_000, cell_repeats=1_000)])


def csv_rows(path: Path) -> None:
    path.write_bytes(b"image,coder,puzzle\r" + b"a,b,1\r" * 20_000_001)


def csv_empty_rows(path: Path) -> None:
    path.write_bytes(b"image,coder,puzzle\na.png,kim,yes\n" + b"\n" * 19_000_000)


def csv_enormous_row(path: Path) -> None:
    path.write_bytes(b"image,coder,puzzle\n" + b"," * 50 * MB)


def csv_widest(path: Path) -> None:
    questions = [f"Q{number}" for number in range(1_900)]
    rows = [["ResponseId", "image", *questions], ["R_1", "a.png", *["yes"] * len(questions)]]
    path.write_text("\n".join(map(",".join, rows)))


def nested_codes(count: int) -> str:
    opened = "".join(f'<Code guid="{uuid.UUID(int=n)}" name="Code {n}" isCodable="true">' for n in range(count))
    return f"<CodeBook><Codes>{opened}{'</Code>' * count}</Codes></CodeBook>"


def qdpx_enormous(path: Path) -> None:
    write_zip(path, "project.qde", itertools.chain(["<Project>"], repeated("<a/>", 200), ["</Project>"]))


def qdpx_nested(path: Path) -> None:
    write_zip(path, "project.qde", [f"<Project>{nested_codes(5_000)}</Project>"])


def qdc_nested(path: Path) -> None:
    path.write_text(nested_codes(5_000))


def qdc_at_the_limit(path: Path) -> None:
    path.write_text(nested_codes(1_900))


def json_nested(path: Path) -> None:
    path.write_text('[{"a":' * 100_000 + "1" + "}]" * 100_000)


FILES: list[tuple[str, str, Callable[[Path], None]]] = [
    ("xlsx", "one 700 MB cell", xlsx_enormous_cell),
    ("xlsx", "a cell in row 20,000,002", xlsx_far_row),
    ("xlsx", "2,000 rows, each with a formatted empty cell in column XFD", xlsx_last_column),
    ("xlsx", "a million rows with only that cell", xlsx_empty_rows),
    ("ods", "one 700 MB cell", ods_enormous_cell),
    ("ods", "one cell repeated a billion times", ods_repeats),
    ("csv", "20,000,001 rows with CR ends", csv_rows),
    ("csv", "19,000,000 empty rows", csv_empty_rows),
    ("csv", "50,000,000 cells in one row", csv_enormous_row),
    ("csv", "a survey of 1,900 questions", csv_widest),
    ("qdpx", "200 MB of XML", qdpx_enormous),
    ("qdpx", "5,000 nested codes", qdpx_nested),
    ("qdc", "5,000 nested codes", qdc_nested),
    ("qdc", "1,900 nested codes", qdc_at_the_limit),
    ("json", "nested 200,000 deep", json_nested),
]


def main(word: str = "") -> None:
    missed = False
    print("| File | Size | Result | Seconds | CPU seconds | Memory |\n| --- | --- | --- | --- | --- | --- |")
    # A process starts with its parent's peak of memory, so the files are written by another.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        data = Path(folder, "data")
        run(data, MANAGE, "create_study", "audit", "--template", "autism")
        for suffix, description, write in FILES:
            if word not in f"{suffix}: {description}":
                continue
            path = Path(folder, f"file.{suffix}")
            writer.submit(write, path).result()
            done = run(data, MANAGE, "import_sheet", "audit", path, "--dry-run", may_fail=True)
            result = "Crashed" if "Traceback" in done.output else "Refused" if done.failed else "Read"
            missed |= result == "Crashed" or done.cpu_seconds > MOST_SECONDS or done.megabytes > MOST_MEGABYTES
            print(
                f"| {suffix}: {description} | {max(path.stat().st_size / 1000, 1):,.0f} kB | {result} "
                f"| {done.seconds:.1f} | {done.cpu_seconds:.1f} | {done.megabytes:.0f} MB |",
                flush=True,
            )
            print(done.output.strip()[:300], file=sys.stderr)
    sys.exit(missed)


if __name__ == "__main__":
    main(*sys.argv[1:])
