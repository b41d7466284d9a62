"""Locks between the processes that share a data folder. The system releases one when its process dies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files import locks

from studies.errors import UserError

IN_USE = "in-use"


def lock_path(name: str) -> Path:
    return Path(settings.DATA_FOLDER) / "locks" / name


@contextmanager
def try_lock(name: str, *, shared: bool = False, without_locks: bool = False) -> Iterator[bool]:
    """Whether the lock was free, and so is held until the block ends. It never waits.

    Some clusters' file systems have no locks, and a full disk has no room for one. `without_locks` is the answer there.
    """
    path, kind = lock_path(name), locks.LOCK_SH if shared else locks.LOCK_EX
    with ExitStack() as held:
        try:
            path.parent.mkdir(exist_ok=True)
            free = locks.lock(held.enter_context(path.open("a+b")), kind | locks.LOCK_NB)
        except OSError:
            free = without_locks
        yield free


@contextmanager
def using_the_data() -> Iterator[None]:
    """Held by every server, worker and command, so that a backup is never restored under one."""
    with try_lock(IN_USE, shared=True, without_locks=True) as free:
        if not free:
            raise UserError("A backup is being restored into this data folder. Try again when that has finished.")
        yield


@contextmanager
def replacing_the_data() -> Iterator[None]:
    with try_lock(IN_USE, without_locks=True) as free:
        if not free:
            raise UserError(
                "Nothing was restored: a server, worker or command is using this data folder. Stop it, and try again."
            )
        yield
