"""Wording shared by messages, pages and commands."""

from collections.abc import Iterable


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *first, last = list(words) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def quoted(text: str, limit: int = 60) -> str:
    """A user's value as an error message shows it: on one line, and cut if it is long."""
    text = "".join(character if character.isprintable() else " " for character in text[: limit + 1])
    return f"“{text[:limit]}…”" if len(text) > limit else f"“{text}”"


def some_of(words: Iterable[str], most: int = 5) -> str:
    """A list that says how many it leaves out."""
    words = list(words)
    if len(words) <= most:
        return listed(words)
    return listed([*words[:most], f"{len(words) - most:,} more"])
