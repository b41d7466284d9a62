"""Sorts whatever a PI uploads into tables and pictures, looking inside folders and zips."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from generation.importing.sources import SourceFile, Sources
from studies.errors import InputError
from studies.tables import TABLE_SUFFIXES, limits
from studies.tables.zips import reading_zip
from studies.text import quoted

Files = Sequence[tuple[str, Path]]

PROJECT_SUFFIXES = (".json", ".qdpx", ".qdc")
# Generators can leave a file of settings beside every picture, and those are no sheets.
MOST_TABLES_OF_A_KIND = 50
_ARCHIVE_MARKS = {"archive.json", "SHA256SUMS"}


@dataclass
class Bundle:
    tables: list[tuple[str, Path]] = field(default_factory=list)
    pictures: list[tuple[str, Path]] = field(default_factory=list)  # image files, and zips that hold some
    picture_paths: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)


def sort_files(chosen: Files, in_folder: Files, scratch: Path, encoding: str = "") -> Bundle:
    """A file that was chosen by itself is tried as a table, whatever its name. One in a folder or zip is not."""
    bundle, found = Bundle(), []
    alone = {name for name, _ in chosen}
    for name, path in [*chosen, *in_folder]:
        with Sources([(name, path)], None, encoding=encoding) as sources:
            is_zip = name.lower().endswith(".zip")
            _refuse_an_archive(name, sources)
            images = [file.path for file in sources.files.values() if file.is_image]
            others = [file for file in sources.files.values() if not file.is_image]
            if images:
                bundle.pictures.append((name, path))
                bundle.picture_paths += images
            if is_zip:
                tables = _tables_among([file.path for file in others], bundle)
                for file in (file for file in others if file.path in tables):
                    bundle.tables.append((file.path, _unpack(name, file, scratch / str(len(bundle.tables)))))
            elif others and name in alone:
                bundle.tables.append((name, path))
            elif others:
                found.append((name, path))
    tables = _tables_among([name for name, _ in found], bundle)
    bundle.tables += [(name, path) for name, path in found if name in tables]
    return bundle


def _tables_among(paths: list[str], bundle: Bundle) -> set[str]:
    tables = set()
    for suffix in {*TABLE_SUFFIXES, *PROJECT_SUFFIXES} - {".txt"}:
        # Excel keeps a lock file, named ~$…, beside a workbook that is open.
        fitting = {path for path in paths if path.lower().endswith(suffix) and "/~$" not in f"/{path}"}
        tables |= fitting if len(fitting) <= MOST_TABLES_OF_A_KIND or suffix != ".json" else set()
    bundle.passed_over += sorted(set(paths) - tables)
    return tables


def _refuse_an_archive(name: str, sources: Sources) -> None:
    if {PurePosixPath(path).name for path in sources.files} >= _ARCHIVE_MARKS:
        cause = "this is a whole study’s archive. To open it, go to Your studies, then Restore a study from an archive."
        raise InputError([f"{name}: {cause}"])


def _unpack(zip_name: str, file: SourceFile, target: Path) -> Path:
    with reading_zip(zip_name), file.open() as packed, target.open("wb") as output:
        while piece := packed.read(1024**2):
            if output.write(piece) and output.tell() > limits.TABLE_BYTES:
                raise InputError([f"{zip_name}: {quoted(file.path)} is too large for a table. Split it into several."])
    return target
