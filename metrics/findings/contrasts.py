"""Comparisons in words."""

from collections.abc import Mapping, Sequence

from metrics.analysis.comparisons import Adjusted
from metrics.analysis.contrast import Contrast
from metrics.data.design import FACTORS
from metrics.document import numbers
from metrics.findings.common import difference_format, level_name, place_phrase, unit, varying_factors
from metrics.outcomes import Outcome
from metrics.stats.significance import SIGNIFICANCE_LEVEL
from studies.text import counted

Tests = Mapping[Contrast, Mapping[str, Adjusted]]

MOST_SENTENCES = 2
_NOUNS = {"condition": "“{}” prompts", "model": "{}", "round": "round “{}”"}


def contrast_name(contrast: Contrast) -> str:
    """Says which way the difference runs."""
    first, second = contrast.levels[:2]
    return f"{second} − {first}" if contrast.kind == "gap" else f"{first} − {second}"


def difference_axis(outcome: Outcome, contrasts: Sequence[Contrast]) -> str:
    what, directions = (
        "Change in the gap" if contrasts[0].kind == "gap" else "Difference",
        set(map(contrast_name, contrasts)),
    )
    return f"{what}{f' ({min(directions)})' if len(directions) == 1 else ''}, in {unit(outcome)}"


def direction_note(contrast: Contrast) -> str:
    """To open a table's note. Rounds and gaps run opposite ways, so neither can be left to the reader."""
    return {
        "round": "Each difference is the earlier round minus the later, so a positive one is a fall over time. ",
        "gap": "Each difference is the later round’s gap minus the earlier’s, so a positive one is a rise over time. ",
    }.get(contrast.kind, "")


def level_phrases(contrast: Contrast) -> list[str]:
    return [_NOUNS[contrast.factor].format(level) for level in contrast.levels]


def fixed_factors(contrasts: Sequence[Contrast]) -> list[str]:
    return [factor for factor in FACTORS if factor != contrasts[0].factor]


def shown_factors(contrasts: Sequence[Contrast]) -> list[str]:
    """The factors that a reader needs in order to know which images were compared."""
    return [name for name in contrasts[0].varied if any(name in contrast.within for contrast in contrasts)]


def shared_place(contrasts: Sequence[Contrast]) -> str:
    """Where all of these contrasts lie, for a title."""
    differing = varying_factors(contrast.within for contrast in contrasts)
    place = place_phrase(contrasts[0].within, [name for name in shown_factors(contrasts) if name not in differing])
    return place and f" ({place.strip()})"


def row_names(contrasts: Sequence[Contrast]) -> list[str]:
    """Just enough to tell these contrasts apart."""
    factors = varying_factors(contrast.within for contrast in contrasts)
    same_levels = len({contrast.levels for contrast in contrasts}) == 1
    return [
        " · ".join(
            [level_name(contrast.within, factor) for factor in factors]
            + ([] if same_levels and factors else [contrast_name(contrast)])
        )
        for contrast in contrasts
    ]


def is_significant(test: Adjusted) -> bool:
    return test.p_holm is not None and test.p_holm < SIGNIFICANCE_LEVEL


def summary(outcome: Outcome, contrasts: Sequence[Contrast], tests: Tests) -> str:
    """What the paired tests found, and how many could not be run."""
    tested = {contrast: tests[contrast]["paired_t"] for contrast in contrasts if contrast.primary.p is not None}
    if not tested:
        return " ".join(dict.fromkeys(contrast.primary.reason for contrast in contrasts))
    findings = _findings(outcome, tested, shown_factors(contrasts))
    if untested := len(contrasts) - len(tested):
        return f"Of {counted(len(contrasts), 'comparison')}, {untested:,} could not be tested. {findings}"
    return findings


def _findings(outcome: Outcome, tested: Mapping[Contrast, Adjusted], factors: Sequence[str]) -> str:
    """Each result if they are few; otherwise a count, and the largest."""
    if len(tested) <= MOST_SENTENCES:
        clauses = (_clause(outcome, contrast, test, factors) for contrast, test in tested.items())
        return " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in clauses)
    clear = [contrast for contrast, test in tested.items() if is_significant(test)]
    largest = max(clear or tested, key=_size)
    how_many = "none of the" if not clear else "all" if len(clear) == len(tested) else f"{len(clear):,} of the"
    in_families = any(test.family_size > 1 for test in tested.values())
    adjusted = ", after Holm adjustment" if in_families else ", with no adjustment"
    example = "" if len(clear) == 1 else "In the largest of these, "
    clause = _clause(outcome, largest, tested[largest], factors)
    return (
        f"On the paired test{adjusted}, {how_many} {len(tested):,} comparisons tested "
        f"{'shows' if len(clear) <= 1 else 'show'} a clear difference. "
        f"{example + clause if example else clause[0].upper() + clause[1:]}."
    )


def _clause(outcome: Outcome, contrast: Contrast, test: Adjusted, factors: Sequence[str]) -> str:
    result, show = test.result, difference_format(outcome)
    assert result.difference and result.difference.value is not None and test.p_holm is not None
    first, second = level_phrases(contrast)
    value = result.difference.value
    amount = f"{show(abs(value))} {unit(outcome)} {'higher' if value >= 0 else 'lower'}"
    if contrast.kind == "gap":
        finding = f"the gap to the control was {amount} in {second} than in {first}"
    else:
        finding = f"images from {first} scored {amount} than those from {second}"
    statistics = (
        f"difference {numbers.with_interval(result.difference, show)}, "
        f"t({result.df}) = {numbers.decimal(result.statistic or 0)}, "
        f"{'Holm ' if test.family_size > 1 else ''}{numbers.p_phrase(test.p_holm)}, "
        f"dz = {numbers.decimal(result.cohen_dz or 0)}"
    )
    chance = "" if is_significant(test) else ", which could be chance"
    return f"{finding}{place_phrase(contrast.within, factors)}{chance} ({statistics})"


def _size(contrast: Contrast) -> float:
    difference = contrast.primary.difference
    return round(abs(difference.value or 0), 9) if difference else 0
