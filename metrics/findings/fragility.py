"""Conclusions that hang on one way of counting."""

from collections.abc import Iterator, Sequence

from metrics.analysis.conclusions import Conclusion
from metrics.analysis.stereotyping import Stereotyping
from metrics.findings.common import some
from metrics.findings.sensitivity import ABOUT_AS_LARGE, scoring_choices, variant

MOST_CHECKED = 40  # comparisons of one kind. Each is run again under every choice.


def fragility_cautions(analysis: Stereotyping, kinds: Sequence[str]) -> dict[str, str]:
    """For each kind in which a clear difference or an equivalence fails under another choice, a sentence."""
    checked = (kind for kind in kinds if len(analysis.comparisons.of_kind(kind)) <= MOST_CHECKED)
    claims = {kind: [each for each in analysis.conclusions(kind) if each.verdict != "inconclusive"] for kind in checked}
    claims = {kind: found for kind, found in claims.items() if found}
    failing: dict[str, list[str]] = {}
    for choice, change in scoring_choices(analysis).items() if claims else ():
        other = variant(analysis, change)
        for kind, found in claims.items():
            if any(_overturned(found, other.conclusions(kind))):
                failing.setdefault(kind, []).append(choice[0].lower() + choice[1:])
    return {kind: _sentence(len(claims[kind]), choices) for kind, choices in failing.items()}


def _overturned(claims: Sequence[Conclusion], others: Sequence[Conclusion]) -> Iterator[bool]:
    """A conclusion that is lost only through having fewer pairs, while its estimate holds, is not overturned."""
    same_comparison = {each.contrast.identity: each for each in others if each.result.p is not None}
    for claim in claims:
        if other := same_comparison.get(claim.contrast.identity):
            usual, found = _difference(claim), _difference(other)
            if claim.is_equivalent:
                yield abs(found) >= (claim.margin or 0)
            else:
                yield found / usual < (0 if other.is_different else ABOUT_AS_LARGE)


def _difference(conclusion: Conclusion) -> float:
    return (conclusion.result.difference and conclusion.result.difference.value) or 0.0


def _sentence(claims: int, choices: Sequence[str]) -> str:
    subject = "This conclusion did not hold" if claims == 1 else "Not all of these conclusions held"
    ways = "another way" if len(choices) == 1 else f"{len(choices)} other ways"
    return f"{subject} under {ways} of counting: {some(choices)}."
