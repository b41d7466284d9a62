"""The report's opening: every planned result, the main others, and what qualifies them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from generation.runs.outcomes import refusal_rates, refusal_summary, shortfalls
from metrics.analysis.comparisons import KINDS
from metrics.analysis.stereotyping import Stereotyping
from metrics.document.blocks import Block, Text
from metrics.findings.cautions import agreement_warnings, cautions_on, unfinished_warning
from metrics.findings.comparisons import available_kinds
from metrics.findings.stereotyping import overall_level
from metrics.findings.verdicts import COMPARED, overview
from studies.models import Study
from studies.text import counted

OVER_TIME = ("round_pooled", "round", "gap")


def outcome_summary(analysis: Stereotyping) -> Iterator[Block]:
    if not analysis.cells:
        yield Text(f"No image has a value on “{analysis.outcome.name}” yet.")
        return
    yield Text(overall_level(analysis))
    available = available_kinds(analysis)
    main = [*available[:1], "condition", *OVER_TIME]
    kinds = [kind for kind in available if analysis.is_planned(kind) or kind in main]
    said: set[str] = set()
    for kind in kinds:
        cautions = [caution for caution in cautions_on(analysis, kind) if caution not in said]
        said.update(cautions)
        yield Text(
            " ".join([overview(analysis.outcome, analysis.conclusions(kind)), *cautions, _status(analysis, kind)])
        )
    for kind in KINDS:
        if analysis.is_planned(kind) and not analysis.comparisons.of_kind(kind):
            yield Text(f"The plan names a comparison {COMPARED[kind]}, but the coded images do not allow it.")
    if kinds:
        yield from map(
            Text, [*agreement_warnings(analysis.data, [analysis.outcome]), *unfinished_warning(analysis.data.study)]
        )


def _status(analysis: Stereotyping, kind: str) -> str:
    """Dated from the version of the plan since which this analysis has stood unchanged."""
    if not analysis.is_planned(kind):
        return "This analysis was exploratory."
    plans = analysis.data.study.analysis_plans.order_by("-number")
    unchanged = takewhile(lambda plan: kind in plan.contrasts and analysis.follows(plan), plans)
    *_, first = analysis.plan, *unchanged
    assert first
    if first.ratings_before:
        return f"This analysis entered the plan when the study already had {counted(first.ratings_before, 'rating')}."
    return "This analysis was planned before any rating entered the results."


def first_leads(blocks: Iterable[Block], most: int) -> Sequence[Block]:
    leads = (Text(block.text) for block in blocks if isinstance(block, Text) and block.role == "lead")
    return list(islice(leads, most))


def generation_summary(study: Study) -> Iterator[Block]:
    rates = refusal_rates(study)
    if any(rate.tally.declined for rate in rates):
        yield Text(f"{refusal_summary(rates)} The results describe only what the models agreed to draw.")
    if unanswered := sum(each.unsent + each.failed for each in shortfalls(study)):
        yield Text(f"Generation was incomplete: {counted(unanswered, 'planned request')} failed or went unsent.")
