"""Imports what a translation holds. Every part is checked before the first is saved."""

from collections.abc import Iterator
from contextlib import nullcontext

from django.db import transaction

from coding.importing import import_ratings
from coding.importing.codes import add_codes, check_codes
from coding.importing.ratings import check_ratings
from coding.models import Code
from generation.importing import import_images
from generation.models import CONTROL
from generation.prompts.importing import import_prompts
from generation.rounds import describe_round
from studies.audit import Actor
from studies.errors import UserError
from studies.progress import Progress, unwatched
from studies.summary import Summary
from studies.text import listed, quoted
from tropescope.moving.guessing import unread_answers
from tropescope.moving.mapping import IGNORE
from tropescope.moving.pictures import Pictures, with_files_named_like_images
from tropescope.moving.sheets import describe
from tropescope.moving.translation import Translation

# One transaction keeps coders from saving while it lasts, so it is used only for what takes a few seconds. A larger
# import saves its codes, prompts, images and ratings one after another, each whole; running it again finishes it.
ONE_TRANSACTION_ANSWERS = 100_000
ONE_TRANSACTION_PICTURES = 100


def move_in(
    translation: Translation,
    actor: Actor,
    pictures: Pictures = None,
    *,
    dry_run: bool = False,
    progress: Progress = unwatched,
) -> Summary:
    study, codes = translation.study, list(translation.answers.new.values())
    translation.problems.raise_if_any()
    check_codes(study, codes)
    parts = list(_design(translation, actor, pictures, True, progress))
    batch, replace = translation.mapping.batch or None, translation.mapping.replace
    if ratings := translation.ratings():
        parts.append(
            check_ratings(study, ratings, list(translation.new_images), codes, batch_name=batch, replace=replace)
        )
    summary = _together(translation, parts)
    if dry_run or not summary.changes:
        return summary

    small = summary.counts.get("New answers", 0) <= ONE_TRANSACTION_ANSWERS
    small &= summary.counts.get("New files", 0) <= ONE_TRANSACTION_PICTURES
    with transaction.atomic() if small else nullcontext():
        if codes:
            add_codes(study, actor, codes)
        list(_design(translation, actor, pictures, False, progress))
        for round in study.rounds.filter(name__in=translation.round_dates, date=None):
            describe_round(round, actor, round.name, translation.round_dates[round.name], {})
        if ratings:
            import_ratings(study, actor, ratings, batch_name=batch, replace=replace)
    return summary


def why_no_answers(translation: Translation) -> str:
    """Empty unless the import would pass over what seem to be its only answers."""
    if translation.has_answers:
        return ""
    headings = [heading for sheet in translation.sheets for heading in unread_answers(sheet.table, sheet.uses)]
    if not headings:
        return ""
    return (
        f"No answers are read. These columns look like answers: {listed(map(quoted, dict.fromkeys(headings)))}. "
        f"To read one, say which code it answers, or that it is a new code{translation.mapping.hint('--column')}."
    )


def _design(
    translation: Translation, actor: Actor, pictures: Pictures, dry_run: bool, progress: Progress
) -> Iterator[Summary]:
    study, mapping = translation.study, translation.mapping
    if prompts := translation.prompts():
        yield import_prompts(study, actor, prompts, dry_run=dry_run)
    if manifest := translation.manifest():
        projects = [sheet.incoming for sheet in translation.sheets if sheet.incoming.pictures]
        if projects and pictures:
            raise UserError(f"{projects[0].file} brings its own images. Import the other images separately.")
        if not any(row["file"] for row in manifest):
            projects = []
        source = pictures or [(f"{each.file}.zip", each.pictures) for each in projects if each.pictures] or None
        summary = import_images(
            study,
            actor,
            source,
            manifest=with_files_named_like_images(manifest, pictures, translation.with_files),
            round=mapping.round,
            model=mapping.model,
            allow_missing=True,
            dry_run=dry_run,
            progress=progress,
        )
        if projects:  # whose other files are the project's own business
            summary.warnings = [warning for warning in summary.warnings if "does not name them" not in warning]
        yield summary


def _together(translation: Translation, parts: list[Summary]) -> Summary:
    new = translation.answers.new
    if not (parts or any(sheet.incoming.codes for sheet in translation.sheets)):
        raise UserError(f"{translation.name}: no answers, and nothing about images or prompts, were found to import.")
    summary = Summary({"New codes": len(new)} if new else {}, list(_warnings(translation)), changes=bool(new))
    for part in parts:
        summary.counts = {**summary.counts, **part.counts}
        summary.warnings += part.warnings
        summary.changes |= part.changes
        summary.columns, summary.sample = part.columns, part.sample
    return summary


def _warnings(translation: Translation) -> Iterator[str]:
    hint = translation.mapping.hint
    if no_answers := why_no_answers(translation):
        yield no_answers
    for sheet in translation.sheets:
        if sheet not in translation.read_sheets:
            yield f"{sheet.table.name} is left out, since none of its columns is read as an image, prompt or answer."
    if control := translation.recalled_control:
        yield f"{quoted(control)} is read as the control, since the study already has its images as the control."
    for incoming in translation.incoming:
        yield from incoming.table.warnings
    columns = describe(translation.read_sheets).values()
    if ignored := [quoted(heading) for heading, use in columns if use.role == IGNORE]:
        yield f"These columns are not read: {listed(ignored)}."
    if new := translation.answers.new.values():
        yield f"These codes are added to the codebook. Check them there: {'; '.join(map(_outline, new))}."
    conditions = set(translation.words["condition"].values())
    if len(conditions) > 1 and CONTROL not in conditions:
        yield (
            f"None of the conditions ({listed(map(quoted, sorted(conditions)[:8]))}) is the control, so these images "
            f"are not compared with one. Say which it is{hint('--control')}."
        )
    if never_no := translation.answers.never_no():
        yield (
            f"{listed(never_no)}: there are only yeses and empty cells, and an empty cell counts as no answer. "
            f"If it means no, say so{hint('--empty no')}."
        )


def _outline(code: Code) -> str:
    values = f": {', '.join(code.values[:10])}" if code.values else ""
    return f"{code.key} ({code.get_kind_display().lower()}{values})"
