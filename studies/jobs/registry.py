from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.utils.module_loading import autodiscover_modules

from studies.errors import UserError
from studies.jobs.work import Work

# What it returns is stored as the job's result. A UserError stops the job, and its text is shown as the cause.
Handler = Callable[[Work], dict[str, Any] | None]


@dataclass(frozen=True)
class Kind:
    handler: Handler
    shared: bool


_kinds: dict[str, Kind] = {}


def register(name: str, *, shared: bool = False) -> Callable[[Handler], Handler]:
    """Several workers can join a `shared` job. Its handler must claim its pieces, and return only when all are done."""

    def decorate(handler: Handler) -> Handler:
        _kinds[name] = Kind(handler, shared)
        return handler

    return decorate


def find_kind(name: str) -> Kind:
    if name not in _kinds:
        autodiscover_modules("tasks")
    if name not in _kinds:
        raise UserError(f"This version of Tropescope has no job of the kind “{name}”. Update the worker.")
    return _kinds[name]
