"""A whole installation in one zip: `backup.json`, `database.sqlite3`, the original images and the operator's files."""

import json
import os
import re
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from generation.models import ImageFile
from studies import audit
from studies.commands import replacing
from studies.errors import UserError
from studies.locks import replacing_the_data
from studies.models import Study, User
from studies.uploads import scratch_folder
from tropescope.operations import database, originals

FORMAT = 1
DESCRIPTION, DATABASE = "backup.json", "database.sqlite3"
OPERATORS_FILES = ("secret-key", "models.toml")
ORIGINAL = re.compile(r"originals/[0-9a-f]{2}/[0-9a-f]{64}\.[a-z]+")


def back_up(output: Path, *, images: bool = True) -> list[str]:
    """Returns the stored names of any images that are missing. The rest is saved all the same."""
    if output.exists() and not _is_backup(output):
        raise UserError(f"{output}: this exists and is not a Tropescope backup, so it was not replaced.")
    missing = []
    with scratch_folder() as scratch, replacing(output) as draft:
        copy = scratch / DATABASE
        database.save_copy(copy)
        draft.touch(mode=0o600)  # it holds names, groups and password hashes
        with zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(DESCRIPTION, json.dumps({"format": FORMAT, "made_at": timezone.now().isoformat()}))
            archive.write(copy, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
            for name in OPERATORS_FILES:
                with suppress(FileNotFoundError):
                    archive.writestr(name, (settings.DATA_FOLDER / name).read_bytes())
            # An original is stored before any study shows it and never changes, so the copy's are a consistent set.
            for name in _originals(copy) if images else ():
                try:
                    with default_storage.open(name) as original, archive.open(name, "w") as entry:
                        shutil.copyfileobj(original, entry)
                except FileNotFoundError:
                    if originals.is_needed(Path(name).stem):
                        missing.append(name)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
    return missing


@replacing_the_data()
def restore(path: Path, *, overwrite: bool = False) -> Path | None:
    """Returns where the database that was replaced is kept, if it held anything."""
    in_use = Study.objects.exists() or User.objects.exists()
    with _reading(path) as archive, scratch_folder() as scratch:
        copy = scratch / DATABASE
        if in_use and not overwrite:
            raise UserError("This installation already has studies or accounts. To replace them, add --overwrite.")
        with archive.open(DATABASE) as packed, copy.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        database.bring_up_to_date(copy)
        # Images first and the database last, so that a failure leaves the installation as it was.
        restore_images(path)
        operators = {name: archive.read(name) for name in OPERATORS_FILES if name in archive.namelist()}
        kept = _keep_database("before-restore") if in_use else None
        database.load_copy(copy)
    for name, content in operators.items():
        (settings.DATA_FOLDER / name).write_bytes(content)
    audit.record(None, None, "backup.restored")
    return kept


def restore_images(path: Path) -> None:
    with _reading(path) as archive:
        for name in filter(ORIGINAL.fullmatch, archive.namelist()):
            originals.put_back(name, archive.read(name))


def migrate_with_backup() -> Path | None:
    """Returns where the database was kept, if it had tables to upgrade."""
    executor = MigrationExecutor(connection)
    if set(executor.loader.applied_migrations) - set(executor.loader.graph.nodes):
        raise UserError("The database is from a later version of Tropescope. Upgrade, or restore an earlier backup.")
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return None
    kept = _keep_database("before-upgrade") if executor.loader.applied_migrations else None
    call_command("migrate", verbosity=0)
    return kept


def dated_name(label: str) -> str:
    return f"{label}-{timezone.now():%Y-%m-%d-%H%M%S}.zip"


def _keep_database(label: str) -> Path:
    folder = Path(settings.DATA_FOLDER) / "backups"
    folder.mkdir(exist_ok=True)
    back_up(kept := folder / dated_name(label), images=False)
    return kept


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if not {DESCRIPTION, DATABASE} <= set(archive.namelist()):
                raise UserError(f"{path}: this is not a Tropescope backup. For a study's archive, use import_study.")
            if json.loads(archive.read(DESCRIPTION))["format"] > FORMAT:
                raise UserError(f"{path}: this backup is from a later version of Tropescope. Upgrade, then restore it.")
            yield archive
    except (zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path}: this is not a Tropescope backup, or it is damaged ({error}).") from error


def _originals(copy: Path) -> Iterator[str]:
    with closing(sqlite3.connect(copy)) as rows:
        for sha256, extension in rows.execute(f"SELECT sha256, extension FROM {ImageFile._meta.db_table}"):
            yield ImageFile(sha256=sha256, extension=extension).storage_name


def _is_backup(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return DESCRIPTION in archive.namelist()
    return False
