"""The sensitivity analyses that were run."""

from collections.abc import Iterator
from typing import Any

from exports.report.method.done import Done
from metrics.analysis.stereotyping import Stereotyping
from metrics.findings.common import some
from metrics.findings.sensitivity import scoring_choices
from studies.text import listed

OTHER_WAY = {"mean": "with the coders’ mean answer", "majority": "with the coders’ majority answer"}


def checks(done: Done) -> Iterator[str]:
    if not done.analyses:
        return
    main = done.analyses[0]
    in_full = main.outcome.rule == "sum" or bool(main.plan and main.plan.outcome == main.outcome.key)
    in_summary = in_full and done.with_summary and bool(done.contrasts)
    if (in_summary or done.shows("sensitivity")) and (ways := list(_other_ways(main))):
        yield (
            f"As a sensitivity analysis, the analysis of “{main.outcome.name}” was repeated, changing one choice at a "
            f"time: {'; '.join(ways)}."
        )
        if in_summary:
            yield "The Summary says where a clear difference or an equivalence that it reports did not hold."
    if done.shows("nobody-shown"):
        yield "Each condition was also compared with its controls on how often an image shows nobody."


def _other_ways(analysis: Stereotyping) -> Iterator[str]:
    tags = []
    for name, change in scoring_choices(analysis).items():
        if len(change.get("without_tags", ())) > len(analysis.data.selection.without_tags):
            tags.append(f"“{change['without_tags'][-1]}”")
        else:
            yield _described(analysis, name, change)
    if tags:
        yield f"without the prompts tagged {some(tags, 8)}{', in turn' * (len(tags) > 1)}"


def _described(analysis: Stereotyping, name: str, change: dict[str, Any]) -> str:
    if "combine" in change:
        return OTHER_WAY[change["combine"]]
    if "not_sure" in change:
        return f"with {name}"
    if "codes" in change:
        dropped = listed(f"“{code.name}”" for code in analysis.outcome.codes if code not in change["codes"])
        return f"with only the codes whose agreement was reliable or tentative, and so without {dropped}"
    if "people_only" in change:
        return "with only the images in which most coders saw people"
    return name[0].lower() + name[1:]
