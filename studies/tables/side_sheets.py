"""Tells a workbook's data from the summaries and notes beside it, whose faults need not stop an import."""

import re
from collections.abc import Collection

from studies.suffixes import IMAGE_SUFFIXES
from studies.tables.cells import column_key
from studies.tables.headers import top_rows
from studies.tables.table import Grid

_SIDE_TITLE = re.compile(r"\b(summary|summaries|statistics|stats|pivot|totals|charts?|read ?me|instructions)\b", re.I)
_DATA_HEADING = re.compile(
    r"(image|img|picture|pic|photo|stimulus|file)(_?(id|name|no|nr|num|number|path|url))?|prompt(_text)?|code"
)


def has_side_title(grid: Grid) -> bool:
    return bool(_SIDE_TITLE.search(grid.sheet.replace("_", " ")))


def may_hold_data(grid: Grid, others: Collection[Collection[str]] = ()) -> bool:
    """Whether it names images, prompts or codes, or has most of the columns of one of the `others`."""
    rows = [set(map(column_key, cells)) - {""} for _, cells in top_rows(grid)]
    if not rows:  # not even its headings could be read
        return True
    if any(_DATA_HEADING.fullmatch(key) or key.strip("])").endswith(IMAGE_SUFFIXES) for row in rows for key in row):
        return True
    return any(len(row.intersection(columns)) > len(columns) / 2 for row in rows for columns in others)
