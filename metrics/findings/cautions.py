"""Whether the coders agree well enough for a comparison to be trusted."""

from collections.abc import Iterable

from metrics.analysis.agreement import code_question, scale_question
from metrics.data.dataset import Dataset
from metrics.findings.common import some
from metrics.outcomes import Outcome

_WORDING = {
    "not_yet": "Agreement between coders is below α = .667 on {}, so read those results with caution.",
    "too_rare": "Answers vary too rarely on {} to tell whether coders agree, so read those results with caution.",
}


def agreement_warnings(data: Dataset, outcomes: Iterable[Outcome]) -> list[str]:
    """A scale is judged by its sum, and any other outcome by each of its codes."""
    independent, asked = data.independent(), list(outcomes)
    codes = {code.key: code for outcome in asked if outcome.rule != "sum" for code in outcome.codes}
    verdicts = {
        each.name: scale_question(independent, each.key).guidance.verdict for each in asked if each.rule == "sum"
    }
    verdicts |= {code.name: code_question(independent, code).guidance.verdict for code in codes.values()}
    return [
        wording.format(some(names, 8))
        for verdict, wording in _WORDING.items()
        if (names := [f"“{name}”" for name, found in verdicts.items() if found == verdict])
    ]
