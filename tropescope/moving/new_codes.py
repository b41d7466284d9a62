"""Tells answers by their look, for columns that name no code of the study."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

from coding.importing.layout import read_yes_no
from studies.errors import InputError
from studies.tables import Row, Table
from studies.tables.cells import word_key

SAMPLE_ROWS = 200
MOST_CATEGORIES, LONGEST_ANSWER = 12, 40
_MARKS = {"x", "×", "✓", "✔", "✅", "☑", "√", "*", "+", "•", "●"}
_SCALE_POINT = re.compile(r"-?\d{1,3}([.,]\d{1,2})?")
_CODER_LABEL = re.compile(r"[a-z]|(r|c|rater|coder|judge|annotator)[\W_]?\d+|(rater|coder)[\W_]?[a-z]", re.I)
_CODER = r"(?P<coder>(?:rater|coder|judge|annotator)[\W_][^\W_]+|[^\W_]+)"
# Where two fit equally well, the first is taken.
_LAYOUTS = (r"(?P<code>.+?)\s*\((?P<coder>[^()]+)\)", rf"{_CODER}[\W_]+(?P<code>.+)", rf"(?P<code>.+?)[\W_]+{_CODER}")


def first_rows(table: Table) -> list[Row]:
    """A fault in them is reported when the sheet is read, if it is."""
    rows: list[Row] = []
    with suppress(InputError):
        rows.extend(islice(table.all_rows(), SAMPLE_ROWS))
    return rows


def is_mark(word: str) -> bool:
    """What people put in a cell for yes, when they leave it empty for no."""
    return word_key(word).removesuffix("\ufe0f") in _MARKS


def looks_like_answers(rows: list[Row], key: str, *more_keys: str) -> bool:
    """Several columns are judged as one."""
    cells = [row[each] for each in (key, *more_keys) for row in rows if row[each]]
    words = set(map(word_key, cells))
    if not words or len(words) > MOST_CATEGORIES or max(map(len, words)) > LONGEST_ANSWER:
        return False
    if all(read_yes_no(word) or is_mark(word) or _SCALE_POINT.fullmatch(word) for word in words):
        return True
    return len(words) < len(cells)


def coders_in(headings: dict[str, str], known: Collection[str]) -> dict[str, str]:
    """By column, the coder in headings such as R1_Mood, "Mood (Kim)" or mood_kim. `known` are the sheet's others."""
    folded = {coder.casefold() for coder in known}

    def is_plainly_a_coder(name: str) -> bool:
        return name.casefold() in folded or bool(_CODER_LABEL.fullmatch(name))

    def under(layout: str) -> dict[str, str]:
        matches = {key: match for key, text in headings.items() if (match := re.fullmatch(layout, text, re.I))}
        coders_of = Counter(word_key(match["code"]) for match in matches.values())
        shared = {
            key: match["coder"]
            for key, match in matches.items()
            if coders_of[word_key(match["code"])] > 1 or match["coder"].casefold() in folded
        }
        # "Start date" and "End date" share a word by chance, so any other name must recur with a second code.
        codes_of = Counter(coder.casefold() for coder in shared.values())
        return {key: name for key, name in shared.items() if is_plainly_a_coder(name) or codes_of[name.casefold()] > 1}

    return max(map(under, _LAYOUTS), key=lambda found: (sum(map(is_plainly_a_coder, found.values())), len(found)))
