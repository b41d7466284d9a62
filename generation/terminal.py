"""What the long-running commands share: a progress bar, and the --shard option."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

from studies.errors import UserError
from studies.progress import Progress
from studies.text import quoted

LOG_SECONDS = 60


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on standard error or, in a log such as Slurm's, a line a minute."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    logged_at = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal logged_at
        bar.update(task, completed=done, total=total)
        if not console.is_terminal and time.monotonic() - logged_at > LOG_SECONDS:
            console.print(f"{label}: {done / max(total, 1):.0%}")
            logged_at = time.monotonic()

    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield show


def read_shard(text: str) -> tuple[int, int]:
    """Shard N/N is shard 0/N, so that an array can count from 0 or from 1."""
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if not match or int(match[2]) < max(int(match[1]), 1):
        raise UserError(f"--shard takes a part and the number of parts, such as 3/8, not {quoted(text)}.")
    return int(match[1]) % int(match[2]), int(match[2])
