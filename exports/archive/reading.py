"""Opens an archive, and checks its format and checksums before anything is read from it."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from exports.archive import CHECKSUMS, FORMAT, MANIFEST, VERSION
from exports.archive.records import Record
from studies.errors import InputError, Problems
from studies.progress import Progress
from studies.tables.zips import open_zip, read_entry, reading_zip
from studies.text import quoted

LINE_BYTES = 256 * 1024**2
# Unpacking and zipping again can add the folder that the files were unpacked into.
_MANIFEST = re.compile(rf"((?!__MACOSX)[^/]+/)?{re.escape(MANIFEST)}")


class Archive:
    def __init__(self, file: ZipFile, name: str) -> None:
        self._file, self.name = file, name
        manifest = min(filter(_MANIFEST.fullmatch, file.namelist()), key=len, default=None)
        if manifest is None:
            raise self.fault(f"this is not a Tropescope archive: it has no {MANIFEST}.")
        self._folder = manifest.removesuffix(MANIFEST)
        self._entries = set(file.namelist())
        self.about = self._about()
        lines = self.read(CHECKSUMS).decode(errors="replace").splitlines()
        self.checksums = {path: digest for digest, _, path in (line.partition("  ") for line in lines if line)}

    def fault(self, cause: str) -> InputError:
        return InputError([f"{self.name}: {cause}"])

    def verify(self, progress: Progress) -> None:
        problems = Problems()
        for done, (path, digest) in enumerate(self.checksums.items()):
            progress(done, 2 * len(self.checksums))
            if self._folder + path not in self._entries:
                problems.add(self.name, f"{quoted(path, 100)} is missing.")
                continue
            with reading_zip(self.name), self._file.open(self._folder + path) as entry:
                if hashlib.file_digest(entry, "sha256").hexdigest() != digest:  # type: ignore[call-overload]
                    problems.add(self.name, f"{quoted(path, 100)} has changed: its checksum does not match.")
        problems.raise_if_any()

    def read(self, path: str, most: int = LINE_BYTES) -> bytes:
        if self._folder + path not in self._entries:
            raise self.fault(f"{quoted(path, 100)} is missing.")
        return read_entry(self._file, self._folder + path, self.name, most)

    def records(self, path: str) -> Iterator[tuple[str, Record]]:
        """Each with its place, for a message."""
        if path not in self.checksums:
            raise self.fault(f"{path} is not among the files that {CHECKSUMS} lists.")
        with self._file.open(self._folder + path) as lines:
            for number, line in enumerate(iter(lambda: lines.readline(LINE_BYTES), b""), 1):
                place = f"{path}, line {number}"
                yield place, self._object(line, place)

    def _about(self) -> Record:
        about = self._object(self.read(MANIFEST), MANIFEST)
        if about.get("format") != FORMAT or not isinstance(about.get("version"), int):
            raise self.fault("this is not a Tropescope archive.")
        if about["version"] > VERSION:
            raise self.fault(f"its format is version {about['version']}, and this Tropescope reads {VERSION}. Upgrade.")
        return about

    def _object(self, content: bytes, place: str) -> Record:
        try:
            record: Any = json.loads(content)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise self.fault(f"{place} is not a JSON object.")
        return record


@contextmanager
def open_archive(path: Path, name: str) -> Iterator[Archive]:
    with open_zip(path, name) as file:
        yield Archive(file, name)
