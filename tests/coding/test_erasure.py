"""What erasure reaches. tests/operations/test_erasure.py searches a running installation's files."""

import io
from pathlib import Path
from uuid import uuid4

import pytest
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from coding import team
from coding.discussion import adjudication, calibration
from coding.models import Assignment, Decision, Rating
from coding.rating import save_rating, skip
from coding.versions import current_version
from studies import bulk, members, uploads
from studies.erasure import turns
from studies.errors import UserError
from studies.jobs import control, registry
from studies.jobs.running import work_on
from studies.models import Member
from tests.coding.test_team import WITHDRAW, whole_database
from tests.factories import answers, code, code_everything, hand_out, make_images, make_member, make_rating, waiting

DECISIONS = "/studies/audit/disagreements/decided/"


def files_holding(text):
    folders = [Path(settings.DATA_FOLDER) / "uploads", Path(settings.MEDIA_ROOT) / "jobs"]
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in paths if text.encode() in path.read_bytes()]


def test_skips_go_with_the_answers(study, paula, ada, client_of):
    make_images(study, 2)
    hand_out(study, 1)
    skip(waiting(ada)[0])
    assert study.events.filter(action="image.skipped").exists()
    page = client_of(paula).post(f"/studies/audit/team/{ada.pk}/", WITHDRAW | {"erase_ratings": "on"}, follow=True)
    assert "Their answers are erased." in page.text
    assert not ada.assignments.exists()
    assert not study.events.filter(action="image.skipped").exists()


@pytest.mark.parametrize(
    ("erased", "others", "decided", "stands"),
    [
        ("yes", ["no", "no"], "yes", False),
        ("yes", ["no", "no"], "", False),  # "we still disagree"
        ("yes", ["no", "unsure"], "yes", False),
        ("yes", ["no", "no"], "no", True),
        ("yes", ["yes", "no"], "yes", True),
        ("yes", ["yes", "no"], "", True),
    ],
)
def test_a_decision_stands_only_if_other_answers_give_it_ground(study, paula, ada, erased, others, decided, stands):
    (image,) = make_images(study, 1)
    make_rating(ada, image, {"blue": erased})
    for name, value in zip(("kim", "lee"), others, strict=True):
        make_rating(make_member(study, name), image, {"blue": value})
    adjudication.decide(paula, image, current_version(study).by_key["blue"], decided, "We looked again.")
    team.leave(ada, ada, erase_ratings=True)
    assert Decision.objects.get().superseded != stands
    assert study.events.get(action="ratings.erased").details == {"decisions_set_aside": int(not stands)}


def test_a_decision_that_was_set_aside_is_queued_and_made_again(study, paula, ada, ben, client_of):
    (image,) = make_images(study, 1)
    hand_out(study, 2)
    code_everything(ada, blue="yes")
    code_everything(ben)
    blue = current_version(study).by_key["blue"]
    adjudication.decide(paula, image, blue, "yes", "The sky is blue.")
    kim = make_member(study, "kim")
    team.leave(ada, ada, erase_ratings=True)
    code_everything(kim, blue="yes")
    assert adjudication.queue(paula) == ({image.pk: [blue]}, 0)
    page = client_of(paula).get("/studies/audit/disagreements/next/", follow=True).text
    assert "This needs a new decision" in page
    assert "The sky is blue." in page
    adjudication.decide(paula, image, blue, "yes", "The sky is blue.")
    assert adjudication.queue(paula) == ({}, 0)


def test_decisions_links_to_no_image_that_waits_for_a_new_coder(study, paula, ada, ben, client_of):
    (image,) = make_images(study, 1)
    hand_out(study, 2)
    code_everything(ada, blue="yes")
    code_everything(ben)
    adjudication.decide(paula, image, current_version(study).by_key["blue"], "no", "It is grey.")
    kim, client = make_member(study, "kim"), client_of(paula)
    team.leave(ada, ada, erase_ratings=True)
    page = client.get(DECISIONS)
    assert page.context["rows"] == []
    assert "1 decided image is waiting for another coder" in page.text
    code_everything(kim)
    ((handle, *_),) = client.get(DECISIONS).context["rows"]
    assert client.get(f"/studies/audit/disagreements/{handle}/").status_code == 200


def test_a_finished_calibration_stays_open_and_an_unfinished_one_gets_a_new_coder(study, paula, ada, ben):
    make_images(study, 2)
    hand_out(study, 2, kind="calibration", sample=2)
    code_everything(ada)
    finished, unfinished = waiting(ben)
    code(finished)
    kim = make_member(study, "kim")
    team.leave(ada, ada, erase_ratings=True)
    opened = [item.image_id for item in calibration.items(finished.batch, paula) if item.handle]
    assert opened == [finished.image_id]
    assert [each.image_id for each in waiting(kim)] == [unfinished.image_id]


@pytest.mark.parametrize("erasure", ["erase_identity", "erase_ratings"])
def test_a_save_that_waited_behind_the_erasure_is_refused(world, erasure):
    stale, assignment, study = Member.objects.get(pk=world.coder.pk), world.open_assignment, world.study
    child, calibrated = current_version(study).by_key["child"], world.calibrated
    team.leave(world.coder, world.pi, **{erasure: True})
    rights = {"role": "coder", "takes_assignments": True, "may_adjudicate": False}
    for late in (
        lambda: save_rating(assignment, answers(study), note="late words"),
        lambda: skip(assignment),
        lambda: calibration.add_comment(stale, calibrated.batch, calibrated.image, "late words"),
        lambda: adjudication.dissent(stale, world.decided.image, child, "late words"),
        lambda: members.set_groups(stale, stale, ["late words"]),
        lambda: team.update_member(stale, world.pi, groups=["late words"], **rights),
    ):
        with pytest.raises(UserError, match="their data was erased"):
            late()
    assert "late words" not in whole_database()


def test_someone_whose_answers_were_erased_can_come_back_and_code(study, ada):
    make_images(study, 2)
    hand_out(study, 1)
    code_everything(ada)
    team.leave(ada, ada, erase_ratings=True)
    back = make_member(study, "ada")
    hand_out(study, 1)
    code_everything(back)
    assert sorted(back.assignments.values_list("number", flat=True)) == [1, 2]


def test_erasing_twice_and_in_two_steps_gives_the_same_end(world):
    for erasure in ("erase_identity", "erase_identity", "erase_ratings", "erase_ratings"):
        team.leave(world.coder, world.pi, **{erasure: True})
    assert (world.coder.identity_erased, world.coder.ratings_erased) == (True, True)
    assert not world.coder.assignments.exists()
    assert "'ada'" not in whole_database()


def test_an_import_that_is_writing_is_stopped_and_its_rows_go(study, paula, ada, ben):
    first, second = make_images(study, 2)
    stored = make_rating(ben, first, {"blue": "no"})

    def stage(write, image):
        assignment = Assignment(batch=stored.assignment.batch, member=ada, image=image, state="rated", revision=1)
        write.insert(Assignment, [assignment])
        rating = Rating(assignment=assignment, revision=1, version=stored.version, answers=stored.answers, note="hers")
        write.insert(Rating, [rating])

    with bulk.bulk_write(study, "import") as write:
        stage(write, first)
        team.leave(ada, paula, erase_identity=True)
        assert list(Rating.objects.all()) == [stored]
        with pytest.raises(UserError, match="erased meanwhile"):
            stage(write, second)
        with pytest.raises(UserError, match="erased meanwhile"), write.publishing(None):
            pass
    assert list(Rating.objects.all()) == [stored]


def test_an_import_that_read_its_file_before_the_erasure_gets_no_turn(study, paula, ada, otto):
    with turns.one_piece_of_work():
        team.leave(ada, paula, erase_identity=True)
        with pytest.raises(UserError, match="erased meanwhile"), bulk.bulk_write(study, "import"):
            pass
        with bulk.bulk_write(otto.study, "import"):
            pass
    with turns.one_piece_of_work(), bulk.bulk_write(study, "import"):
        pass


def test_a_refused_erasure_stops_no_import(study, paula):
    with bulk.bulk_write(study, "import") as write:
        with pytest.raises(UserError, match="only PI"):
            team.leave(paula, paula, erase_identity=True)
        with write.publishing(None):
            pass
    assert study.events.filter(action="import").exists()


def test_uploads_of_the_study_go_and_those_of_another_stay(study, paula, ada, otto, client_of):
    for pi, words in ((paula, "a note in audit"), (otto, "a note in other")):
        make_images(pi.study, 1)
        sheet = SimpleUploadedFile("r.csv", f"image,coder,blue,note\nimage-000.png,ada,yes,{words}\n".encode())
        client_of(pi).post(f"/studies/{pi.study.slug}/batches/import/", {"ratings": sheet})
        assert files_holding(words)
    team.leave(ada, paula, erase_identity=True)
    assert not files_holding("a note in audit")
    assert files_holding("a note in other")


def test_an_upload_that_goes_while_it_is_read_gives_a_sentence(study, paula, ada, client_of, monkeypatch):
    keep = uploads._keep

    def keep_and_erase(*arguments):
        upload = keep(*arguments)
        team.leave(ada, paula, erase_identity=True)
        return upload

    monkeypatch.setattr(uploads, "_keep", keep_and_erase)
    page = client_of(paula).post("/studies/audit/import/", {"tables": SimpleUploadedFile("r.csv", b"image,coder\n")})
    assert "were removed meanwhile" in page.text


def test_files_that_killed_processes_left_go_and_those_in_use_stay(study, paula, ada, otto, monkeypatch):
    monkeypatch.setattr("coding.erasure.SCRATCH_SECONDS", 0)
    killed = Path(settings.DATA_FOLDER) / "uploads" / "scratch-killed"
    killed.mkdir(parents=True)
    (killed / "0").write_text("left by a kill")
    default_storage.save("jobs/0123abcd/ratings.csv", ContentFile(b"left by a kill"))
    running = control.start(otto.study, otto, "export", "Another study's")
    default_storage.save(f"jobs/{running.pk}-0123abcd/ratings.csv", ContentFile(b"still in use"))
    with uploads.scratch_folder() as folder:
        (folder / "0").write_text("still in use")
        team.leave(ada, paula, erase_identity=True)
        assert not files_holding("left by a kill")
        assert len(files_holding("still in use")) == 2


def test_an_export_keeps_no_file_whether_it_is_finished_running_or_waiting(study, paula, ada, monkeypatch):
    def export(work):
        if work.arguments["when"] == "running":
            team.leave(ada, paula, erase_identity=True)
        work.keep_file("ratings.csv", io.BytesIO(b"an exported note"))
        return {"sample": "an exported note"}

    monkeypatch.setattr(registry, "_kinds", {})
    registry.register("an export")(export)
    for when in ("finished", "waiting", "running"):
        job = control.start(study, paula, "an export", "Export", {"when": when})
        if when != "waiting":
            work_on(job.pk)
        assert bool(files_holding("an exported note")) == (when != "running")
    assert "an exported note" not in whole_database()
    assert [(job.state, "erased meanwhile" in job.message) for job in study.jobs.all()] == [("stopped", True)] * 2


def test_a_message_that_waits_in_a_session_goes(study, paula, ada, client_of):
    client = client_of(paula)
    session = client.session
    session["_messages"] = '[["__json_message",0,40,"Row 2: ada gave two answers."]]'
    session.save()
    team.leave(ada, paula, erase_identity=True)
    assert "ada" not in Session.objects.get().get_decoded().get("_messages", "")
    assert client.get("/studies/audit/team/").status_code == 200


@pytest.mark.parametrize("erasure", ["erase_identity", "erase_ratings"])
def test_a_browser_is_told_of_erased_assignments_and_of_no_others(study, ada, ben, client, erasure):
    make_images(study, 1)
    hand_out(study, 2)
    (hers,), (his,) = waiting(ada), waiting(ben)
    asked = {"id": [hers.pk, his.pk, uuid4(), "not an id"]}
    team.leave(ada, ada)
    assert client.get("/assignments/erased/", asked).json() == {"erased": []}
    team.leave(ada, ada, **{erasure: True})
    assert client.get("/assignments/erased/", asked).json() == {"erased": [str(hers.pk)]}
