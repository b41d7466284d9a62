"""The rounds, models and prompts of an import that is being undone. One that other work uses stays."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, Q, QuerySet

from generation.importing.leftovers import (
    FORMER_LABELS,
    HIGHEST_IDS,
    LABELS,
    images_with,
    labels_of,
    without_other_uses,
)
from generation.importing.saving import CHANGED_ROUNDS
from generation.models import Prompt, Round, RoundModel
from generation.prompts.importing import CHANGED_PROMPTS
from studies.bulk import chunks
from studies.text import counted, quoted, some_of
from tropescope.moving.undo.outcome import Outcome, Traced, named

LABEL_COLUMNS = {"round_id": "round", "model_id": "model", "prompt_id": "prompt"}
_IDENTITY = {"round": ("name",), "model": ("name",), "prompt": ("text", "condition", "pair")}


class LabelsUndo:
    """Tell it of every image with `lose`, `regain` and `keep`, before anything else."""

    def __init__(self, traced: Traced) -> None:
        self._traced = traced
        self._stored = {kind: labels_of(traced.study, kind).in_bulk() for kind in LABELS}
        self._former = {(kind, row["id"]): row for kind, row in traced.entries(FORMER_LABELS)}
        self._lost: dict[str, set[Any]] = defaultdict(set)
        self._regained: dict[str, set[Any]] = defaultdict(set)
        self._kept: dict[str, set[Any]] = defaultdict(set)
        self._highest: dict[str, int] = next(traced.entries(HIGHEST_IDS), {})
        self._prompts = list(self._unchanged_since("prompt", CHANGED_PROMPTS))
        self._rounds = list(self._unchanged_since("round", CHANGED_ROUNDS))
        self._going: dict[str, set[int]] = {}

    def lose(self, image: dict[str, Any]) -> None:
        _add(self._lost, image)

    def regain(self, image: dict[str, Any]) -> None:
        _add(self._regained, image)

    def keep(self, image: dict[str, Any]) -> None:
        _add(self._kept, image)

    def is_gone(self, column: str, pk: object) -> bool:
        return column in LABEL_COLUMNS and pk is not None and pk not in self._stored[LABEL_COLUMNS[column]]

    def earlier(self, kind: str) -> str:
        names = [row["name"] for (each, pk), row in self._former.items() if each == kind and "name" in row]
        return f": {some_of(map(quoted, names))}" if names else ""

    def obstacles(self) -> Iterator[str]:
        traced = self._traced
        reworded = {pk for pk, old in self._prompts if old.keys() & set(_IDENTITY["prompt"])}
        own = self._own("prompt")
        for later in traced.later:
            if any(pk in own or pk in dict(self._prompts) for pk, *_ in traced.entries(CHANGED_PROMPTS, later)):
                yield from traced.undo_first([later.write_id], "has changed its prompts since")
        # Where prompts were all that it brought, leaving the used ones would leave half a design.
        needed = reworded | (own if traced.record.kind == "prompts" else set())
        if not needed:
            return
        images = traced.study.images.exclude(bulk_write=traced.write)
        newer = images.filter(Q(created_at__gt=traced.record.at) | Q(prompt__bulk_write=traced.write))
        users = {write for prompt, write in newer.values_list("prompt", "bulk_write").distinct() if prompt in needed}
        later_writes = {other.write_id for other in traced.later}
        yield from traced.undo_first(users & later_writes, "has images of its prompts")
        in_runs = needed & set(traced.study.prompts.exclude(runs=None).values_list("id", flat=True))
        if in_runs or users - later_writes:
            yield "Its prompts have been given to images or used in a round since. Remove the others one by one."

    def describe(self, outcome: Outcome) -> None:
        for kind in LABELS:
            self._going[kind] = self._candidates(kind)
        for kind in _IDENTITY:
            free = self._going[kind] - self._kept[kind]
            free &= set(without_other_uses(labels_of(self._traced.study, kind)).values_list("id", flat=True))
            most = 2 if kind == "prompt" else 6
            outcome.goes += named(kind, (_name(self._stored[kind][pk]) for pk in free), most=most)
            used = (_name(self._stored[kind][pk]) for pk in self._own(kind) - free)
            outcome.stays += [f"{phrase}, which other images or rounds use" for phrase in named(kind, used, most=most)]
        if self._prompts:
            outcome.restored.append(
                f"the earlier words, condition, pair or tags of {counted(len(self._prompts), 'prompt')}"
            )
        if self._rounds:
            outcome.goes.append(f"the date that it gave to {counted(len(self._rounds), 'round')}")

    def restore(self) -> dict[tuple[str, int], int]:
        """Brings back the labels that images regain. Returns the id of each by its column and its old id."""
        for pk, old in self._prompts:
            Prompt.objects.filter(pk=pk).update(**old)
        for pk, old in self._rounds:
            Round.objects.filter(pk=pk).update(**old)
        ids = {
            (column, pk): self._bring_back(kind, pk)
            for column, kind in LABEL_COLUMNS.items()
            for pk in self._regained[kind] - self._stored[kind].keys()
        }
        former = {
            (row["round_id"], row["model_id"]): row for (kind, _), row in self._former.items() if kind == "round_model"
        }
        for round, model in self._regained["round_model"]:
            row = former.get((round, model), {})
            RoundModel.including_staged.get_or_create(
                round_id=ids.get(("round_id", round), round),
                model_id=ids.get(("model_id", model), model),
                defaults=self._as_it_was(RoundModel, row, "round_id", "model_id"),
            )
        return ids

    def tidy(self) -> dict[str, list[Any]]:
        """Hide what nothing uses any more. The rest no longer belongs to the import, and is returned."""
        write, left = self._traced.write, {}
        for kind, model in LABELS.items():
            own = model.including_staged.filter(bulk_write=write)
            for some in chunks(self._going[kind], 500):
                model.including_staged.filter(pk__in=some).update(bulk_write=write)
            free = without_other_uses(own).exclude(Exists(images_with(kind)))
            used: QuerySet[Any] = own.exclude(pk__in=free.values("pk"))
            left[kind] = list(used.values_list("id", flat=True))
            used.update(bulk_write=None)
        RoundModel.objects.filter(Q(round__bulk_write=write) | Q(model__bulk_write=write)).update(bulk_write=write)
        return left

    def _own(self, kind: str) -> set[int]:
        return {pk for pk, row in self._stored[kind].items() if row.bulk_write_id == self._traced.write.pk}

    def _candidates(self, kind: str) -> set[int]:
        """Its own, those kept for it, and those that a correction has made for its images since."""
        traced, stored = self._traced, self._stored[kind]
        lost = self._lost[kind]
        if kind == "round_model":
            lost = {pk for pk, row in stored.items() if (row.round_id, row.model_id) in lost}
        imports = {other.write_id for other in traced.others if other.write_id}
        newer = {pk for pk in lost if pk > self._highest.get(kind, pk) and stored[pk].bulk_write_id not in imports}
        if kind == "prompt":
            typed = traced.study.events.filter(action="prompt.added").values_list("details", flat=True)
            newer -= {details.get("prompt") for details in typed}
        if kind == "round_model":  # one that records nothing is of no use without images
            newer |= {pk for pk in lost if not (stored[pk].version or stored[pk].settings)}
        inherited = set(traced.inherited(kind)) & stored.keys()
        return self._own(kind) | newer | (inherited & lost)

    def _unchanged_since(self, kind: str, subject: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for pk, old, new in self._traced.entries(subject):
            if row := self._stored[kind].get(pk):
                same = [name for name in old if old[name] != new[name] and _as_noted(getattr(row, name)) == new[name]]
                if same:
                    yield pk, {name: old[name] for name in same}

    def _bring_back(self, kind: str, pk: int) -> int:
        model: Any = LABELS[kind]
        row = self._former[kind, pk]
        identity = {name: row[name] for name in _IDENTITY[kind]}
        same = model.including_staged.filter(study=self._traced.study, **identity).first()
        return same.pk if same else model.including_staged.create(**self._as_it_was(model, row)).pk

    def _as_it_was(self, model: type[Any], row: dict[str, Any], *without: str) -> dict[str, Any]:
        """Less its pointers to rows that have gone since."""
        values = {name: value for name, value in row.items() if name not in without}
        for field in model._meta.concrete_fields:
            if field.is_relation and field.null and (target := values.get(field.attname)):
                values[field.attname] = target if field.related_model._base_manager.filter(pk=target).exists() else None
        return values


def _add(labels: dict[str, set[Any]], image: dict[str, Any]) -> None:
    for column, kind in LABEL_COLUMNS.items():
        if image[column]:
            labels[kind].add(image[column])
    if image["round_id"] and image["model_id"]:
        labels["round_model"].add((image["round_id"], image["model_id"]))


def _as_noted(value: Any) -> Any:
    return value.isoformat() if hasattr(value, "isoformat") else value


def _name(label: Any) -> str:
    return (label.text or f"{label.condition} {label.pair}".strip()) if isinstance(label, Prompt) else label.name
