"""Carries out a checked plan: hidden rows and their files first, then one transaction that changes stored rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.db import connection, transaction

from generation import files, unused_files
from generation.design_changes import stage_design_change
from generation.importing import leftovers
from generation.importing.entries import Entry
from generation.importing.examining import THREADS
from generation.importing.plan import Draft, Plan
from generation.importing.steps import Steps
from generation.models import Generator, Image, Prompt, Round, RoundModel
from studies.audit import Actor
from studies.bulk import Writer, chunks, paced
from studies.errors import InputError, UserError
from studies.importing import journal

# The journal's subjects. An entry is a row's id, its old values and its new ones.
CHANGED_IMAGES, CHANGED_ROUNDS = "images", "rounds"


class Saving:
    def __init__(self, plan: Plan, steps: Steps) -> None:
        self._plan, self._steps = plan, steps
        self.files = [file for entry in plan.with_new_files for file in (entry.file, *entry.tiles) if file]
        self._updates: dict[str, list[list[Any]]] = {}

    def stage(self, write: Writer) -> None:
        plan = self._plan
        leftovers.note_labels(write, plan)
        for some in paced(chunks(self.files, 500)):
            with transaction.atomic():
                unused_files.hold(some)
            write.keep_alive()
        write.insert(Round, [row for row in plan.rounds.values() if row.pk is None])
        write.insert(Generator, [row for row in plan.models.values() if row.pk is None])
        write.insert(Prompt, plan.prompts.new.values())
        write.insert(RoundModel, _missing_round_models(plan))
        for drafts in paced(chunks(plan.new)):
            images = [Image(study=plan.study, name=draft.name, **_columns(plan, draft)) for draft in drafts]
            write.insert(Image, images)
            for draft, image in zip(drafts, images, strict=True):
                draft.id = image.pk
                self._steps.row_done()
        # After the rows that point to them, so that another study cannot remove the same files meanwhile.
        _store_files(plan.with_new_files, write, self._steps)

        journal.note(write, CHANGED_IMAGES, _changes(plan))
        journal.note(write, CHANGED_ROUNDS, ([row.pk, {"date": None}, {"date": str(row.date)}] for row in plan.dated))
        for what, by_change in plan.corrected.items():
            if what != "seed":
                stage_design_change(write, what, (pk for images in by_change.values() for pk in images))
        self._updates = _updates(plan)

    def publish(self) -> None:
        with connection.cursor() as cursor:
            for statement, rows in self._updates.items():
                cursor.executemany(statement, rows)
        for row in self._plan.dated:
            Round.objects.filter(pk=row.pk, date=None).update(date=row.date)
        leftovers.remove_emptied(self._plan)

    def details(self) -> dict[str, Any]:
        plan = self._plan
        split = sum(bool(entry.tiles) for entry in plan.with_new_files)
        details: dict[str, Any] = {"added": len(plan.new), "completed": len(plan.completed), "grids_split": split}
        changes = [
            {"what": what, "old": old, "new": new, "images": len(images)}
            for what, by_change in plan.corrected.items()
            for (old, new), images in by_change.items()
        ]
        return details | ({"changes": changes} if changes else {})


def save(plan: Plan, write: Writer, actor: Actor, steps: Steps) -> None:
    """Stage and publish a plan by itself. Unlike `import_images`, this records no import to undo."""
    saving = Saving(plan, steps)
    saving.stage(write)
    with write.publishing(actor, **saving.details()):
        saving.publish()


def _store_files(entries: list[Entry], write: Writer, steps: Steps) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        for chunk in chunks(entries, 64):
            for _ in pool.map(_store, chunk):
                write.keep_alive()
            steps.files_done(len(chunk))


def _store(entry: Entry) -> None:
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


def _missing_round_models(plan: Plan) -> list[RoundModel]:
    """Where images only move from a misspelt round or model, the version that the PI recorded moves with them."""
    stored = RoundModel.objects.filter(round__study=plan.study).select_related("round", "model")
    by_names = {(row.round.name, row.model.name): row for row in stored}
    came_from: dict[tuple[str, str], Counter[Any]] = defaultdict(Counter)
    for draft in plan.new + plan.completed:
        if draft.round and draft.model and (draft.round, draft.model) not in by_names:
            was = draft.was or {}
            came_from[draft.round, draft.model][was.get("round", draft.round), was.get("model", draft.model)] += 1
    left = {(draft.round, draft.model) for draft in plan.everything()} if came_from else set()
    rows = []
    for (round, model), origins in sorted(came_from.items()):
        rows.append(RoundModel(round_id=plan.rounds[round].pk, model_id=plan.models[model].pk))
        origin = origins.most_common(1)[0][0]
        if origin in by_names and origin not in left:
            rows[-1].version, rows[-1].settings = by_names[origin].version, by_names[origin].settings
    return rows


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


def _changes(plan: Plan) -> Iterator[list[Any]]:
    for draft in plan.completed:
        old, new = _columns(plan, draft.before()), _columns(plan, draft)
        changed = [column for column in new if old[column] != new[column]]
        yield [draft.id, {column: old[column] for column in changed}, {column: new[column] for column in changed}]


def _updates(plan: Plan) -> dict[str, list[list[Any]]]:
    return image_updates((pk, new) for pk, _, new in _changes(plan))


def image_updates(changes: Iterable[tuple[int, dict[str, Any]]]) -> dict[str, list[list[Any]]]:
    """Statements with their rows, which give stored images these values.

    They run while coders wait, so they are plain SQL and set only what changes: `bulk_update` would take minutes over
    120,000 rows, and each column that is set has its index rewritten.
    """
    fields = {field.attname: field for field in Image._meta.concrete_fields}
    updates: dict[str, list[list[Any]]] = defaultdict(list)
    for pk, values in changes:
        if values:
            settings = ", ".join(f"{fields[name].column} = %s" for name in values)
            row = [fields[name].get_db_prep_save(value, connection) for name, value in values.items()]
            updates[f"UPDATE {Image._meta.db_table} SET {settings} WHERE id = %s"].append([*row, pk])
    return updates
