"""The audit's Table 2: for each model, newer against older and each condition against its controls."""

from collections.abc import Iterator

from exports.report.audit_tables.groups import Groups
from generation.models import CONTROL
from metrics.analysis.comparisons import Adjusted
from metrics.analysis.contrast import Contrast
from metrics.document import numbers
from metrics.document.blocks import Block, Exhibit, Text
from metrics.document.tables import Column, Entry, table
from metrics.findings.common import level_name
from metrics.stats.ranks import mann_whitney
from metrics.stats.significance import SIGNIFICANCE_LEVEL
from studies.text import counted

NOTE = (
    "Mann-Whitney tests on images. Subscript 1 is the side named first. U is the smaller of the two sides’ statistics, "
    "as in that audit. z is positive where the side named first is higher; that audit prints it with a minus sign "
    "either way. Only p has the continuity correction. Holm p is adjusted over all comparisons of the same kind, any "
    "between rounds of controls included. η² = z² / (N − 1)."
)


def comparisons(groups: Groups) -> Iterator[Block]:
    analysis = groups.analysis
    rounds = [each for each in analysis.comparisons.of_kind("round") if each.within["condition"] != CONTROL]
    controls = analysis.comparisons.of_kind("condition_by_model")
    if not (rounds or controls):
        return
    tests = {contrast: analysis.tests[contrast]["mann_whitney"] for contrast in [*rounds, *controls]}
    yield Text(_summary({"between rounds": rounds, "with the controls": controls}, tests))
    columns = [
        Column("Model", visible="model" in groups.shown),
        Column("Comparison"),
        *_side_columns("₁", "First"),
        *_side_columns("₂", "Second"),
        Column("U", numbers.rank_sum, csv_label="Mann-Whitney U"),
        Column("z", numbers.decimal),
        Column("p", numbers.p_value),
        Column("Holm p", numbers.p_value),
        Column("η²", numbers.coefficient, csv_label="Eta squared"),
    ]
    rows = [_row(groups, contrast, test) for contrast, test in tests.items()]
    title = f"{groups.outcome.name}: later against earlier rounds, and conditions against controls"
    yield Exhibit("audit-overview", table(title, columns, rows, NOTE))


def _side_columns(subscript: str, side: str) -> list[Column]:
    return [
        Column(f"n{subscript}", numbers.count, visible=False, csv_label=f"{side} side images"),
        Column(f"M{subscript}", numbers.decimal, csv_label=f"{side} side mean"),
        Column(f"Mdn{subscript}", numbers.decimal, csv_label=f"{side} side median"),
    ]


def _row(groups: Groups, contrast: Contrast, adjusted: Adjusted) -> list[Entry]:
    order = -1 if contrast.factor == "round" else 1  # A change is later minus earlier.
    (first, second), levels = contrast.strata[0][::order], contrast.levels[::order]
    test = mann_whitney(first.values, second.values)
    assert test.statistic is not None
    fixed = "condition" if contrast.factor == "round" else "round"
    place = f" ({level_name(contrast.within, fixed)})" if fixed in groups.shown else ""
    return [
        level_name(contrast.within, "model") if contrast.factor == "round" else groups.own_model(first),
        f"{levels[0]} − {levels[1]}{place}",
        *(entry for cell in (first, second) for entry in (len(cell.values), float(cell.values.mean()), cell.median)),
        min(test.statistic, len(first.values) * len(second.values) - test.statistic),
        *(test.z, test.p, adjusted.p_holm, test.eta_squared),
    ]


def _summary(kinds: dict[str, list[Contrast]], tests: dict[Contrast, Adjusted]) -> str:
    counts = []
    for kind, contrasts in kinds.items():
        if contrasts:
            p_values = [tests[contrast].p_holm for contrast in contrasts]
            clear = sum(p is not None and p < SIGNIFICANCE_LEVEL for p in p_values)
            counts.append(f"{clear or 'none'} of {counted(len(contrasts), 'comparison')} {kind}")
    sentences = [f"After Holm adjustment, the Mann-Whitney test finds a difference in {' and in '.join(counts)}."]
    if any(contrast.correction.link != "same" for contrast in tests):
        sentences.append("In some or all of these the two sides’ coders differ, which can itself make a difference.")
    return " ".join([*sentences, "A test that finds no difference does not show that there is none."])
