"""Hiding a study, and deleting it."""

import io
import itertools
import json
import math

import pytest
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db.models.functions import Now

from coding.study_deletion import finish_deletions, start_deletion
from generation import files
from generation.models import Image, ImageFile
from studies import bulk
from studies.errors import UserError
from studies.jobs import control
from studies.models import AuditEvent, Deletion, JournalPage, Study, User
from studies.study_rows import rows_of
from tests.exchange.rich_study import rich_study
from tests.factories import make_image, make_images, make_study, run
from tests.importing.helpers import bring, undo

DELETE = "/studies/audit/settings/delete/"


def row_counts():
    counts = {model._meta.label: model._base_manager.count() for model in apps.get_models(include_auto_created=True)}
    return {label: count for label, count in counts.items() if label not in ("studies.User", "studies.AuditEvent")}


def test_a_hidden_study_leaves_the_list_and_its_coders_can_still_code(world, client_of):
    pi, coder = client_of(world.pi), client_of(world.coder)
    for _ in range(2):
        pi.post("/studies/audit/settings/hide/")
    for client in (pi, coder):
        home = client.get("/")
        assert (home.context["memberships"], home.context["hidden"]) == ([], [world.study])
    assert coder.get("/api/v1/studies/audit/next/").status_code == 200
    pi.post("/studies/audit/settings/hide/", {"show": ""})
    assert coder.get("/")["Location"] == "/studies/audit/"
    logged = world.study.events.filter(action__in=["study.hidden", "study.shown"])
    assert logged.count() == 2


def test_every_table_that_points_into_a_study_is_emptied_with_it(study):
    emptied = {rows.model for rows in rows_of(study)} | {Study}
    for model in apps.get_models(include_auto_created=True):
        if any(field.related_model in emptied for field in model._meta.concrete_fields):
            assert model in emptied, model


def test_a_study_is_deleted_with_its_imports_and_their_journals(db):
    before = row_counts()
    study = make_study()
    bring("import_images", study, "image,model\na,SDXL\nb,")
    bring("import_images", study, "image,model\na,FLUX\nb,FLUX", "--correct")
    undo(bring("import_ratings", study, "image,coder,puzzle\na,kim,yes"))
    assert JournalPage.objects.exists()
    run("delete_study", "audit", "--confirm", "audit")
    assert row_counts() == before


def test_deleting_leaves_the_other_study_and_the_files_that_it_shares(otto):
    before = row_counts()
    study = rich_study()
    used = list(ImageFile.objects.all())
    shared = study.images.exclude(file=None).first().file
    make_image(otto.study, "same.png", content=files.original(shared))
    files.rendition(used[-1], 16)

    assert "Deleted rich" in run("delete_study", "rich", "--confirm", "rich")
    assert row_counts() == before | {"generation.Image": 1, "generation.ImageFile": 1}
    assert [file for file in used if default_storage.exists(file.storage_name)] == [shared]
    assert AuditEvent.objects.get(action="study.deleted").details["short_name"] == "rich"
    assert set(AuditEvent.objects.exclude(study=None).values_list("study", flat=True)) == {otto.study_id}


@pytest.mark.parametrize("confirmation", [[], ["--confirm", "other"]])
def test_the_command_needs_the_name_again(study, otto, confirmation):
    with pytest.raises(CommandError, match="Nothing was deleted"):
        run("delete_study", "audit", *confirmation)
    assert Study.objects.count() == 2


def test_a_pi_keeps_the_archive_deletes_their_only_study_and_restores_it(world, client_of, monkeypatch):
    client = client_of(world.pi)
    assert "12 images" in client.get(DELETE).text
    assert "nothing was deleted" in client.post(DELETE, {"confirm": "audi"}).text
    monkeypatch.setattr("exports.writing.Export.is_quick", lambda *_: True)
    monkeypatch.setattr("tropescope.views.delete_study.SECONDS_IN_THE_REQUEST", math.inf)
    export = {"form": "archive", "format": "archive", "images": "on"}
    archive = io.BytesIO(b"".join(client.post("/studies/audit/export/", export).streaming_content))

    assert "is deleted" in client.post(DELETE, {"confirm": "audit"}, follow=True).text
    assert not Study.objects.exists() and not ImageFile.objects.exists()
    assert AuditEvent.objects.get(action="study.deleted").account == world.pi.user
    assert [user.username for user in User.objects.all() if user.may_create_studies] == ["paula"]
    assert client.post("/restore/", {"archive": archive})["Location"] == "/studies/audit/"
    assert "All are present" in run("check_files")


def test_a_study_is_unreachable_and_its_name_free_before_any_row_goes(world, client_of):
    pi, coder = client_of(world.pi), client_of(world.coder)
    start_deletion(world.study, None)
    assert pi.get("/studies/audit/").status_code == 404
    assert pi.get("/").context["memberships"] == []
    assert pi.get("/api/v1/studies/").json()["count"] == 0
    assert coder.get(f"/api/v1/assignments/{world.open_assignment.pk}/").status_code == 404
    with pytest.raises(UserError, match="already been deleted"):
        start_deletion(world.study, None)
    again = make_study()
    finish_deletions()
    assert list(Study.objects.all()) == [again]


def test_a_deletion_that_dies_after_each_step_is_finished_by_the_next(db):
    before = row_counts()
    start_deletion(rich_study(), None)
    names = [file.storage_name for file in ImageFile.objects.all()]
    tries = next(number for number in itertools.count(1) if finish_deletions(0) or number > 200)
    assert 20 < tries < 200
    assert row_counts() == before
    assert not any(map(default_storage.exists, names))


def test_a_running_import_is_stopped_and_waited_for(study):
    make_images(study, 2)
    with pytest.raises(UserError), bulk.bulk_write(study, "images.imported") as write:
        write.insert(Image, [Image(study=study, name="staged")])
        start_deletion(study, None)
        assert not finish_deletions(wait=False)
        assert Image.objects.count() == 2
        write.insert(Image, [Image(study=study, name="too late")])
    assert finish_deletions(wait=False)
    assert not Image.including_staged.exists()


def test_jobs_are_cancelled_and_their_files_and_the_uploads_go(paula, otto):
    running = control.start(paula.study, paula, "export", "Export", lane="")
    running.state, running.file = "running", default_storage.save("jobs/0a/ratings.csv", io.BytesIO(b"names"))
    running.save()
    shift = running.shifts.create(machine="elsewhere", process=1, heartbeat_at=Now())
    uploads = [settings.DATA_FOLDER / "uploads" / name / "upload.json" for name in ("a" * 32, "b" * 32)]
    for upload, member in zip(uploads, (paula, otto), strict=True):
        upload.parent.mkdir(parents=True)
        upload.write_text(json.dumps({"member": member.pk}))

    start_deletion(paula.study, paula.user)
    running.refresh_from_db()
    assert running.state == "cancelling" and not finish_deletions(wait=False)
    shift.delete()
    assert finish_deletions(wait=False) and not Deletion.objects.exists()
    assert not default_storage.exists(running.file)
    assert [upload.exists() for upload in uploads] == [False, True]
    uploads[1].unlink()
