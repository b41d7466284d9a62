"""Reads headings that each name an image and a question, as in a survey's export with a row for each rater."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from studies.suffixes import IMAGE_SUFFIXES
from studies.tables import column_key
from tropescope.moving.guessing import CodeNames
from tropescope.moving.surveys import path_in

NO_QUESTION = "{image}"  # stands for the question where a heading is only an image's name
_SUFFIX = "|".join(map(re.escape, IMAGE_SUFFIXES))
_DASH = r"(?: [-–]|:) "
_IN_BRACKETS = r"(?P<code>.+?)\s*\[(?P<image>[^\[\]]+)\]"
_LAYOUTS = [
    re.compile(layout, re.I | re.S)
    for layout in (
        _IN_BRACKETS,  # a grid of Google Forms or LimeSurvey
        r"(?P<image>.+?)\s*\[(?P<code>[^\[\]]+)\]",  # such a grid for each image
        rf"(?P<image>.+?){_DASH}(?:Q\d+ - )?(?P<code>.+)",  # Qualtrics' loop and merge
        rf"(?P<code>.+){_DASH}(?P<image>.+)",  # its matrix
        r"(?P<code>.+?)\s*\((?P<image>[^()]+)\)",
        rf"(?P<image>.+?(?:{_SUFFIX}))[\W_]+(?P<code>.+)",
        r"(?P<image>\S+)",
    )
]
_PART = re.compile(r"\\\{(code|image|coder)\\\}")


class ImageHeading(NamedTuple):
    question: str
    image: str
    coder: str = ""

    @property
    def key(self) -> str:
        """Under which all the question's columns are mapped at once."""
        return f"{column_key(self.question)}[]"


def by_pattern(pattern: str, texts: list[str], names: CodeNames) -> ImageHeading | None:
    """`texts` are a column's heading and label. Where they can be cut in several ways, a code of the study decides."""
    found = [_heading(match) for text in texts for match in _cuts(pattern, text, names)]
    return next((each for each in found if names.find(each.question)), found[0] if found else None)


def guess(texts: list[str], names: CodeNames, is_image: Callable[[str], bool]) -> ImageHeading | None:
    """The image is told by its suffix, or by being one of the study's."""
    found = [_heading(match) for text in texts for layout in _LAYOUTS if (match := layout.fullmatch(text))]
    found = [each for each in found if each.image.lower().endswith(IMAGE_SUFFIXES) or is_image(each.image)]
    if known := next((each for each in found if names.find(each.question)), None):
        return known
    # In "puzzle_a.png" the code is the study's, and what follows it is the image.
    for match in _cuts("{code}_{image}", texts[0].replace(" ", "_", 1), names):
        if names.find(match["code"]) and match["image"].lower().endswith(IMAGE_SUFFIXES):
            return _heading(match)
    return found[0] if found else None


def in_brackets(texts: list[str], names: CodeNames) -> ImageHeading | None:
    """ "Puzzle [img1]", for a survey in which nothing else could be the image."""
    matches = (re.fullmatch(_IN_BRACKETS, text) for text in texts)
    return next((_heading(match) for match in matches if match and names.find(match["code"])), None)


def _cuts(pattern: str, text: str, names: CodeNames) -> Iterator[re.Match[str]]:
    known = "|".join(
        r"[\W_]+".join(map(re.escape, name.split("_"))) for name in sorted(names.keys, key=len, reverse=True)
    )
    for code in (known, ".+?") if known else (".+?",):
        parts = {"code": f"(?P<code>{code})", "image": "(?P<image>.+)", "coder": r"(?P<coder>[^\W_]+)"}
        pieces = _PART.split(re.escape(pattern))
        pieces[1::2] = [parts[name] for name in pieces[1::2]]
        if match := re.fullmatch("".join(pieces), text, re.I | re.S):
            yield match


def _heading(match: re.Match[str]) -> ImageHeading:
    parts = {name: text.strip() for name, text in match.groupdict().items()}
    return ImageHeading(parts.get("code") or NO_QUESTION, path_in(parts["image"]), parts.get("coder", ""))
