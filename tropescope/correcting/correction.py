"""What every correction shares: it is planned without writing, shown, and then made whole or not at all.

preview = RenameModel(study, "Midjurney", "Midjourney")
correct(study, actor, lambda: RenameModel(study, "Midjurney", "Midjourney"), seen=preview.fingerprint)
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from generation.design_changes import coding_has_begun, stage_design_change
from studies import audit
from studies.bulk import Writer, bulk_write
from studies.errors import UserError
from studies.models import Study
from studies.near_names import nearly
from studies.text import quoted

DISCLOSED = (
    "Coding has begun, so the report’s Method counts the images whose labels have changed since. "
    "It names no old value, and leaves out a change that is put back."
)


class NothingToChange(UserError):
    """The study is already as the correction would leave it."""


@dataclass(frozen=True)
class Change:
    """One old value and its new one. "" is none."""

    what: str
    old: str
    new: str
    images: int


@dataclass(frozen=True)
class Doubt:
    """A typed name that is nearly one of the study's."""

    what: str
    typed: str
    likely: str

    def __str__(self) -> str:
        return f"The study has the {self.what} {quoted(self.likely)}, and {quoted(self.typed)} is nearly the same."


class Correction:
    """Making one only reads, so it is its own preview. It raises `UserError` if the change cannot be made."""

    action: str  # for the audit log
    summary: str  # one sentence that is true both before and after, as in "The model “a” is renamed “b”."
    is_final = False  # it destroys something that no other correction brings back

    def __init__(self, study: Study) -> None:
        self.study = study
        self.images = self.ratings = 0
        self.changes: list[Change] = []
        self.notes: list[str] = []
        self.doubts: list[Doubt] = []
        self.design: dict[str, list[int]] = defaultdict(list)  # the ids of images, by the kind of change of design
        self.filled: dict[str, list[int]] = defaultdict(list)  # likewise, where the label was empty
        self.basis: list[object] = []  # whatever else must be as it was in the preview

    @property
    def fingerprint(self) -> str:
        """Ratings are not in it, since coders go on saving while a PI reads a preview."""
        return hashlib.sha256(repr((self.action, self.images, self.changes, self.basis)).encode()).hexdigest()

    @property
    def consequences(self) -> list[str]:
        disclosed = any(self.design.values()) and coding_has_begun(self.study)
        return [*self.notes, DISCLOSED] if disclosed else self.notes

    def must_be_as(self, seen: str | None) -> None:
        if seen not in (None, self.fingerprint):
            raise UserError("The study has changed since that preview, so nothing was saved. Check this one.")

    def doubt(self, what: str, typed: str, known: Iterable[str]) -> None:
        if typed and (likely := nearly(typed, known)):
            self.doubts.append(Doubt(what, typed, likely))

    def carry_out(self, write: Writer, actor: audit.Actor) -> None:
        for what in self.design | self.filled:
            stage_design_change(write, what, self.design[what] + self.filled[what])
        self.stage(write)
        with write.showing():
            self.apply(actor)
            self.log(actor)

    def stage(self, write: Writer) -> None:
        """Slow work and new, hidden rows go here, since coders wait while `apply` runs."""

    def apply(self, actor: audit.Actor) -> None:
        raise NotImplementedError

    def log(self, actor: audit.Actor, **details: Any) -> None:
        if self.changes:
            details["changes"] = [vars(change) for change in self.changes]
        audit.record(self.study, actor, self.action, **details, images=self.images, ratings=self.ratings)


Planned = TypeVar("Planned", bound=Correction)


def correct(study: Study, actor: audit.Actor, plan: Callable[[], Planned], *, seen: str | None = None) -> Planned:
    """Plan again in the study's turn, and make the change. Call it outside any transaction.

    `seen` is the fingerprint of the preview that was agreed to.
    """
    with bulk_write(study, "study.corrected") as write:
        correction = plan()
        correction.must_be_as(seen)
        correction.carry_out(write, actor)
    return correction
