"""A file goes when the last thing that uses it has gone, and never before."""

import pytest
from django.core.files.storage import default_storage
from django.db import transaction

from coding.codebooks import editing
from generation import files, unused_files
from generation.models import Image, ImageFile
from generation.unused_files import remove_unused
from metrics.measures.models import Embedding
from studies.bulk import bulk_write
from tests.factories import make_image, picture


def stored(file):
    renditions = unused_files.stored_names(f"renditions/{file.pk[:2]}")
    return default_storage.exists(file.storage_name), sum(file.pk in name for name in renditions)


def test_an_unused_file_goes_with_its_renditions_and_embeddings(study):
    file, kept = files.store(picture()), make_image(study, "kept.png").file
    for each in (file, kept):
        files.rendition(each, 16)
        files.rendition(each, 32)
    Embedding.objects.create(instrument=study.instruments.create(role="encoder"), file=file, vector=b"")

    assert remove_unused([file.pk, kept.pk, file.pk, "0" * 64]) == 1
    assert (stored(file), stored(kept)) == ((False, 0), (True, 2))
    assert list(ImageFile.objects.all()) == [kept]
    assert not Embedding.objects.exists()


def test_every_kind_of_use_keeps_a_file(paula, otto):
    elsewhere, grid, example, staged = used = [files.store(picture()) for _ in range(4)]
    otto.study.images.create(name="a", file=elsewhere, grid_file=grid)
    editing.add_example(paula, "puzzle", example, "")
    with bulk_write(paula.study, "images.imported") as write:
        write.insert(Image, [Image(study=paula.study, name="b", file=staged)])
        assert remove_unused(file.pk for file in used) == 0
    assert all(stored(file)[0] for file in used)


def test_a_slow_storage_gets_a_transaction_for_each_file(db, monkeypatch):
    monkeypatch.setattr(unused_files, "LOCK_SECONDS", -1)
    assert remove_unused([files.store(picture()).pk for _ in range(3)]) == 3
    assert not ImageFile.objects.exists()


def test_a_file_that_comes_into_use_after_the_first_look_stays(study, monkeypatch):
    content = picture()
    file, list_renditions = files.store(content), unused_files._renditions_of

    def meanwhile(sha256s):
        make_image(study, "late.png", content=content)
        return list_renditions(sha256s)

    monkeypatch.setattr(unused_files, "_renditions_of", meanwhile)
    assert remove_unused([file.pk]) == 0
    assert files.original(file) == content


def test_removing_inside_a_transaction_is_refused(db):
    file = files.store(picture())
    with transaction.atomic(), pytest.raises(RuntimeError):
        remove_unused([file.pk])
    assert stored(file)[0]
