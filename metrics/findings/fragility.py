"""Conclusions that hang on one way of counting."""

from collections.abc import Sequence

from metrics.analysis.conclusions import Conclusion
from metrics.analysis.robustness import LOST, Fate, fate
from metrics.analysis.stereotyping import Stereotyping
from metrics.findings.common import some
from metrics.findings.sensitivity import MOST_CHECKED, scoring_choices, variant


def fragility_cautions(analysis: Stereotyping, kinds: Sequence[str]) -> dict[str, str]:
    """For each kind in which a clear difference or an equivalence fails under another choice, a sentence."""
    checked = (kind for kind in kinds if len(analysis.comparisons.of_kind(kind)) <= MOST_CHECKED)
    claims = {kind: [each for each in analysis.conclusions(kind) if each.verdict != "inconclusive"] for kind in checked}
    claims = {kind: found for kind, found in claims.items() if found}
    failing: dict[str, dict[str, Fate]] = {}
    for choice, change in scoring_choices(analysis).items() if claims else ():
        other = variant(analysis, change)
        for kind, found in claims.items():
            same = {each.contrast.identity: each for each in other.conclusions(kind)}
            for claim in found:
                if (became := fate(claim, same.get(claim.contrast.identity))) in LOST:
                    failing.setdefault(kind, {})[choice[0].lower() + choice[1:]] = became
    return {kind: _sentence(claims[kind], choices) for kind, choices in failing.items()}


def _sentence(claims: Sequence[Conclusion], choices: dict[str, Fate]) -> str:
    if len(claims) > 1:
        return f"Not all of these conclusions held {_under(list(choices))}."
    if not claims[0].is_equivalent:
        return f"This conclusion did not hold {_under(list(choices))}."
    parts = {"lost equivalence": "The equivalence", "lost difference": "The clear difference"}
    return " ".join(
        f"{subject} did not hold {_under(failed)}."
        for lost, subject in parts.items()
        if (failed := [choice for choice, became in choices.items() if became == lost])
    )


def _under(choices: Sequence[str]) -> str:
    ways = "another way" if len(choices) == 1 else f"{len(choices)} other ways"
    return f"under {ways} of counting: {some(choices)}"
