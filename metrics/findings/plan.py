from metrics.analysis.comparisons import KINDS
from metrics.data.records import Records
from metrics.data.selection import COMBINE, NOT_SURE
from metrics.findings.verdicts import margin_phrase
from metrics.models import AnalysisPlan
from metrics.outcomes import outcomes_of
from studies.text import listed


def plan_terms(records: Records, plan: AnalysisPlan) -> dict[str, str]:
    """The plan in words, by heading."""
    then = outcomes_of(records.versions.get(plan.codebook_version, records.codebook)).get(plan.outcome)
    now = outcomes_of(records.codebook).get(plan.outcome)
    outcome = f"{then.name if then else plan.outcome}, as in codebook version {plan.codebook_version}"
    meanings = [{(code.key, code.meaning) for code in each.codes} if each else None for each in (then, now)]
    if meanings[0] != meanings[1]:
        outcome += "; its definition has changed since" if now else "; it has since been retired"
    terms = {
        "Primary outcome": outcome,
        "Planned comparisons": "; ".join(KINDS[kind] for kind in plan.contrasts),
        "Margin for equivalence": margin_phrase(then, plan.margin) if then and plan.margin else "",
        "Prompts left out": listed(f"those tagged “{tag}”" for tag in plan.without_tags) or "None",
        "Successors": listed(f"{new} succeeds {old}" for old, new in plan.successors),
        "An image’s value": COMBINE[plan.combine],
        "“Not sure” answers": NOT_SURE[plan.not_sure],
        "Notes": plan.notes,
    }
    return {heading: text for heading, text in terms.items() if text}
