"""Numbers in APA style."""

import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal, localcontext

from metrics.stats.estimate import Estimate

Format = Callable[[float], str]

MISSING = "—"


def decimal(value: float, places: int = 2) -> str:
    """Halves round away from zero, as in spreadsheets. Noise in a float's last bits is dropped first."""
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{Decimal(f'{value:.10f}'):z,.{places}f}".replace("-", "−")


def count(value: float) -> str:
    return decimal(value, 0)


def tally(value: float) -> str:
    """A count of images, of which one that some of its coders counted is a fraction."""
    return decimal(value, 1).removesuffix(".0")


def rank_sum(value: float) -> str:
    return decimal(value, 1)


def coefficient(value: float) -> str:
    """With no zero before the point, as for any number that cannot exceed 1."""
    return re.sub(r"^(−?)0\.", r"\1.", decimal(value, 3))


def percent(value: float) -> str:
    return f"{points(value)}%"


def points(value: float) -> str:
    """A share as percentage points."""
    return decimal(100 * value, 1)


def p_value(value: float) -> str:
    return "< .001" if value < 0.001 else "> .999" if value > 0.999 else coefficient(value)


def p_phrase(value: float) -> str:
    text = p_value(value)
    return f"p {text}" if text[0] in "<>" else f"p = {text}"


def interval(estimate: Estimate, show: Format) -> str:
    if not estimate.informative or estimate.low is None or estimate.high is None:
        return ""
    return f"[{show(estimate.low)}, {show(estimate.high)}]".replace("%", "")


def with_interval(estimate: Estimate, show: Format) -> str:
    if estimate.value is None:
        return "undefined"
    bounds = interval(estimate, show)
    return f"{show(estimate.value)}, 95% CI {bounds}" if bounds else show(estimate.value)


_SYMBOL_IN_PROSE = re.compile(r"(?<![\w'’])(p|t|U|z|H|M|Mdn|SD|dz|n|N)(?=\(\d| [=<>] )")
_SYMBOL_AS_HEADING = re.compile(r"(?:^|(?<=^Holm ))(p|t|U|z|H|W|M|Mdn|SD|dz|df|n|N)(?=$|[₁₂₃₄]| \[)")


def italic_runs(text: str, *, heading: bool = False) -> list[tuple[str, bool]]:
    """Split text into (piece, is italic), since APA sets Latin statistical symbols in italics."""
    pieces = (_SYMBOL_AS_HEADING if heading else _SYMBOL_IN_PROSE).split(text)
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]


def printable(text: str) -> str:
    """Without the characters that XML forbids, which would make an SVG or Word file unreadable."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)
