"""Deleting what nothing rests on: empty rounds and models."""

from django.db.models import QuerySet

from generation.models import Generator, Round
from studies import audit
from studies.errors import UserError
from studies.models import Study
from studies.text import counted, quoted
from tropescope.correcting import names
from tropescope.correcting.correction import Change, Correction
from tropescope.correcting.leftovers import unneeded_models, unneeded_rounds


class DeleteEmpty(Correction):
    """`what` is "round" or "model"."""

    def __init__(self, study: Study, what: str, name: str) -> None:
        super().__init__(study)
        rows: QuerySet[Round] | QuerySet[Generator] = study.rounds.all() if what == "round" else study.generators.all()
        by_name = {row.name: row for row in rows}
        self._what, self._row = what, by_name[names.existing(what, name, by_name)]
        self._check()
        self.action = f"{what}.deleted"
        self.summary = f"The empty {what} {quoted(self._row.name)} is deleted."
        self.changes = [Change(what, self._row.name, "", 0)]

    def apply(self, actor: audit.Actor) -> None:
        self._check()
        self._row.delete()

    def _check(self) -> None:
        label = f"The {self._what} {quoted(self._row.name)}"
        if images := self._row.images.count():
            raise UserError(f"{label} has {counted(images, 'image')}. Merge it, or relabel or delete them first.")
        unneeded = unneeded_rounds(self.study) if self._what == "round" else unneeded_models(self.study)
        if unneeded.filter(pk=self._row.pk).exists():
            return
        if self._what == "round" and (batch := self.study.batches.filter(round=self._row.pk).first()):
            raise UserError(f"{label} stays, since the batch {quoted(batch.name)} is limited to it. It can be merged.")
        raise UserError(f"{label} has a run. If that never answered, take it out of its round under Generate.")
