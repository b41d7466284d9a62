"""The models, rounds and prompts that some images are the last to use."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import Exists, QuerySet

from generation.importing.leftovers import images_with, labels_of, without_other_uses
from studies.models import Study
from studies.text import counted, quoted, some_of
from tropescope.correcting.image_sets import among


def unneeded(study: Study, kind: str) -> QuerySet[Any]:
    """They may have images. A later round or wording that points back to one does not keep it."""
    labels = labels_of(study, kind)
    return without_other_uses(labels, besides=(labels.model,))


def remove_if_empty(labels: QuerySet[Any], kind: str) -> None:
    labels.exclude(Exists(images_with(kind))).delete()


class Leftovers:
    """`emptied` has the ids of the rounds, models and prompts that are to lose all their images."""

    def __init__(self, study: Study, emptied: Mapping[str, set[int]]) -> None:
        self._labels = {kind: unneeded(study, kind).filter(pk__in=among(ids)) for kind, ids in emptied.items()}
        self.rounds, self.models = list(self._labels["round"]), list(self._labels["model"])

    def notes(self) -> Iterator[str]:
        named = [f"the round {quoted(each.name)}" for each in self.rounds]
        named += [f"the model {quoted(each.name)}" for each in self.models]
        if prompts := self._labels["prompt"].count():
            named.append(counted(prompts, "prompt"))
        if named:
            yield f"Left with no images, and so removed: {some_of(named, 8)}."

    def remove(self) -> None:
        """Asks again, since a run or a worker may have come to need one."""
        for kind, labels in self._labels.items():
            remove_if_empty(labels, kind)
