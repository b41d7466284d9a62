"""Brings images into a study from a folder, a zip or an upload: whole or not at all, and twice changes nothing."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from generation.importing.entries import Options, list_entries
from generation.importing.examining import examine
from generation.importing.plan import ImageSummary, Plan
from generation.importing.saving import save
from generation.importing.sources import Sources, read_manifest
from generation.importing.steps import Steps
from studies.audit import Actor
from studies.bulk import bulk_write
from studies.errors import InputError, Problems, UserError
from studies.models import Study
from studies.progress import Progress, unwatched
from studies.tables import Table

__all__ = ["ImageSummary", "import_images", "read_manifest"]


def import_images(
    study: Study,
    actor: Actor,
    source: Path | Sequence[tuple[str, Path]] | None = None,
    *,
    manifest: Path | Table | None = None,
    round: str = "",
    model: str = "",
    prefix: str = "",
    grids: str = "",
    allow_missing: bool = False,
    answers: Mapping[str, str] | None = None,
    dry_run: bool = False,
    progress: Progress = unwatched,
) -> ImageSummary:
    """`source` is a folder, a zip, one image, or uploaded files with their names.

    `round` and `model` fill in where the manifest gives none. `grids` is "keep" or "split" if the files are 2 x 2
    grids. `answers` settles the questions that a dry run returned; while one is open, nothing is saved.
    """
    if not source and manifest is None:
        raise UserError("Give a folder, a zip or image files, or a manifest.")
    with ExitStack() as stack:
        sources = stack.enter_context(Sources(source, manifest.parent if isinstance(manifest, Path) else None))
        table = read_manifest(manifest) if isinstance(manifest, Path) else manifest or sources.own_manifest()
        options = Options(round, model, prefix, grids, allow_missing or not sources.given)
        problems, warnings = Problems(), sources.warnings
        entries = list_entries(sources, table, options, problems, warnings)
        steps = Steps(progress, entries, passes=1 if dry_run else 2)
        examine(entries, options, problems, steps.files_done)

        write = None if dry_run else stack.enter_context(bulk_write(study, "images.imported"))
        plan = Plan(study, options, answers or {}, problems, warnings)
        for entry in entries:
            plan.add(entry)
            steps.row_done()
            if write:
                write.keep_alive()
        problems.raise_if_any()
        summary = plan.summary()
        if write and summary.questions:
            raise InputError([question.as_problem() for question in summary.questions[: Problems.LISTED]])
        if write and summary.changes:
            save(plan, write, actor, steps)
        return summary
