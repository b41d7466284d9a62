"""What no page or API sends, and what a database or Python itself would fail on. It is refused before any view runs."""

import re
import sys
from collections.abc import Mapping
from typing import IO, Any

from rest_framework import exceptions, parsers

MOST_CHARACTERS = 100_000
# SQLite cannot search for a text of more than 50,000 bytes.
MOST_QUERY_CHARACTERS = 10_000
MOST_DIGITS = sys.int_info.str_digits_check_threshold  # 640; Python may refuse to read a longer number
MOST_DEPTH = 32
# PostgreSQL cannot hold a NUL, and half a surrogate pair is not text in any encoding.
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


def fault_in(text: str, most_characters: float = MOST_CHARACTERS) -> str:
    """Words that follow the field's name, or "" for usable text."""
    if len(text) > most_characters:
        return f"has more than {most_characters:,} characters"
    if _NOT_TEXT.search(text):
        return "holds a character that is not text, such as NUL"
    if len(text) > MOST_DIGITS and text.strip().isdecimal():
        return f"is a number of more than {MOST_DIGITS} digits"
    return ""


class JSONParser(parsers.JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            content = super().parse(stream, media_type, parser_context)
            _check(content, 0)
        except RecursionError:
            raise exceptions.ParseError(f"The JSON is nested more than {MOST_DEPTH} deep.") from None
        return content


def _check(value: object, depth: int) -> None:
    if depth > MOST_DEPTH:
        raise RecursionError
    if isinstance(value, str):
        # Each serializer bounds its own fields, and a whole codebook can be one text.
        if fault := fault_in(value, float("inf")):
            raise exceptions.ParseError(f"A text in the JSON {fault}.")
    elif isinstance(value, list | dict):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(part, depth + 1)
