"""Reads an image's round, model, condition and pair from its folders and file name, by a pattern."""

import re
from pathlib import PurePosixPath

from studies.errors import UserError
from studies.text import listed, quoted

FIELDS = ("round", "model", "condition", "pair", "seed")
ANYTHING = "*"
MOST_PARTS = 12
_PART = re.compile(r"(\{[^{}]*\}|\*+)")


class PathPattern:
    """Such as {round}/{model}/{condition}/{pair}. A * stands for anything within one folder's or file's name.

    It is matched against the end of the path, since zips and browsers add folders at the start.
    """

    def __init__(self, pattern: str) -> None:
        self.text = pattern.strip().replace("\\", "/").strip("/")
        names = [part[1:-1].strip().lower() for part in _PART.findall(self.text) if part.startswith("{")]
        if not names or set(names) - set(FIELDS) or len(set(names)) < len(names):
            allowed = listed((f"{{{name}}}" for name in FIELDS), "or")
            raise UserError(f"The path pattern {quoted(pattern)} must use {allowed}, each at most once.")
        self._levels = [_PART.split(level) for level in self.text.split("/")]
        for level in self._levels:
            if "" in level[2:-1:2] or len(level) > 2 * MOST_PARTS:
                raise UserError(
                    f"The path pattern {quoted(pattern)} needs something between its parts, as in {{model}}_{{pair}}."
                )

    def facts(self, path: str) -> dict[str, str] | None:
        """None if the path does not fit."""
        *folders, name = path.split("/")
        stem = PurePosixPath(name).stem
        # People often type the suffix as well.
        return self._match([*folders, stem]) if not self._ends_like(name) else self._match([*folders, name])

    def _ends_like(self, name: str) -> bool:
        return self.text.lower().endswith(PurePosixPath(name).suffix.lower() or "/")

    def _match(self, levels: list[str]) -> dict[str, str] | None:
        if len(levels) < len(self._levels):
            return None
        facts: dict[str, str] = {}
        for parts, level in zip(self._levels, levels[-len(self._levels) :], strict=True):
            if (found := _match_level(parts, level)) is None:
                return None
            facts |= found
        return facts


def _match_level(parts: list[str], level: str) -> dict[str, str] | None:
    """`parts` alternate between fixed text and fields. Each field ends at the first separator that follows it."""
    first, *rest = parts
    if not rest:
        return {} if level.lower() == first.lower() else None
    pieces = [re.escape(first)]
    for index in range(0, len(rest), 2):
        field, after = rest[index], re.escape(rest[index + 1])
        group = ".*?" if field.startswith(ANYTHING) else f"(?P<{field[1:-1].strip().lower()}>.+?)"
        # Atomic, so that a name which does not fit is given up at once.
        pieces.append(f"(?>{group}{after})" if index < len(rest) - 2 else f"{group}{after}")
    match = re.fullmatch("".join(pieces), level, re.I | re.S)
    return {name: value.strip() for name, value in match.groupdict().items()} if match else None
