"""Locks between the processes that share a data folder. The system releases one when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files import locks


def lock_path(name: str) -> Path:
    folder = Path(settings.DATA_FOLDER) / "locks"
    folder.mkdir(exist_ok=True)
    return folder / name


@contextmanager
def try_lock(name: str, *, shared: bool = False) -> Iterator[bool]:
    """Whether the lock was free, and so is held until the block ends. It never waits."""
    kind = locks.LOCK_SH if shared else locks.LOCK_EX
    with lock_path(name).open("ab") as file:
        yield locks.lock(file, kind | locks.LOCK_NB)
