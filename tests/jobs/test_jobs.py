import io
import threading
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from studies.errors import UserError
from studies.jobs import control, queues
from studies.jobs.models import Job, Lane, Shift
from studies.jobs.registry import register
from studies.jobs.running import work_on
from studies.jobs.worker import working
from tests.factories import make_member, run
from tests.jobs.waiting import wait_until

calls = []
release = threading.Event()


@register("test.write")
def write(work):
    calls.append(work.job.pk)
    work.progress(1, 2)
    work.keep_file("out.csv", io.BytesIO(work.arguments.get("text", "").encode()))
    return {"rows": 1}


@register("test.fail")
def fail(work):
    raise UserError("The disk is full.") if work.arguments.get("expected") else KeyError("private detail")


@register("test.hold")
def hold(work):
    work.progress(1, 10)
    while not release.is_set():
        work.pause(0.05)


@pytest.fixture(autouse=True)
def _reset():
    calls.clear()
    release.clear()
    for lane in Lane.values:
        queues.task_for(lane).huey.flush()


def fresh(job):
    return Job.objects.get(pk=job.pk)


def lose_worker(job, silent_for=timedelta(minutes=5)):
    Job.objects.filter(pk=job.pk).update(state="running")
    job.shifts.create(machine="another machine", process=1, heartbeat_at=timezone.now() - silent_for)
    control.recover()


def test_a_job_runs_once_however_often_it_is_asked_for_or_sent(study, paula):
    job = control.start(study, paula, "test.write", "Export", {"text": "a"})
    assert control.start(study, paula, "test.write", "Export", {"text": "a"}) == job
    work_on(job.pk)
    work_on(job.pk)
    assert (calls, fresh(job).state, fresh(job).result, fresh(job).done) == ([job.pk], "done", {"rows": 1}, 2)
    assert [event.actor for event in study.events.filter(action__startswith="job.")] == [paula, paula]


def test_only_the_pi_who_asked_gets_the_file_and_only_for_a_day(study, paula, client_of):
    job = control.start(study, paula, "test.write", "Export", {"text": "a,b"})
    work_on(job.pk)
    url, file = reverse("jobs:download", args=["audit", job.pk]), fresh(job).file
    assert b"".join(client_of(paula).get(url).streaming_content) == b"a,b"
    assert client_of(make_member(study, "petra", "pi")).get(url).status_code == 404
    Job.objects.update(finished_at=timezone.now() - timedelta(hours=25))
    control.forget_old_jobs()
    assert not (Job.objects.exists() or default_storage.exists(file))


def test_a_stopped_job_shows_its_cause_and_can_be_started_again(study, paula, client_of):
    job = control.start(study, paula, "test.fail", "Export", {"expected": True})
    work_on(job.pk)
    assert "The disk is full." in client_of(paula).get(job.get_absolute_url()).text
    client_of(paula).post(reverse("jobs:restart", args=["audit", job.pk]))
    assert list(study.jobs.values_list("state", flat=True)) == ["waiting", "stopped"]


@pytest.mark.parametrize(
    ("kind", "cause"), [("test.fail", "unexpected fault (KeyError)"), ("gone", "no job of the kind")]
)
def test_a_fault_stops_the_job_without_showing_its_details(study, kind, cause):
    job = control.start(study, None, kind, "Export")
    work_on(job.pk)
    assert fresh(job).state == "stopped"
    assert cause in fresh(job).message
    assert "private" not in fresh(job).message


def test_a_job_cancelled_while_waiting_never_runs(study, paula, client_of):
    job = control.start(study, paula, "test.write", "Export")
    client_of(paula).post(reverse("jobs:cancel", args=["audit", job.pk]))
    work_on(job.pk)
    assert (calls, fresh(job).state) == ([], "cancelled")


def test_a_silent_workers_job_is_offered_again_but_not_for_ever(study):
    job = control.start(study, None, "test.write", "Export")
    lose_worker(job, timedelta(seconds=5))
    assert fresh(job).state == "running"
    Shift.objects.all().delete()
    states = []
    for _ in range(3):
        lose_worker(job)
        states.append(fresh(job).state)
    assert states == ["waiting", "waiting", "stopped"]


def test_a_worker_killed_with_the_clock_an_hour_ahead_loses_its_job_after_one_lease(study):
    job = control.start(study, None, "test.write", "Export")
    lose_worker(job, timedelta(hours=-1))
    assert fresh(job).state == "running"
    Shift.objects.update(heartbeat_at=F("heartbeat_at") - 2 * control.lease())
    control.recover()
    assert fresh(job).state == "waiting"


def test_a_killed_commands_job_is_not_handed_to_a_worker(study):
    job = control.start(study, None, "test.write", "Export", lane="")
    lose_worker(job)
    assert fresh(job).state == "stopped"


def test_short_jobs_do_not_wait_behind_long_ones_which_can_be_cancelled(transactional_db, study):
    with working(Lane.values, hosted_threads=1):
        long = [control.start(study, None, "test.hold", "Long", lane=lane) for lane in (Lane.HOSTED, Lane.LOCAL)]
        wait_until(lambda: all(fresh(job).done == 1 for job in long))
        short = control.start(study, None, "test.write", "Export")
        wait_until(lambda: fresh(short).state == "done")
        control.cancel(long[0], None)
        wait_until(lambda: fresh(long[0]).state == "cancelled")
    assert (fresh(long[1]).state, Shift.objects.count()) == ("waiting", 0)
    release.set()
    with working([Lane.LOCAL]):
        wait_until(lambda: fresh(long[1]).state == "done")


def test_a_job_whose_message_was_lost_is_found_in_the_database(transactional_db, study):
    job = control.start(study, None, "test.write", "Export")
    assert queues.task_for(Lane.SHORT).huey.dequeue().args == (job.pk,)
    with working([Lane.SHORT]):
        wait_until(lambda: fresh(job).state == "done")


def test_a_wrong_queue_address_is_explained_without_repeating_it(db, monkeypatch):
    monkeypatch.setenv("TROPESCOPE_QUEUE", "amqp://user:secret@localhost")
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    with pytest.raises(CommandError, match="TROPESCOPE_QUEUE should look like") as error:
        run("worker")
    assert "secret" not in str(error.value)
