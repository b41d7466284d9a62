"""Finds pictures by their image's name, where a sheet's file column leads to none of those given."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from generation.importing.sources import Sources
from studies.errors import UserError
from studies.tables import Table
from studies.text import counted, quoted

Pictures = Path | Sequence[tuple[str, Path]] | None


def with_files_named_like_images(manifest: Table, pictures: Pictures | Sources, with_files: Collection[str]) -> Table:
    """`with_files` are the images that need none."""
    rows = [row for row in manifest if "file" in row.cells and row["image"] not in with_files]
    if not (rows and pictures):
        return manifest
    with nullcontext(pictures) if isinstance(pictures, Sources) else Sources(pictures, None) as sources:
        lacking, taken = dict.fromkeys(row["image"] for row in rows), set()
        for row in (row for row in rows if row["file"]):
            try:
                if file := sources.find(row["file"]):
                    taken.add(file.path)
                    lacking.pop(row["image"], None)
            except UserError:  # which the image importer reports, with its row
                lacking.pop(row["image"], None)
        found = {image: path for image in lacking if (path := _named_like(image, sources)) and path not in taken}
    if not found:
        return manifest
    image, path = next(iter(found.items()))
    warning = (
        f"For {counted(len(found), 'image')}, the file column names none of the files given, so the file that is "
        f"named like the image is used, such as {quoted(path)} for {quoted(image)}."
    )
    mended = [
        replace(row, cells=row.cells | {"file": found[row["image"]]}) if row["image"] in found else row
        for row in manifest
    ]
    return replace(manifest, all_rows=lambda: mended, warnings=[*manifest.warnings, warning])


def _named_like(image: str, sources: Sources) -> str:
    with suppress(UserError):  # several fit, so none is guessed
        if (file := sources.named_like(image)) and file.is_image:
            return file.path
    return ""
