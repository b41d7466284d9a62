"""A verdict of equivalence is only as good as its margin, which the PI types."""

from collections.abc import Iterator, Sequence

from metrics.analysis.conclusions import Conclusion
from metrics.analysis.stereotyping import Stereotyping
from metrics.findings.verdicts import margin_phrase
from metrics.outcomes import Outcome

# Of the outcome's range. It is no standard: it only catches a slip, such as 5 typed for 5%.
WIDE = 0.2


def width_warning(outcome: Outcome, margin: float | None) -> str:
    if not margin or margin <= WIDE * outcome.span:
        return ""
    return (
        f"The margin of {margin_phrase(outcome, margin)} is {margin / outcome.span:.0%} of the outcome’s whole range, "
        "so even a large difference counts as equivalent."
    )


def margin_cautions(analysis: Stereotyping, conclusions: Sequence[Conclusion]) -> Iterator[str]:
    if not any(each.is_equivalent for each in conclusions):
        return
    if warning := width_warning(analysis.outcome, analysis.margin):
        yield warning
    plan = analysis.plan
    if plan and plan.ratings_before and plan.margin == analysis.margin:
        in_time = plan.study.analysis_plans.filter(outcome=plan.outcome, margin=plan.margin, ratings_before=0)
        if not in_time.exists():
            yield "The margin was chosen after coding had begun."
