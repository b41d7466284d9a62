"""Clear differences on many codes, in words: which way each runs, and in which models."""

from collections.abc import Iterator, Sequence

from metrics.analysis.contrast import Contrast
from metrics.findings.common import place_phrase, some
from metrics.findings.tallies import round_phrase
from metrics.outcomes import Outcome
from studies.text import counted

MOST_CODES = 6
MOST_CLAUSES = 2  # for one code

Clause = tuple[str, int]  # its words, and how many comparisons they cover


def directions_by_code(clear: Sequence[tuple[Outcome, Contrast]], every: Sequence[Contrast]) -> str:
    """A sentence for each code. `clear` is in order of strength, and `every` has all the comparisons of its kind."""
    by_code: dict[Outcome, list[Contrast]] = {}
    for outcome, contrast in clear:
        by_code.setdefault(outcome, []).append(contrast)
    order = {contrast: place for place, contrast in enumerate(every)}
    sentences = []
    for outcome, found in list(by_code.items())[:MOST_CODES]:
        found.sort(key=order.__getitem__)
        clauses = list(_between_models(found) if found[0].factor == "model" else _within_models(found, every))
        clauses.sort(key=lambda clause: -clause[1])
        words = [text for text, _ in clauses[:MOST_CLAUSES]]
        if rest := sum(covered for _, covered in clauses[MOST_CLAUSES:]):
            words.append(f"differed in {counted(rest, 'more comparison')}")
        subject = f"The gap to the controls on “{outcome.name}”" if found[0].kind == "gap" else f"“{outcome.name}”"
        sentences.append(f"{subject} {'; it '.join(words)}.")
    if others := [f"“{outcome.name}”" for outcome in list(by_code)[MOST_CODES:]]:
        sentences.append(f"The table has the differences on {some(others)}.")
    return " ".join(sentences)


def _within_models(found: Sequence[Contrast], every: Sequence[Contrast]) -> Iterator[Clause]:
    models: dict[tuple[str, bool], list[str]] = {}
    for contrast in found:
        models.setdefault((_way(contrast), "model" in contrast.within), []).append(_model(contrast))
    compared = len({_model(contrast) for contrast in every if "model" in contrast.within})
    for (way, by_model), names in models.items():
        where = f" for {some(names)}" if by_model else " for the models taken together"
        if by_model and len(names) == compared > 2:
            where = f" for all {compared} models"
        yield way + where * ("model" in found[0].varied), len(names)


def _way(contrast: Contrast) -> str:
    if contrast.factor == "condition":
        side = "higher" if _is_up(contrast) else "lower"
        return f"was {side} with “{contrast.levels[0]}” prompts than with their controls{_place(contrast)}"
    earlier, later = map(round_phrase, contrast.levels)
    return f"{'rose' if _is_up(contrast) else 'fell'} from {earlier} to {later}{_place(contrast)}"


def _between_models(found: Sequence[Contrast]) -> Iterator[Clause]:
    """Models that lie above the same others share a clause."""
    below: dict[tuple[str, str], list[str]] = {}
    for contrast in found:
        higher, lower = contrast.levels[:: 1 if _is_up(contrast) else -1]
        below.setdefault((_place(contrast), higher), []).append(lower)
    above: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for (place, higher), lowers in below.items():
        above.setdefault((place, tuple(sorted(lowers))), []).append(higher)
    for (place, others), highers in above.items():
        yield f"was higher for {some(highers)} than for {some(others)}{place}", len(highers) * len(others)


def _is_up(contrast: Contrast) -> bool:
    return (contrast.shown.statistic or 0) > 0


def _model(contrast: Contrast) -> str:
    return contrast.within.get("model") or "images with no model"


def _place(contrast: Contrast) -> str:
    factors = [factor for factor in contrast.varied if factor not in ("model", contrast.factor)]
    return place_phrase(contrast.strata[0][0].labels, factors)
