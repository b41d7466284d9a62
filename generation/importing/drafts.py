from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from generation.models import Prompt

FIELDS = ("file_id", "file_name", "grid", "grid_file_id", "seed", "round", "model", "prompt", "embedded")
_STATE = attrgetter(*FIELDS)


@dataclass(slots=True)
class Draft:
    """An image as it will be. Lighter than a model instance, since there can be 120,000."""

    name: str
    id: int | None = None
    file_id: str | None = None
    file_name: str = ""
    grid: str = ""
    grid_file_id: str | None = None
    seed: str = ""
    round: str | None = None
    model: str | None = None
    prompt: Prompt | None = None
    embedded: dict[str, str] | None = None  # set only when the file is added
    filled: tuple[str, ...] = ()  # of a stored image, the fields that this import gives it
    was: dict[str, Any] | None = None  # and what they held

    def state(self) -> tuple[Any, ...]:
        return _STATE(self)

    def before(self) -> "Draft":
        return replace(self, **self.was or {})
