"""What the user asks to import: one entry for each manifest row, or for each image file."""

import re
from dataclasses import dataclass, field

from generation.importing.embedded import Embedded
from generation.importing.sources import SourceFile, Sources, tidy_path
from generation.models import IMAGE_FACTS, ImageFile
from generation.prompts.rules import Conditions, check_lengths
from studies.errors import Problems, UserError
from studies.tables import Row, Table
from studies.text import counted, listed, quoted

COLUMNS = ("image", "file", *IMAGE_FACTS)
# A spreadsheet shows a long number as 1.23457E+15 and saves what it shows.
ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.I)


@dataclass(frozen=True)
class Options:
    round: str
    model: str
    prefix: str
    grids: str
    allow_missing: bool


@dataclass(slots=True)
class Entry:
    place: str
    name: str
    facts: dict[str, str]  # those of IMAGE_FACTS that were given
    source: SourceFile | None = None
    file_name: str = ""
    from_manifest: bool = False
    # Known once the file has been examined.
    file: ImageFile | None = None
    tiles: list[ImageFile] = field(default_factory=list)
    embedded: Embedded | None = None


def list_entries(
    sources: Sources, manifest: Table | None, options: Options, problems: Problems, warnings: list[str]
) -> list[Entry]:
    defaults = {name: value.strip() for name, value in (("round", options.round), ("model", options.model)) if value}
    check_lengths(defaults)
    if manifest is None:
        images = [file for _, file in sorted(sources.files.items()) if file.is_image]
        if not images:
            raise UserError("No PNG, JPEG or WebP images were found there.")
        entries = [Entry(file.path, options.prefix + file.path, dict(defaults), file, file.path) for file in images]
        others = [path for path, file in sources.files.items() if not file.is_image]
        _warn_of_files(warnings, others, "left out, as only PNG, JPEG and WebP images are read")
        return entries

    warnings += manifest.warnings
    if unread := [quoted(heading) for key, heading in manifest.headings.items() if key not in COLUMNS]:
        shown = [*unread[:8], f"{len(unread) - 8} more"] if len(unread) > 8 else unread
        warnings.append(f"These columns of {manifest.name} are not read: {listed(shown)}.")
    entries = _from_manifest(manifest, sources, options, defaults, problems)
    used = {entry.source.path for entry in entries if entry.source}
    unlisted = [path for path, file in sources.files.items() if file.is_image and path not in used]
    _warn_of_files(warnings, unlisted, "left out, as the manifest does not name them")
    return entries


def _from_manifest(
    manifest: Table, sources: Sources, options: Options, defaults: dict[str, str], problems: Problems
) -> list[Entry]:
    entries: dict[str, Entry] = {}
    claimed: dict[str, Entry] = {}
    conditions = Conditions()
    for row in manifest:
        try:
            entry = _read_row(row, sources, options.prefix, conditions)
            if entry.source and (first := claimed.setdefault(entry.source.path, entry)).file_name != entry.file_name:
                raise UserError(
                    f"{quoted(entry.file_name)} and {quoted(first.file_name)} ({first.place}) both lead to the file "
                    f"{quoted(entry.source.path)}. Give the files in their folders, or as a zip."
                )
            if (first := entries.setdefault(entry.name, entry)) is not entry:
                _merge(first, entry)
        except UserError as error:
            problems.add(row.place, str(error))
    if not entries:
        problems.raise_if_any()
        raise UserError(f"{manifest.name}: there are no rows below the headings.")
    for entry in entries.values():
        entry.facts = defaults | entry.facts
    return list(entries.values())


def _read_row(row: Row, sources: Sources, prefix: str, conditions: Conditions) -> Entry:
    file_name = tidy_path(row["file"]) if row["file"] else ""
    if not (name := row["image"] or file_name):
        raise UserError("the row has neither an image name nor a file.")
    facts = {column: row[column] for column in IMAGE_FACTS if row[column]}
    if "condition" in facts:
        facts["condition"] = conditions.spelling(facts["condition"])
    if ROUNDED_NUMBER.fullmatch(row["seed"]):
        raise UserError(f"the seed {row['seed']} was rounded by a spreadsheet. Format that column as text.")
    check_lengths(facts | {"file": file_name})
    source = sources.find(file_name) if file_name else None
    if "file" not in row.cells and sources.files and (source := sources.named_like(name)):
        file_name = source.path
    return Entry(row.place, prefix + name, facts, source, file_name, from_manifest=True)


def _merge(first: Entry, again: Entry) -> None:
    """A repeated row may add facts about an image, but not contradict one."""
    before, now = first.facts | {"file": first.file_name}, again.facts | {"file": again.file_name}
    for column, value in now.items():
        if value and before.get(column) and before[column] != value:
            raise UserError(
                f"the image {quoted(again.name)} has the {column} {quoted(value)} here, "
                f"but {quoted(before[column])} in {first.place}."
            )
    first.facts |= again.facts
    first.source, first.file_name = first.source or again.source, first.file_name or again.file_name


def _warn_of_files(warnings: list[str], paths: list[str], why: str) -> None:
    if paths:
        examples = ", ".join(sorted(paths)[:3]) + (" and others" if len(paths) > 3 else "")
        warnings.append(f"{counted(len(paths), 'file is', 'files are')} {why}: {examples}.")
