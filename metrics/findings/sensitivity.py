"""Would the conclusions hold under other reasonable choices?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coding.codec import NOT_SURE
from coding.models import Code
from metrics.analysis.agreement import code_question
from metrics.analysis.contrast import Contrast
from metrics.analysis.people import nobody_outcome, shows_people, with_people_only
from metrics.analysis.stereotyping import Stereotyping
from metrics.data.selection import COMBINE
from metrics.document import numbers
from metrics.document.blocks import Block, DotChart, Exhibit, Text
from metrics.document.tables import Column, Entry, table
from metrics.findings import common
from metrics.findings.comparison_tables import p_entry
from metrics.findings.comparisons import available_kinds
from metrics.findings.contrasts import difference_axis, direction_note, kind_name, row_names, shared_place
from metrics.findings.people import is_about_people, people_findings
from metrics.findings.stereotyping import no_values
from metrics.findings.verdicts import coder_cautions
from metrics.stats import means
from metrics.stats.significance import SIGNIFICANCE_LEVEL
from studies.text import counted

MAIN = "Main analysis"
PEOPLE_ONLY, RELIABLE_ONLY = "People only", "Reliable codes only"
NOTHING_TO_VARY = (
    "The usual other ways of counting do not apply to these ratings, so none was tried. That does not show that the "
    "results are robust."
)
MOST_CONTRASTS = 8
MOST_TAG_VALUES = 12  # A tag with more values names single prompts, not kinds of prompt.
MOST_TAGS = 20
ABOUT_AS_LARGE = 0.8  # of the main estimate

# A name, and the change to the selection. "people_only" and "codes" change the images and the scale instead.
Alternatives = dict[str, dict[str, Any]]


def scoring_choices(analysis: Stereotyping) -> Alternatives:
    """Only those that can make a difference here."""
    data, selection, codes = analysis.data, analysis.data.selection, analysis.outcome.codes
    other = "majority" if selection.combine == "mean" else "mean"
    choices: Alternatives = {}
    if (data.coders_per_image() > 2).any():  # The majority of two answers, with a tie halfway, is their mean.
        choices[COMBINE[other]] = {"combine": other}
    if any(code.kind == Code.Kind.YES_NO and (data.answers(code) == NOT_SURE).any() for code in codes):
        for rule, name in (("missing", "left out"), ("yes", "as yes"), ("no", "as no")):
            if rule != selection.not_sure:
                choices[f"“Not sure” {name}"] = {"not_sure": rule}
    if any((code.key, code.meaning) in data.records.decisions for code in codes):
        choices["Without adjudicated decisions"] = {"decisions": False}
    if 0 < len(reliable := _reliable_codes(analysis)) < len(codes):
        choices[RELIABLE_ONLY] = {"codes": reliable}
    nobody = None if is_about_people(analysis) else nobody_outcome(data)
    if nobody and (~shows_people(data, nobody) & ~np.isnan(analysis.values)).any():
        choices[PEOPLE_ONLY] = {"people_only": True}
    if selection.without_tags:
        choices["With every prompt"] = {"without_tags": ()}
    prompts = data.records.prompts_by_tag
    values = Counter(tag.partition("=")[0] for tag in prompts)
    tags = [tag for tag in prompts if values[tag.partition("=")[0]] <= MOST_TAG_VALUES]
    tags = [tag for tag in tags if 0 < np.isin(data.design.prompt_ids, prompts[tag]).sum() < len(data.design)]
    return choices | {f"Without {tag}": {"without_tags": (*selection.without_tags, tag)} for tag in tags[:MOST_TAGS]}


def _reliable_codes(analysis: Stereotyping) -> tuple[Code, ...]:
    """Of a scale: those whose alpha reaches .667."""
    if analysis.outcome.rule != "sum":
        return ()
    independent = analysis.data.independent()
    verdicts = {code.key: code_question(independent, code).guidance.verdict for code in analysis.outcome.codes}
    return tuple(code for code in analysis.outcome.codes if verdicts[code.key] in ("reliable", "tentative"))


def variant(analysis: Stereotyping, change: dict[str, Any]) -> Stereotyping:
    if "people_only" in change:
        return with_people_only(analysis)
    if "codes" in change:
        return Stereotyping(analysis.data, replace(analysis.outcome, codes=change["codes"]))
    return Stereotyping(analysis.data.varied(**change), analysis.outcome)


def _explained(variants: dict[str, Stereotyping]) -> str:
    """For a table's note: the rows that their names do not explain."""
    note = ""
    if RELIABLE_ONLY in variants:
        kept, every = variants[RELIABLE_ONLY].outcome.codes, variants[MAIN].outcome.codes
        dropped = common.some([f"“{code.name}”" for code in every if code not in kept], 8)
        note += (
            f" “{RELIABLE_ONLY}” sums the {len(kept)} of {len(every)} codes that are reliable or tentative "
            f"(α of .667 or more), so its range is smaller. It leaves out {dropped}."
        )
    if PEOPLE_ONLY in variants:
        note += f" “{PEOPLE_ONLY}” keeps the images in which most coders saw one or more people."
    return note


def robustness_findings(analysis: Stereotyping, choices: Alternatives, kind: str = "") -> list[Block]:
    """The other choices, and then what images without people could explain."""
    return [*sensitivity_findings(analysis, choices, kind), *people_findings(analysis)]


def group_choices(analysis: Stereotyping) -> Alternatives:
    return {f"Only “{group}” coders": {"group": group} for group in analysis.data.groups}


@dataclass(frozen=True)
class Row:
    choice: str
    name: str
    contrast: Contrast | None  # None where the choice leaves no images to compare


def sensitivity_findings(
    analysis: Stereotyping, choices: Alternatives, kind: str = "", *, under: str = "under other choices"
) -> list[Block]:
    if not analysis.cells:
        return no_values(analysis)
    if not choices:
        return [Text(NOTHING_TO_VARY, "lead")]
    variants = {MAIN: analysis} | {name: variant(analysis, change) for name, change in choices.items()}
    kinds = available_kinds(analysis)
    kind = kind if kind and analysis.comparisons.of_kind(kind) else next(iter(kinds), "")
    tested = [contrast for contrast in analysis.comparisons.of_kind(kind) if contrast.shown.p is not None]
    title = f"{analysis.outcome.name} {under}"
    return list(_contrasts(variants, tested, title) if tested else _means(variants, title))


def _contrasts(variants: dict[str, Stereotyping], tested: Sequence[Contrast], heading: str) -> Iterator[Block]:
    main, outcome = tested[:MOST_CONTRASTS], variants[MAIN].outcome
    found = {name: {c.identity: c for c in each.comparisons.contrasts} for name, each in variants.items()}
    rows = [
        Row(choice, name, found[choice].get(contrast.identity))
        for contrast, name in zip(main, row_names(main), strict=True)
        for choice in variants
    ]
    yield Text(_summary(rows, len(variants) - 1), "lead")
    yield from (Text(caution, "warning") for caution in coder_cautions(variants[MAIN].conclusions(main[0].kind)))
    if len(tested) > len(main):
        yield Text(f"This covers the first {len(main)} of {len(tested):,} comparisons.")
        yield Text("Choose a round, model or condition to see the others.", "advice")
    columns = [
        Column("Comparison", visible=len(main) > 1),
        Column("Choice"),
        Column("Pairs", numbers.count),
        Column("Difference", common.difference_format(outcome), interval=True),
        Column("dz", numbers.decimal),
        Column("p", numbers.p_value),
    ]
    entries: list[list[Entry]] = []
    for row in rows:
        if row.contrast is None:
            entries.append([row.name, row.choice, 0, None, None, None])
        else:
            test = row.contrast.shown
            entries.append([row.name, row.choice, row.contrast.pairs, test.difference, test.cohen_dz, p_entry(test)])
    points = [
        point
        for row in rows
        if row.contrast
        for point in common.points_of(row.choice, row.contrast.shown.difference, row.name)
    ]
    axis = difference_axis(outcome, main)
    kind = kind_name(main[0])
    title = f"{heading}: {kind[0].lower()}{kind[1:]}{shared_place(main)}"
    chart = DotChart(title, axis, points, references=[0], percent=outcome.is_share, note=common.LINES)
    note = (
        f"{axis}, with unadjusted paired t tests. Each row changes one choice.{_explained(variants)} {common.BRACKETS}"
    )
    content = table(title, columns, entries, direction_note(main[0]) + note)
    yield Exhibit(
        "sensitivity", content, chart if common.fits_a_figure(points) else None, len(rows) > common.MOST_PRINTED_TESTS
    )


def _conclusion(contrast: Contrast | None) -> int | None:
    """The direction of a clear difference, 0 for none, or None if there is no test."""
    if contrast is None or contrast.shown.p is None:
        return None
    return int(np.sign(contrast.shown.statistic or 0)) if contrast.shown.p < SIGNIFICANCE_LEVEL else 0


def _only_less_precise(contrast: Contrast, main: Contrast) -> bool:
    """Whether a clear difference is lost through having fewer pairs, while its estimate holds."""
    found, usual = ((each.shown.difference and each.shown.difference.value) or 0 for each in (contrast, main))
    lost = bool(_conclusion(main)) and _conclusion(contrast) == 0
    return lost and contrast.pairs < main.pairs and found / usual >= ABOUT_AS_LARGE


def _summary(rows: Sequence[Row], choices: int) -> str:
    main = {row.name: row.contrast for row in rows if row.choice == MAIN and row.contrast}
    untested = list(dict.fromkeys(row.choice for row in rows if _conclusion(row.contrast) is None))
    changed: list[str] = []
    thinned: dict[str, str] = {}
    for row in rows:
        if row.contrast and _conclusion(row.contrast) not in (None, _conclusion(main[row.name])):
            if _only_less_precise(row.contrast, main[row.name]):
                thinned.setdefault(row.choice, f"{row.choice} ({row.contrast.pairs} of {main[row.name].pairs} pairs)")
            elif row.choice not in changed:
                changed.append(row.choice)
    tried = counted(choices, "other choice")
    if changed:
        finding = f"Whether a difference is clear, or its direction, changes under {len(changed)} of {tried}: "
        finding += f"{common.some([f'“{choice}”' for choice in changed])}."
    elif thinned:
        finding = f"Of {tried} tried, none reverses a clear difference or makes it much smaller."
    else:
        finding = f"Of {tried} tried, none changes whether a difference is clear, or its direction."
    if thinned:
        finding += (
            " A difference is about as large or larger, but no longer clear with fewer pairs left, under: "
            f"{common.some(list(thinned.values()))}."
        )
    return finding + (f" Some tests could not be run under {_named(untested)}." if untested else "")


def _named(choices: Sequence[str]) -> str:
    return f"the choice{'s' * (len(choices) > 1)} {common.some([f'“{choice}”' for choice in choices])}"


def _means(variants: dict[str, Stereotyping], title: str) -> Iterator[Block]:
    outcome, show = variants[MAIN].outcome, common.value_format(variants[MAIN].outcome)
    found = {
        name: means.mean(each.values, each.data.design.units, each.outcome.bounds, each.data.design.weights)
        for name, each in variants.items()
    }
    points = [point for name, mean in found.items() for point in common.points_of(name, mean)]
    values = [point.value for point in points]
    yield Text(
        f"There is no paired comparison to check. The mean of “{outcome.name}” is {show(values[0])}, and runs from "
        f"{show(min(values))} to {show(max(values))} under other choices.",
        "lead",
    )
    columns = [Column("Choice"), Column("Images", numbers.count), Column("Mean", show, interval=True)]
    rows: list[list[Entry]] = [[name, variants[name].images, mean] for name, mean in found.items()]
    chart = DotChart(title, "Percent of images" if outcome.is_share else "Mean", points, percent=outcome.is_share)
    content = table(title, columns, rows, f"Each row changes one choice.{_explained(variants)} {common.BRACKETS}")
    yield Exhibit("sensitivity", content, chart if common.fits_a_figure(points) else None)
