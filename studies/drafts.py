"""Folders for files that are being written. Each is noted in the data folder, so that one left by a kill is found."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from studies.locks import lock_path, try_lock

DRAFT_NAMES = ".*.part"


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A new folder in `parent` that is gone when the block ends. Its note is locked for as long as it is in use."""
    token = secrets.token_hex(8)
    folder = parent.resolve() / f".tropescope-{token}.part"
    note = lock_path(f"draft-{token}")
    with try_lock(note.name):
        try:
            with suppress(OSError):  # a backup to another disk must work when this one is full
                note.write_bytes(os.fsencode(folder))
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                note.unlink()


def abandoned_drafts() -> list[Path]:
    """Those that a killed command left anywhere, and any other in the data folder that nothing is writing."""
    # Before the notes are read, since a draft is noted before it is created.
    drafts = set(Path(settings.DATA_FOLDER).resolve().rglob(DRAFT_NAMES))
    for note in lock_path("draft").parent.glob("draft-*"):
        with suppress(FileNotFoundError):
            draft = Path(os.fsdecode(note.read_bytes()))
            if not draft.match(DRAFT_NAMES):  # the note is being written
                continue
            with try_lock(note.name) as abandoned:
                if not abandoned:
                    drafts.discard(draft)
                elif draft.exists():
                    drafts.add(draft)
                else:
                    note.unlink()
    # A draft can lie within another, and goes with it.
    outermost = (draft for draft in drafts if not draft.parent.match(DRAFT_NAMES))
    return sorted(draft for draft in outermost if draft.exists())


def remove_draft(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    else:  # release 0.1.0 wrote single files
        draft.unlink(missing_ok=True)
    lock_path(f"draft-{draft.stem.rpartition('-')[2]}").unlink(missing_ok=True)
