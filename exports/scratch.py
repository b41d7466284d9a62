"""Files that last for one request or job. The system's temporary folder can be too small for a study's pictures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from studies.uploads import sweep_old_uploads


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Among the uploads, so that names and answers that a killed process leaves there are gone after a day."""
    sweep_old_uploads()
    (uploads := Path(settings.DATA_FOLDER, "uploads")).mkdir(exist_ok=True)
    with TemporaryDirectory(prefix="scratch-", dir=uploads, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def on_disk(files: Sequence[UploadedFile]) -> Iterator[list[tuple[str, Path]]]:
    """Each file's name and path. The name never becomes part of the path."""
    with scratch_folder() as folder:
        kept = [(str(file.name), folder / str(index)) for index, file in enumerate(files)]
        for file, (_, path) in zip(files, kept, strict=True):
            with path.open("wb") as target:
                target.writelines(file.chunks())
        yield kept
