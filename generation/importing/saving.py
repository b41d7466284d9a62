"""Carries out a checked plan: files first, then hidden rows, then one transaction that shows them."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.db import connection

from generation import files
from generation.importing.entries import Entry
from generation.importing.examining import THREADS
from generation.importing.plan import Draft, Plan
from generation.importing.steps import Steps
from generation.models import Generator, Image, ImageFile, Prompt, Round, RoundModel
from studies.audit import Actor
from studies.bulk import Writer, chunks
from studies.errors import InputError, UserError


def save(plan: Plan, write: Writer, actor: Actor, steps: Steps) -> None:
    _store_files(plan.with_new_files, write, steps)
    write.insert(Round, [row for row in plan.rounds.values() if row.pk is None])
    write.insert(Generator, [row for row in plan.models.values() if row.pk is None])
    write.insert(Prompt, plan.prompts.new.values())
    write.insert(RoundModel, _missing_round_models(plan))
    write.insert(Image, _new_images(plan, steps))

    updates = _updates(plan)
    split = sum(bool(entry.tiles) for entry in plan.with_new_files)
    with write.publishing(actor, added=len(plan.new), completed=len(plan.completed), grids_split=split):
        with connection.cursor() as cursor:
            for statement, rows in updates.items():
                cursor.executemany(statement, rows)
        for chunk in chunks(plan.superseded_prompts, 500):
            # What an earlier manifest knew of a prompt, now that all its images have the whole of it.
            plan.study.prompts.filter(pk__in=chunk, images=None, runs=None, tags={}).delete()


def _store_files(entries: list[Entry], write: Writer, steps: Steps) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        for chunk in chunks(entries, 64):
            stored = []
            for entry_files in pool.map(_store, chunk):
                stored += entry_files
                write.keep_alive()
            ImageFile.objects.bulk_create(stored, ignore_conflicts=True)
            steps.files_done(len(chunk))


def _store(entry: Entry) -> list[ImageFile]:
    assert entry.source and entry.file
    try:
        content = entry.source.read()
        files.store_content(entry.file, content)
        if entry.tiles:
            with files.opened(content) as picture:
                tiles = files.quarters(picture)
            for file, tile in zip(entry.tiles, tiles, strict=True):
                files.store_content(file, tile)
    except UserError as error:
        raise InputError([f"{entry.file_name}: {error}"]) from error
    except OSError as error:
        raise UserError(f"{entry.file_name} could not be stored: {error.strerror or error}.") from error
    return [entry.file, *entry.tiles]


def _new_images(plan: Plan, steps: Steps) -> Iterator[Image]:
    for draft in plan.new:
        steps.row_done()
        yield Image(study=plan.study, name=draft.name, **_columns(plan, draft))


def _missing_round_models(plan: Plan) -> list[RoundModel]:
    wanted = {
        (plan.rounds[draft.round].pk, plan.models[draft.model].pk)
        for draft in plan.new + plan.completed
        if draft.round and draft.model
    }
    wanted -= set(RoundModel.objects.filter(round__study=plan.study).values_list("round", "model"))
    return [RoundModel(round_id=round_id, model_id=model_id) for round_id, model_id in sorted(wanted)]


def _columns(plan: Plan, draft: Draft) -> dict[str, Any]:
    return {
        "file_id": draft.file_id,
        "file_name": draft.file_name,
        "grid": draft.grid,
        "grid_file_id": draft.grid_file_id,
        "seed": draft.seed,
        "round_id": plan.rounds[draft.round].pk if draft.round else None,
        "model_id": plan.models[draft.model].pk if draft.model else None,
        "prompt_id": draft.prompt.pk if draft.prompt else None,
        "embedded": draft.embedded or {},
    }


def _updates(plan: Plan) -> dict[str, list[list[Any]]]:
    """Statements with their rows, which complete stored images.

    They run while coders wait, so they are plain SQL and set only what changes: `bulk_update` would take minutes over
    120,000 rows, and each column that is set has its index rewritten.
    """
    by_fields = defaultdict(list)
    for draft in plan.completed:
        by_fields[draft.filled].append(draft)
    updates: dict[str, list[list[Any]]] = defaultdict(list)
    for names, drafts in by_fields.items():
        fields = [field for field in Image._meta.concrete_fields if {field.name, field.attname} & set(names)]
        changes = ", ".join(f"{field.column} = %s" for field in fields)
        for draft in drafts:
            columns = _columns(plan, draft)
            values = (field.get_db_prep_save(columns[field.attname], connection) for field in fields)
            updates[f"UPDATE {Image._meta.db_table} SET {changes} WHERE id = %s"].append([*values, draft.id])
    return updates
