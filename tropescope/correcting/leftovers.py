"""The models, rounds and prompts that some images are the last to use."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, QuerySet

from generation.models import Generator, Image, Item, Prompt, Round, RoundModel, Run
from studies.models import Study
from studies.text import counted, quoted, some_of
from tropescope.correcting.image_sets import among


def unneeded_rounds(study: Study) -> QuerySet[Round]:
    """Those that no run or batch needs. They may have images."""
    runs = Run.objects.filter(round_model__round=OuterRef("pk"))
    return study.rounds.exclude(Exists(runs)).exclude(Exists(study.batches.filter(round=OuterRef("pk"))))


def unneeded_models(study: Study) -> QuerySet[Generator]:
    return study.generators.exclude(Exists(Run.objects.filter(round_model__model=OuterRef("pk"))))


def unneeded_prompts(study: Study) -> QuerySet[Prompt]:
    requests = Item.objects.filter(prompt=OuterRef("pk"))
    return study.prompts.filter(runs=None).exclude(Exists(requests))


class Leftovers:
    """Each argument has the ids of those that are to lose all their images."""

    def __init__(self, study: Study, rounds: set[int], models: set[int], prompts: set[int]) -> None:
        self._rounds = unneeded_rounds(study).filter(pk__in=among(rounds))
        self._models = unneeded_models(study).filter(pk__in=among(models))
        self._prompts = unneeded_prompts(study).filter(pk__in=among(prompts))
        self.rounds, self.models = list(self._rounds), list(self._models)

    def notes(self) -> Iterator[str]:
        named = [f"the round {quoted(each.name)}" for each in self.rounds]
        named += [f"the model {quoted(each.name)}" for each in self.models]
        if prompts := self._prompts.count():
            named.append(counted(prompts, "prompt"))
        if named:
            yield f"Left with no images, and so removed: {some_of(named, 8)}."

    def remove(self) -> None:
        """Asks again, since a run or a worker may have come to need one."""
        self._rounds.exclude(Exists(Image.including_staged.filter(round=OuterRef("pk")))).delete()
        self._models.exclude(Exists(Image.including_staged.filter(model=OuterRef("pk")))).delete()
        self._prompts.exclude(Exists(Image.including_staged.filter(prompt=OuterRef("pk")))).delete()


def remove_unused_versions(round_models: list[RoundModel]) -> None:
    for used in round_models:
        if not Image.including_staged.filter(round=used.round_id, model=used.model_id).exists():
            RoundModel.objects.filter(pk=used.pk, run=None).delete()
