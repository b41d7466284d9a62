import hashlib
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any

from django.db.models import Q
from django.forms import model_to_dict
from django.utils import timezone

from coding.codebooks import files as codebooks
from coding.models import Example
from coding.versions import published_versions
from exports.archive import CHECKSUMS, FORMAT, MANIFEST, VERSION
from exports.archive.datasheet import datasheet
from exports.archive.headlines import headlines
from exports.archive.records import FILES_PATH, KINDS, Kind, as_json
from exports.moment import one_moment
from exports.tables import TABLES, Disclosure, build_table
from exports.variables import DICTIONARY_COLUMNS
from generation.files import original
from generation.models import ImageFile
from generation.runs.outcomes import OUTCOME_COLUMNS, outcome_rows
from studies.bulk import chunks
from studies.models import Member, Study
from studies.progress import Progress
from studies.tables import csv_chunks
from studies.version import own_version


class _Zip:
    """Keeps each file's checksum as it is written."""

    def __init__(self, archive: zipfile.ZipFile, tick: Callable[[], None]) -> None:
        self._archive, self._tick = archive, tick
        self.checksums: dict[str, str] = {}

    def text(self, name: str, pieces: Iterable[str]) -> None:
        digest = hashlib.sha256()
        with self._archive.open(_entry(name, zipfile.ZIP_DEFLATED), "w", force_zip64=True) as file:
            for content in map(str.encode, pieces):
                digest.update(content)
                file.write(content)
                self._tick()
        self.checksums[name] = digest.hexdigest()

    def lines(self, name: str, records: Iterable[dict[str, Any]]) -> None:
        encode = json.JSONEncoder(default=as_json, ensure_ascii=False).encode
        self.text(name, ("".join(f"{encode(record)}\n" for record in chunk) for chunk in chunks(records)))

    def json(self, name: str, content: object) -> None:
        self.text(name, [json.dumps(content, default=as_json, ensure_ascii=False, indent=1), "\n"])

    def picture(self, name: str, file: ImageFile) -> None:
        self._archive.writestr(_entry(name, zipfile.ZIP_STORED), original(file))
        self.checksums[name] = file.sha256
        self._tick()


def write_archive(study: Study, path: Path, disclosure: Disclosure, *, with_images: bool, progress: Progress) -> None:
    with one_moment(), zipfile.ZipFile(path, "w") as archive:
        files = _files(study, with_images)
        expected = len(KINDS) + 2 * len(TABLES) + len(files) * with_images + 10
        output: _Zip = _Zip(archive, lambda: progress(min(len(output.checksums), expected), expected))
        results = headlines(study, disclosure)
        about = {
            "format": FORMAT,
            "version": VERSION,
            "study": study.slug,
            "simulated": study.simulated,
            "written_at": timezone.now().replace(microsecond=0),
            "written_by": f"Tropescope {own_version()}",
            "includes": {"images": with_images, **vars(disclosure)},
        }
        output.json(MANIFEST, about)
        output.text("README.md", [datasheet(study, about, results)])
        output.json("results.json", results)
        output.text("recompute.py", [(resources.files(__package__) / "recompute.py").read_text(encoding="utf-8")])
        _write_tables(output, study, disclosure)
        pseudonyms = dict(study.members.values_list("id", "pseudonym"))
        for kind in KINDS:
            output.lines(kind.path, _records(kind, study, disclosure, pseudonyms))
        output.lines(FILES_PATH, (model_to_dict(file) | {"path": name} for file, name in files.items()))
        if with_images:
            _write_pictures(output, study, files)
        output.text(CHECKSUMS, [f"{digest}  {name}\n" for name, digest in output.checksums.items()])


def _write_tables(output: _Zip, study: Study, disclosure: Disclosure) -> None:
    dictionary = []
    for name in TABLES:
        table = build_table(study, name, disclosure)
        output.text(f"tables/{name}.csv", csv_chunks(table.columns, table.rows))
        dictionary += [[name, *row] for row in table.dictionary()]
    output.text("tables/dictionary.csv", csv_chunks(["table", *DICTIONARY_COLUMNS], dictionary))
    output.text("tables/generation.csv", csv_chunks(OUTCOME_COLUMNS, outcome_rows(study)))
    versions = list(published_versions(study).values())
    names = {f"codebook_versions/{version.number}": version for version in versions} | {"codebook": versions[-1]}
    for name, version in names.items():
        output.text(f"tables/{name}.csv", csv_chunks(codebooks.COLUMNS, codebooks.table_rows(version)))


def _records(kind: Kind, study: Study, disclosure: Disclosure, pseudonyms: dict[int, str]) -> Iterator[dict[str, Any]]:
    """Members go by pseudonym, since their ids give away the order in which they joined."""
    names = kind.fields_for(disclosure)
    people = [name for name in names if kind.fields[name].related_model is Member]
    people += ["id"] * (kind.model is Member)
    for record in kind.rows(study).values(*names).iterator():
        record |= {name: pseudonyms.get(record[name]) for name in people}
        if redacted := kind.redact(record, disclosure):
            yield redacted


def _files(study: Study, with_images: bool) -> dict[ImageFile, str | None]:
    """Each picture's place in the archive. Only those of images go where imagefolder looks."""
    shown = ImageFile.objects.filter(pk__in=study.images.values("file"))
    examples = Example.objects.filter(code__version__study=study).values("file")
    others = ImageFile.objects.filter(Q(pk__in=study.images.values("grid_file")) | Q(pk__in=examples))
    return {
        file: f"{folder}/{file.sha256[:2]}/{file.sha256}.{file.extension}" if with_images else None
        for folder, files in (("other_pictures", others), ("images", shown))
        for file in files.order_by("pk")
    }


def _write_pictures(output: _Zip, study: Study, files: dict[ImageFile, str | None]) -> None:
    places = {file.pk: str(name).removeprefix("images/") for file, name in files.items()}
    file_of = dict(study.images.exclude(file=None).values_list("name", "file"))
    table = build_table(study, "images", Disclosure())
    # imagefolder takes "image" for the picture, and any column that ends in "file_name" for another.
    columns = ["image_name", *(f"{name}_" if "file_name" in name else name for name in table.columns[1:])]
    blanks = [None if variable.type == "number" else "" for variable in table.variables]
    rows = ([blank if cell is None else cell for cell, blank in zip(row, blanks, strict=True)] for row in table.rows)
    described = (
        {"file_name": places[file_of[str(row[0])]], **dict(zip(columns, row, strict=True))}
        for row in rows
        if row[0] in file_of
    )
    output.lines("images/metadata.jsonl", described)
    for file, name in files.items():
        output.picture(str(name), file)


def _entry(name: str, compression: int) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, timezone.now().timetuple()[:6])
    entry.compress_type, entry.external_attr = compression, 0o644 << 16
    return entry
