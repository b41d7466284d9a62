"""How import, assignment, statistics, each export and each PI page grow from 12,000 images to 120,000.

    python benchmarks/scale.py [--images 12000] [--only WORD ...] [--keep FOLDER]

Exits with 1 if a step takes over 12 times the CPU time, needs 1 GB or more, or is a page whose queries grow.
CPU time depends less than the clock does on what else the machine is doing.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import HERE, MANAGE, STUDY, add_coders, import_study_images, run

GROWTH, MOST_GROWTH, MOST_MEGABYTES = 10, 12, 1000
PAGE_TURNS = 3
EXPORTS = [*(("ratings", format) for format in ("csv", "parquet", "sav", "xlsx", "qdpx", "archive")), ("images", "csv")]
Measure = tuple[str, float, float, int | None]  # the step, CPU seconds, peak MB and, for a page, its queries


def commands(folder: Path) -> Iterator[tuple[str, list[object]]]:
    yield "agreement", ["agreement", STUDY, "--format", "json"]
    yield "stereotyping", ["stereotyping", STUDY, "--format", "json"]
    yield "report", ["report", STUDY, "--output", folder / "report.html"]
    for table, format in EXPORTS:
        options = ["--table", table] if table != "ratings" else []
        yield (
            f"export {table} {format}",
            ["export", STUDY, "--output", folder / f"out.{format}", "--format", format, *options],
        )


def build(folder: Path, images: int) -> Iterator[Measure]:
    data, spare = folder / "data", folder / "assigned"
    steps = {"import_images": import_study_images(folder, images)}
    add_coders(data, 3)
    shutil.copytree(data, spare, ignore=shutil.ignore_patterns("files"))
    steps["assign"] = run(spare, MANAGE, "assign", STUDY, "--coders-per-image", 3)
    steps["import_ratings"] = run(data, MANAGE, "import_ratings", STUDY, folder / "ratings.csv")
    # Nothing is left to give out, but the batch pages now have to check every image's coders.
    steps["assign again"] = run(data, MANAGE, "assign", STUDY, "--coders-per-image", 3)
    return ((name, step.cpu_seconds, step.megabytes, None) for name, step in steps.items())


def measure(folder: Path, images: int, only: list[str]) -> Iterator[Measure]:
    if not folder.exists():
        yield from build(folder, images)
    for name, arguments in commands(folder):
        if not only or any(word in name for word in only):
            step = run(folder / "data", MANAGE, *arguments)
            yield name, step.cpu_seconds, step.megabytes, None


def measure_pages(folders: list[Path]) -> Iterator[list[Measure]]:
    """Each page's best time in each study. The studies take turns, because a shared machine's speed drifts."""
    turns = [[run(folder / "data", HERE / "scale_pages.py") for folder in folders] for _ in range(PAGE_TURNS)]
    studies = [([json.loads(each.output) for each in runs], runs[0].megabytes) for runs in zip(*turns, strict=True)]
    for name in studies[0][0][0]:
        yield [
            (f"page {name}", min(turn[name][0] for turn in found), megabytes, found[0][name][1])
            for found, megabytes in studies
        ]


def measure_both(folders: list[Path], only: list[str]) -> Iterator[Sequence[Measure]]:
    yield from zip(*(measure(folder, int(folder.name), only) for folder in folders), strict=True)
    if not only or "page" in only:
        yield from measure_pages(folders)


def main(folder: Path, images: int, only: list[str]) -> bool:
    print(f"| Step | {images:,} | {GROWTH * images:,} | Ratio | Peak MB | Queries |\n{'| --- ' * 6}|")
    folders = [folder / str(count) for count in (images, GROWTH * images)]
    held = True
    for (name, before, _, few), (_, after, megabytes, many) in measure_both(folders, only):
        holds = after <= MOST_GROWTH * before and megabytes < MOST_MEGABYTES and (many or 0) <= (few or 0)
        queries, verdict = "" if few is None else f"{few}, {many}", "" if holds else " (missed)"
        print(
            f"| {name}{verdict} | {before:.2f} | {after:.2f} | {after / before:.1f} | {megabytes:.0f} | {queries} |",
            flush=True,
        )
        held &= holds
    return held


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=12_000, help="the smaller size")
    parser.add_argument("--only", nargs="+", default=[], metavar="WORD", help="such as: page csv agreement")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the studies here, or use those that are")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(options.keep or Path(temporary), options.images, options.only))
