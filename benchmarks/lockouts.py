"""The longest that a coder's save has to wait for SQLite's one write lock during each large change.

    python benchmarks/lockouts.py [--images 120000] [--only WORD ...] [--keep FOLDER]

A save gives up after 20 seconds. Exits with 1 if any wait reaches half of that. `--keep` shares scale.py's studies.
"""

import argparse
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from harness import MANAGE, STUDY, copy_database, run
from scale import assign, import_images, import_ratings

MOST_SECONDS = 10
SHELL = """
from coding import team
from coding.assigning.changes import close_batch, rebalance
from studies.jobs.running import work_on
from studies.models import Study
study = Study.objects.get()
coder = study.members.get(name="c1")
{change}
for job in study.jobs.filter(state="waiting"):
    work_on(job.pk)
"""


def changes(folder: Path) -> dict[str, tuple[str, list[object]]]:
    """Each with the data folder that it starts from, and its command."""

    def shell(change: str) -> list[object]:
        return ["shell", "--verbosity", 0, "--command", SHELL.format(change=change)]

    return {
        "`assign`, a fourth coder for each image": ("assigned", ["assign", STUDY, "--coders-per-image", 4]),
        "`import_ratings`, into open assignments": ("assigned", ["import_ratings", STUDY, folder / "ratings.csv"]),
        "Undoing that import": ("data", ["undo_import", STUDY, 2]),
        "Evening out work": ("assigned", shell("rebalance(study, None)")),
        "Closing the batch": ("assigned", shell("close_batch(study.batches.get(), None)")),
        "A coder leaves with all images open": ("assigned", shell("team.leave(coder, coder)")),
        "A coder has all answers erased": ("data", shell("team.leave(coder, coder, erase_ratings=True)")),
    }


def longest_wait(data: Path, command: list[object]) -> tuple[float, float]:
    """With the seconds that the whole command took."""
    longest = 0.0
    database = sqlite3.connect(data / "tropescope.sqlite3", timeout=3600, isolation_level=None)
    with closing(database), ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, data, MANAGE, *command)
        while not running.done():
            started = time.perf_counter()
            database.execute("BEGIN IMMEDIATE")
            longest = max(longest, time.perf_counter() - started)
            database.execute("ROLLBACK")
            time.sleep(0.05)
    return longest, running.result().seconds


def main(folder: Path, only: list[str]) -> bool:
    if not folder.exists():
        for step in (import_images, assign, import_ratings):
            step(folder)
    print("| Change | Takes | Longest wait |\n| --- | --- | --- |")
    held = True
    for name, (start, command) in changes(folder).items():
        if only and not any(word in name for word in only):
            continue
        with tempfile.TemporaryDirectory() as temporary:
            data = copy_database(folder / start, Path(temporary))
            run(data, MANAGE, "add_member", STUDY, "c4", "--role", "coder")
            wait, seconds = longest_wait(data, command)
        print(f"| {name} | {seconds:.0f} s | {wait:.1f} s |", flush=True)
        held &= wait < MOST_SECONDS
    return held


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=120_000)
    parser.add_argument("--only", nargs="+", default=[], metavar="WORD", help="such as: Closing leaves")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the study here, or use the one that is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main((options.keep or Path(temporary)) / str(options.images), options.only))
