"""The analysis plan, the statistics and the software."""

import platform
from collections.abc import Iterator
from importlib import metadata

import numpy as np

from coding.models import Code
from exports.report.method.materials import day
from metrics.data.dataset import Dataset
from metrics.data.records import Records
from metrics.document.blocks import Block, Bullets, Text
from metrics.findings.plan import plan_terms
from metrics.plans import current_plan
from studies.text import counted, listed
from studies.version import own_version

LIBRARIES = {"django": "Django", "numpy": "NumPy", "scipy": "SciPy", "matplotlib": "Matplotlib"}


def plans(records: Records) -> Iterator[Block]:
    every = list(records.study.analysis_plans.all())
    if not every:
        yield Text("No analysis plan was recorded, so every comparison is exploratory.")
        return
    for plan in every:
        what = "An analysis plan was recorded" if plan.number == 1 else "The plan was amended"
        before = counted(plan.ratings_before, "rating")
        when = (
            f"when the study already had {before}" if plan.ratings_before else "before any rating entered the results"
        )
        yield Text(f"{what} on {day(plan.created_at)}, {when}:")
        yield Bullets([f"{heading}: {text}" for heading, text in plan_terms(records, plan).items()])
    left_out = " Prompts that it leaves out still count towards agreement." if every[-1].without_tags else ""
    yield Text(
        f"The paired tests that the {'latest ' if len(every) > 1 else ''}plan names are marked as planned, and all "
        f"else is exploratory.{left_out} Investigators could see results while coding went on."
    )


def statistics(data: Dataset) -> Iterator[Block]:
    has_order = data.scales or any(code.kind == Code.Kind.ORDINAL for code in data.codes)
    ordered = (
        " Ordered codes and sums on a scale took alpha at the ordinal level, weighted kappa (Cohen, 1968) and "
        "intraclass correlations (Shrout & Fleiss, 1979)."
    )
    yield Text(
        "Agreement was measured on independent answers with Krippendorff’s alpha (Krippendorff, 2004). Alpha was read "
        "as reliable from .800 if its interval stayed above .667, and otherwise as tentative from .667; a code whose "
        "answers hardly varied was not judged. Percent agreement, Fleiss’ kappa (Fleiss, 1971), AC1 (Gwet, 2008) and "
        f"Cohen’s kappa (Cohen, 1960) are also given.{ordered if has_order else ''} “Not sure” was treated as missing "
        "in these coefficients."
    )
    selection = data.selection
    combined = "majority answer, with ties halfway" if selection.combine == "majority" else "mean answer"
    not_sure = "left out" if selection.not_sure == "missing" else f"counted as {selection.not_sure} on yes/no codes"
    degree = (
        " Its degree of stereotyping is the sum over a scale, and is missing if any code is." if data.scales else ""
    )
    yield Text(
        f"An image’s value on a code is the adjudicated decision if there is one, and otherwise its coders’ "
        f"{combined}; “Not sure” was {not_sure}.{degree} Intervals for coefficients and means are 95% jackknife "
        "intervals (Efron & Tibshirani, 1993) that leave out one prompt pair at a time, because the images of a pair "
        "are alike. Where there are fewer than five pairs they leave out one image at a time. A share that rests "
        "on fewer than 10 images with the code, or without it, has a score interval at the effective sample size "
        "(Wilson, 1927)."
    )
    yield Text(
        "Each comparison varies one of round, model and condition and holds the others fixed, or pools over models. "
        "The primary test is a two-sided paired t test on each prompt pair’s difference in means, with Cohen’s dz and "
        "its noncentral t interval. Pairs that share an image file count as one. Pooled tests take that difference "
        "within each model first, and the means given with a test rest on its pairs, models and weights. A change is "
        "the later round minus the earlier. Rank tests on images (Kruskal & Wallis, 1952; "
        "Mann & Whitney, 1947) are given for comparison with earlier audits; they treat images of one prompt as "
        "independent. Rank tests on pair means (Friedman, 1937; Wilcoxon, 1945) were run only where the sides have "
        "equal numbers of images. Holm’s method (Holm, 1979) adjusts all tests that share an outcome, a test and a "
        "kind of comparison; tables by code, of retests and of coder groups adjust across the codes. A difference is "
        "called clear when its adjusted p < .05. No step of these statistics is random."
    )
    plan = current_plan(data.study)
    equivalence = (
        "Two sides are called equivalent when the 90% interval of their difference lies within the plan’s margin "
        "(two one-sided t tests, not adjusted). "
        if plan and plan.margin
        else "No margin was set for equivalence, so a difference that is not clear is inconclusive. "
    )
    if np.isin(data.coders_per_image(), [0, len(data.coders)]).all():  # Every coder rated every coded image.
        yield Text(equivalence.strip())
        return
    yield Text(
        f"{equivalence}Where the two sides of a comparison had different coders, each coder’s offset was estimated by "
        "least squares from retested and shared images of the conditions compared. The offsets were subtracted, and "
        "their variance was added to the test’s. If no such images linked the coders, the result is called "
        "inconclusive."
    )


def software(alpha_check: str = "") -> Iterator[Block]:
    libraries = listed(f"{name} {metadata.version(package)}" for package, name in LIBRARIES.items())
    python = f"Python {platform.python_version()}"
    used = f"Results were computed by Tropescope {own_version()} on {python}, with {libraries}."
    yield Text(f"{used} {alpha_check}".strip())
