"""Rounds, models and prompts that an import leaves with no image. They go, and the journal keeps them for an undo."""

import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from generation.importing.plan import Plan
from generation.models import Generator, Image, Prompt, Round, RoundModel
from studies.bulk import Writer, chunks
from studies.importing import journal
from studies.models import Staged, Study

LABELS: dict[str, type[Staged]] = {"round": Round, "model": Generator, "prompt": Prompt, "round_model": RoundModel}
# The journal's subjects: a label's kind and all its fields; and for each kind, the highest id before the import.
FORMER_LABELS, HIGHEST_IDS = "former labels", "highest ids"


def labels_of(study: Study, kind: str) -> QuerySet[Any]:
    return LABELS[kind].objects.filter(**{"round__study" if kind == "round_model" else "study": study})


def without_other_uses(labels: QuerySet[Any], besides: tuple[type[Staged], ...] = ()) -> QuerySet[Any]:
    """Those that nothing but images and versions points to: no run, request, batch, repeat or new wording.

    Rows of the tables `besides` do not count either.
    """
    if labels.model in (Round, Generator):
        own = "round" if labels.model is Round else "model"
        labels = labels.exclude(Exists(RoundModel.objects.filter(**{own: OuterRef("pk")}, run__isnull=False)))
    for relation in labels.model._meta.get_fields(include_hidden=True):
        if isinstance(relation, models.ManyToOneRel) and relation.field.model not in (Image, RoundModel, *besides):
            users = relation.field.model._default_manager.filter(**{relation.field.name: OuterRef("pk")})
            labels = labels.exclude(Exists(users))
    return labels


def images_with(kind: str) -> QuerySet[Image]:
    """For `Exists`, inside a query for labels of that kind."""
    if kind == "round_model":
        return Image.objects.filter(round=OuterRef("round"), model=OuterRef("model"))
    return Image.objects.filter(**{kind: OuterRef("pk")})


def note_labels(write: Writer, plan: Plan) -> None:
    highest = {kind: model.including_staged.aggregate(id=Max("id"))["id"] or 0 for kind, model in LABELS.items()}
    journal.note(write, HIGHEST_IDS, [highest])
    for kind, ids in _former(plan).items():
        for some in chunks(ids, 500):
            rows = json.dumps(list(labels_of(plan.study, kind).filter(pk__in=some).values()), cls=DjangoJSONEncoder)
            journal.note(write, FORMER_LABELS, ([kind, row] for row in json.loads(rows)))


def remove_emptied(plan: Plan) -> None:
    for kind, ids in reversed(_former(plan).items()):
        for some in chunks(ids, 500):
            labels = labels_of(plan.study, kind).filter(pk__in=some)
            if kind == "prompt":
                # One that was listed by itself is part of the design, with or without images.
                with_images = Exists(Image.objects.filter(bulk_write=OuterRef("bulk_write")))
                plain = Q(tags={}) & (with_images | Q(pk__in=plan.superseded_prompts & set(some)))
                labels = labels.filter(plain | Q(pk__in=plan.moved_prompts & set(some)))
            without_other_uses(labels).exclude(Exists(images_with(kind))).delete()


def _former(plan: Plan) -> dict[str, set[int]]:
    """By kind, the labels that some image gives up."""
    former: dict[str, set[int]] = {kind: set() for kind in LABELS}
    pairs = set()
    for draft in plan.completed:
        was = draft.was or {}
        if was.get("round"):
            former["round"].add(plan.rounds[was["round"]].pk)
        if was.get("model"):
            former["model"].add(plan.models[was["model"]].pk)
        if was.get("prompt"):
            former["prompt"].add(was["prompt"].pk)
        if was.get("round") or was.get("model"):
            pairs.add((was.get("round", draft.round), was.get("model", draft.model)))
    if pairs:
        stored = labels_of(plan.study, "round_model").values_list("round__name", "model__name", "id")
        former["round_model"] = {pk for round, model, pk in stored if (round, model) in pairs}
    return former
