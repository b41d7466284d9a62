"""Erasure beats an import: one that is writing is stopped, and so is one that has yet to take its turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any

from django.utils import timezone

from studies.errors import UserError
from studies.models import Study

ERASING = "member.erased"  # the action of an erasure's bulk write
ADVICE = "Nothing was saved. Take any erased person's rows out of your files, and try again."

# When this request, job or command began, which is before it read any file.
_began_at: ContextVar[datetime | None] = ContextVar("began_at", default=None)


def request_began(**_: Any) -> None:
    _began_at.set(timezone.now())


def request_ended(**_: Any) -> None:
    _began_at.set(None)


@contextmanager
def one_piece_of_work() -> Iterator[None]:
    """Around a job or a command."""
    earlier = _began_at.set(timezone.now())
    try:
        yield
    finally:
        _began_at.reset(earlier)


def refuse_if_overtaken(study: Study, asked_at: datetime) -> None:
    """For a write that asked for its turn at `asked_at`, and now has it."""
    meanwhile = (_began_at.get() or asked_at, timezone.now())
    if study.bulk_writes.filter(action=ERASING, published=True, heartbeat_at__range=meanwhile).exists():
        raise UserError(f"This change was stopped, because a member's data was erased meanwhile. {ADVICE}")
