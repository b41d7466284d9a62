"""The analysis plan, the statistics and the software."""

import platform
from collections.abc import Iterator
from importlib import metadata

from exports.report.method.checks import checks
from exports.report.method.done import Done
from exports.report.method.estimates import agreement, intervals, values
from exports.report.method.materials import day
from exports.report.method.significance import tests, verdicts
from metrics.data.dataset import Dataset
from metrics.data.records import Records
from metrics.document.blocks import Block, Bullets, Text
from metrics.findings.plan import plan_terms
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


def statistics(data: Dataset, done: Done | None = None) -> Iterator[Block]:
    """Only what was done. Without `done`, that is how answers became values, and no more."""
    done = done or Done(data)
    if not data.ratings:
        yield Text("There are no ratings yet, so no statistics of coding were computed.")
        return
    for paragraph in (agreement, values, intervals, tests, verdicts, checks):
        if text := " ".join(paragraph(done)):
            yield Text(text)


def software(alpha_check: str = "") -> Iterator[Block]:
    libraries = listed(f"{name} {metadata.version(package)}" for package, name in LIBRARIES.items())
    python = f"Python {platform.python_version()}"
    used = f"Results were computed by Tropescope {own_version()} on {python}, with {libraries}."
    yield Text(f"{used} {alpha_check}".strip())
