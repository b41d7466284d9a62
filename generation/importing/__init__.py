"""Brings images into a study from a folder, a zip or an upload: whole or not at all, and twice changes nothing."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from generation.importing.entries import Options
from generation.importing.part import ImagesPart
from generation.importing.plan import ImageSummary
from generation.importing.reading import read_images, source_name
from generation.importing.sources import Sources, read_manifest
from generation.models import CONTROL
from studies.audit import Actor
from studies.errors import UserError
from studies.importing.pipeline import run_import
from studies.models import Study
from studies.progress import Progress, unwatched
from studies.tables import Table
from studies.text import quoted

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
    correct: bool = False,
    path_pattern: str = "",
    control: str = "",
    encoding: str = "",
) -> ImageSummary:
    """`source` is a folder, a zip, one image, or uploaded files with their names.

    `path_pattern`, then `round` and `model`, fill in where the manifest gives nothing. `grids` is "keep" or "split" if
    the files are 2 x 2 grids. `answers` settles the questions that a dry run returned; while one is open, nothing is
    saved. With `correct`, the values given replace stored ones. `control` is the files' word for the control.
    """
    if not source and manifest is None:
        raise UserError("Give a folder, a zip or image files, or a manifest.")
    with Sources(source, manifest.parent if isinstance(manifest, Path) else None, encoding=encoding) as sources:
        table = read_manifest(manifest, encoding=encoding) if isinstance(manifest, Path) else manifest
        name = source_name([table.name] if table else [], source)
        options = Options(round, model, prefix, grids, allow_missing or not sources.given, correct, path_pattern)
        read = read_images(sources, table or sources.own_manifest(), options.with_control(control), progress, dry_run)
        if control and not any(entry.facts.get("condition") == CONTROL for entry in read.entries):
            raise UserError(f"No image has the condition {quoted(control)}, so it cannot be the control.")
        summary = run_import(
            study, actor, name, lambda alive: [ImagesPart(study, read, answers or {}, alive)], dry_run=dry_run
        )
    assert isinstance(summary, ImageSummary)
    return summary
