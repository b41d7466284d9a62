"""The heading rows that Qualtrics and SurveyMonkey write."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from studies.tables.cells import column_key

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:""")
# A Qualtrics column's heading, and its wording in the second row.
_QUALTRICS_LABELS = {("responseid", "response_id"), ("startdate", "start_date"), ("recordeddate", "recorded_date")}
# What SurveyMonkey puts under a question that has a single column.
_ONLY_COLUMN = {"response", "open_ended_response"}


@dataclass(frozen=True)
class SurveyHeadings:
    rows: int
    headings: list[str]
    labels: list[str] = field(default_factory=list)


def headings(rows: Sequence[list[str]]) -> SurveyHeadings | None:
    """`rows` start with the one that may be the first heading row."""
    if len(rows) < 2 or sum(map(bool, rows[0])) < 2:
        return None
    return _qualtrics(rows) or _surveymonkey(*rows[:2])


def _qualtrics(rows: Sequence[list[str]]) -> SurveyHeadings | None:
    """Short names, then the questions, then its own identifiers. Its workbooks lack the third row."""
    names, second, *rest = rows
    if _is_import_ids(second):
        return SurveyHeadings(2, names)
    if rest and _is_import_ids(rest[0]):
        return SurveyHeadings(3, names, second)
    pairs = list(zip(map(column_key, names), map(column_key, second), strict=False))
    if _QUALTRICS_LABELS.intersection(pairs):
        return SurveyHeadings(2, names, second)
    # In another language the wording differs, but only a response has an identifier such as R_1a2b.
    for name, label, first in zip(names, second, rest[0] if rest else [], strict=False):
        if name == "ResponseId" and first.startswith("R_") and label and not label.startswith("R_") and all(second):
            return SurveyHeadings(2, names, second)
    return None


def _is_import_ids(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return sum(bool(_IMPORT_ID.match(cell)) for cell in filled) > len(filled) / 2


def _surveymonkey(questions: list[str], parts: list[str]) -> SurveyHeadings | None:
    """A question heads the first of its columns, and the second row names each of them."""
    first = next(index for index, cell in enumerate(questions) if cell)
    if any(parts[: first + 1]):
        return None
    is_known = column_key(questions[first]) in ("respondent_id", "respondentid")
    if not (is_known or _ONLY_COLUMN.intersection(map(column_key, parts))):
        return None
    joined, question = [], ""
    for asked, part in zip_longest(questions, parts, fillvalue=""):
        question = asked or question
        if not part or column_key(part) in _ONLY_COLUMN:
            joined.append(asked)
        else:
            joined.append(f"{question} [{part}]")  # as Google Forms heads the rows of a grid
    return SurveyHeadings(2, joined)
