"""Finds every row that belongs to a study from the models' own foreign keys, so that no new table is forgotten."""

from collections.abc import Iterator
from typing import Any

from django.db import models

from studies.models import BulkWrite, Staged, Study

Model = type[models.Model]


def rows_of(study: Study) -> list[models.QuerySet[Any]]:
    """A query for each table, staged rows included. Each table comes before those that it points to."""
    lookups = _lookups()
    tables = [table for table in _dependents_first(Study, set()) if table in lookups and table is not Study]
    return [table._base_manager.filter(**{lookups[table]: study.pk}) for table in tables]


def _lookups() -> dict[Model, str]:
    """For each table that is deleted with a study, the shortest way from it to the study."""
    lookups: dict[Model, str] = {Study: "pk"}
    reached: list[Model] = [Study]
    for parent in reached:
        for relation in _relations(parent):
            child = relation.field.model
            belongs = relation.on_delete is models.CASCADE and (parent is Study or not relation.field.null)
            if belongs and child not in lookups:
                lookups[child] = f"{relation.field.name}__{lookups[parent]}"
                reached.append(child)
    for relation in _relations(BulkWrite):  # such as an import's journal, which points to nothing else
        if issubclass(relation.field.model, Staged):
            lookups.setdefault(relation.field.model, "bulk_write__study__pk")
    return lookups


def _dependents_first(table: Model, seen: set[Model]) -> Iterator[Model]:
    if table not in seen:
        seen.add(table)
        for relation in _relations(table):
            if relation.on_delete is not models.SET_NULL:
                yield from _dependents_first(relation.field.model, seen)
        yield table


def _relations(table: Model) -> list[models.ManyToOneRel]:
    fields = table._meta.get_fields(include_hidden=True)
    return [field for field in fields if isinstance(field, models.ManyToOneRel)]
