import errno
import io
import os

import pytest
from django.core.files.storage import default_storage

from generation import files
from generation.models import Image, ImageFile
from studies.bulk import bulk_write
from studies.commands import replacing
from studies.uploads import scratch_folder
from tests.factories import make_image, picture, run
from tropescope.operations import orphans


@pytest.fixture(autouse=True)
def data(settings, tmp_path):
    settings.DATA_FOLDER, settings.MEDIA_ROOT = tmp_path, tmp_path / "files"
    return tmp_path


def stored(data):
    return {path for path in data.rglob("*") if path.is_file() and path.parent.name != "locks"}


def without_a_record():
    file = files.inspect(content := picture())
    files.store_content(file, content)
    return file


def test_each_kind_of_orphan_is_listed_and_goes_only_when_asked(study, data):
    files.rendition(make_image(study, "kept.png").file, 16)
    kept = stored(data)
    files.rendition(files.store(picture()), 16)
    files.rendition(without_a_record(), 16)
    files.inspect(picture()).save()  # a record with no file
    default_storage.save("jobs/0a/ratings.csv", io.BytesIO(b"names"))
    (data / ".backup.zip.12.part").touch()
    everything = stored(data)

    assert "Found 6 orphans" in run("check_files")
    assert stored(data) == everything
    assert "Removed 6 orphans" in run("check_files", "--remove-orphans")
    assert (stored(data), ImageFile.objects.count()) == (kept, 1)
    assert "orphan" not in run("check_files")


def test_what_is_being_written_is_neither_an_orphan_nor_missing(study, data):
    old, _ = without_a_record(), without_a_record()
    os.utime(default_storage.path(old.storage_name), (0, 0))
    (awaited := files.inspect(picture())).save()
    with (
        bulk_write(study, "images.imported") as write,
        replacing(data / "export.csv") as draft,
        scratch_folder() as scratch,
    ):
        draft.touch()
        (scratch / "database.sqlite3").touch()
        write.insert(Image, [Image(study=study, name="staged", file=awaited)])
        before = stored(data)
        assert "All are present" in run("check_files", "--remove-orphans")
        assert [path.stem for path in before - stored(data)] == [old.pk]
        assert ImageFile.objects.get() == awaited


def test_an_orphan_that_is_imported_before_its_removal_stays(study):
    contents = [files.original(without_a_record()), files.original(files.store(picture()))]
    found = orphans.find_orphans()
    images = [make_image(study, str(number), content=content) for number, content in enumerate(contents)]
    assert (len(list(found.lines())), orphans.remove(found)) == (2, 0)
    assert [files.original(image.file) for image in images] == contents


def test_without_file_locks_commands_run_and_no_draft_is_taken_for_abandoned(study, data, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("django.core.files.locks.lock", unsupported)
    with replacing(data / "export.csv") as draft, scratch_folder() as scratch:
        draft.touch()
        assert "orphan" not in run("check_files", "--remove-orphans")
        assert draft.exists() and scratch.exists()
