"""Takes erased text out of SQLite's files.

`secure_delete` blanks a deleted row and a freed page. It misses two things: the copy that stays in a page's unused
middle when a row is moved to another page, and the earlier versions of pages in the write-ahead log.

VACUUM would reach the first, but locks coders out while it copies the whole database. Here only the tables that hold
erasable text are rewritten, one at a time.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction

from studies.bulk import paced
from studies.locks import try_lock
from studies.personal_fields import TABLES, Erasure

# A file in the data folder whose name starts so marks a step that is still owed.
TABLES_OWED, LOG_OWED = "erasure-tables-", "erasure-log-"
LOCK = "erasing"
# Emptying the log holds the write lock while it waits for readers, so each try must give up soon.
TRY_MILLISECONDS = 200
TRY_SECONDS = 5


@contextmanager
def overwriting_afterwards() -> Iterator[None]:
    """Around an erasure. What a kill or a long reader keeps it from doing, `finish_overwriting` does later."""
    if connection.vendor != "sqlite":
        yield
    elif connection.in_atomic_block:
        yield
        transaction.on_commit(lambda: _overwrite([_mark(TABLES_OWED)]))
    else:
        with try_lock(LOCK, shared=True):
            mark = _mark(TABLES_OWED)
            yield
            _overwrite([mark])


def finish_overwriting() -> None:
    """For a worker's upkeep."""
    if connection.vendor != "sqlite":
        return
    if _marks(TABLES_OWED):
        with try_lock(LOCK, without_locks=True) as nobody_is_erasing:
            left_over = _marks(TABLES_OWED) if nobody_is_erasing else []
        if left_over:
            _overwrite(left_over)
    _empty_log(seconds=0)


def _overwrite(marks: list[Path]) -> None:
    labels = [label for label, table in TABLES.items() if table.emptied_by(Erasure.EITHER)]
    for label in paced(labels):
        _rewrite(apps.get_model(label)._meta.db_table)
    _mark(LOG_OWED)
    for mark in marks:
        mark.unlink(missing_ok=True)
    _empty_log(TRY_SECONDS)


def _rewrite(table_name: str) -> None:
    """With foreign keys unchecked, SQLite empties a table by freeing all its pages. The same rows then go back."""
    table = connection.ops.quote_name(table_name)
    with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE kept AS SELECT * FROM {table}")
        cursor.execute(f"DELETE FROM {table}")
        cursor.execute(f"INSERT INTO {table} SELECT * FROM kept")
        cursor.execute("DROP TABLE kept")


def _empty_log(seconds: float) -> None:
    marks, give_up_at = _marks(LOG_OWED), time.monotonic() + seconds
    if not marks:
        return
    while not _try_to_empty_log():
        if time.monotonic() >= give_up_at:
            return
        time.sleep(2 * TRY_MILLISECONDS / 1000)
    for mark in marks:
        mark.unlink(missing_ok=True)


def _try_to_empty_log() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")  # does the copying without the write lock
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {TRY_MILLISECONDS}")
        try:
            is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
    return not is_busy


def _mark(step: str) -> Path:
    path = Path(settings.DATA_FOLDER) / (step + secrets.token_hex(8))
    path.touch()
    return path


def _marks(step: str) -> list[Path]:
    return list(Path(settings.DATA_FOLDER).glob(f"{step}*"))
