"""Tells what a team settled on, or worked out, from what one coder answered. Counted as a coder, it inflates alpha."""

import re
from collections.abc import Iterable

from studies.tables.cells import folded
from studies.text import quoted

DECISIONS, CODER, LEAVE_OUT = "decisions", "coder", "leave-out"
CHOICES = (DECISIONS, CODER, LEAVE_OUT)

# Nobody is called these, so they count among any other words.
_PLAIN = {
    *("consensus", "adjudicated", "adjudication", "reconciled", "reconciliation", "majority"),
    *("konsens", "consenso", "goldstandard", "groundtruth"),
}
# These count only alone or beside filler: "Kim final" is Kim's last version.
_ALONE = {
    *("final", "agreed", "agreement", "resolved", "resolution", "decided", "decision", "decisions"),
    *("mean", "means", "average", "averages", "avg", "median", "mode", "total", "totals", "sum"),
    *("combined", "merged", "joint", "overall", "summary", "mittelwert", "moyenne", "promedio", "média"),
}
_FILLER = re.compile(
    r"(rating|rater|code|coder|coding|score|answer|label|value|vote|result|sheet)s?|data|team|all|of|v"
)
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_BEFORE = {"pre", "before"}


def is_consensus(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    joined = re.sub(r"(gold|ground)[\W_]+(standard|truth)", r"\1\2", folded(spaced))
    words = set(re.findall(r"[^\W\d_]+", joined))
    if words & _PLAIN:
        return not words & _BEFORE
    return bool(words & _ALONE) and all(map(_FILLER.fullmatch, words - _ALONE))


def is_fraction(text: str) -> bool:
    """Such as a mean of 3.5."""
    return bool(_FRACTION.fullmatch(text))


def left_out_warnings(names: Iterable[str], from_flags: bool) -> list[str]:
    decisions, coder = (f" (--consensus {choice})" if from_flags else "" for choice in (DECISIONS, CODER))
    return [
        f"The answers of {quoted(name)} are left out, since that seems to be the team’s result and not a coder. "
        f"They can be read as the team’s decisions{decisions}, or as a coder’s{coder}."
        for name in names
    ]
