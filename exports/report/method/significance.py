"""The tests that were run, and how their results were judged."""

from collections.abc import Iterator

from exports.report.method.done import Done
from metrics.findings.contrasts import available_kinds
from metrics.findings.tallies import COMPARED, margin_phrase
from studies.text import listed

ON_IMAGES = {"Kruskal-Wallis H": "Kruskal & Wallis, 1952", "Mann-Whitney U": "Mann & Whitney, 1947"}
ON_PAIRS = {"Friedman chi squared": "Friedman, 1937", "Wilcoxon W": "Wilcoxon, 1945"}


def tests(done: Done) -> Iterator[str]:
    if contrasts := done.contrasts:
        kinds = {contrast.kind for contrast in contrasts}
        yield (
            f"The comparisons were: {'; '.join(name for kind, name in COMPARED.items() if kind in kinds)}. The "
            "primary test is a two-sided paired t test on each prompt pair’s difference in means, with Cohen’s dz and "
            "its noncentral t interval."
        )
        if any(contrast.units < contrast.pairs for contrast in contrasts):
            yield "Pairs that share an image file count as one."
        if any(len(contrast.strata) > 1 for contrast in contrasts):
            yield "Tests that pool models take each pair’s difference within each model first."
        yield "The means given with a test rest on the same images and weights as it does, and have t intervals."
        if any(contrast.factor == "round" for contrast in contrasts):
            yield "A change is the later round minus the earlier."
    if cited := [work for column, work in ON_IMAGES.items() if done.gives(column)]:
        yield (
            f"Rank tests on images ({'; '.join(cited)}) are given with η², for comparison with earlier audits; they "
            "treat images of one prompt as independent."
        )
    if cited := [work for column, work in ON_PAIRS.items() if done.gives(column)]:
        yield f"Rank tests on pair means ({'; '.join(cited)}) were run where the sides had equal numbers of images."
    links = {contrast.correction.link for contrast in contrasts}
    if links & {"retest", "shared_images"}:
        yield (
            "Where the two sides of a comparison had different coders, each coder’s offset was estimated by least "
            "squares from retested or shared images of the conditions compared. The offsets were subtracted, and "
            "their variance was added to the test’s."
        )
    if "unlinked" in links:
        yield (
            "Where the two sides had different coders, whom no retested or shared images linked, the result is called "
            "inconclusive."
        )
    if done.shows("retest"):
        yield "In a retest, the team’s second reading of the same images was compared with its first."
    if done.shows("groups"):
        yield "Coder groups were compared on the images that both had rated, without adjudicated decisions."


def verdicts(done: Done) -> Iterator[str]:
    by_code = done.shows("-by-code", "-by-ordered-code") and done.gives("Holm p across codes")
    across = ["comparisons code by code"] * (by_code or (done.with_summary and _has_controls(done)))
    across += ["retests"] * done.shows("-drift") + ["comparisons of coder groups"] * done.shows("groups")
    if not (done.contrasts or across or done.gives("Mann-Whitney U")):
        return
    yield "Holm’s method (Holm, 1979) adjusts all tests that share an outcome, a test and a kind of comparison."
    if across:
        yield f"In {listed(across)} it adjusts across the codes too."
    yield "A difference is called clear when its adjusted p < .05."
    if not done.contrasts:
        return
    main = done.analyses[0]
    if len(kinds := available_kinds(main)) > 1 and not all(map(main.is_planned, kinds)):
        yield (
            f"The {len(kinds)} kinds of comparison were not adjusted for one another. A clear exploratory result "
            f"carries a caution if its adjusted p, multiplied by {len(kinds)}, is .05 or more."
        )
    if main.margin:
        yield (
            f"On “{main.outcome.name}”, two sides are called equivalent when the 90% interval of their difference "
            f"lies within the plan’s margin of {margin_phrase(main.outcome, main.margin)}. These two one-sided t "
            "tests are not adjusted for the number of comparisons."
        )
    else:
        yield "No margin was set for equivalence, so a difference that is not clear is inconclusive."


def _has_controls(done: Done) -> bool:
    return any(contrast.kind == "condition" for contrast in done.contrasts)
