"""One worker's turn at a job, from taking it to recording how it ended."""

import logging
import os
import threading
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models.functions import Now

from studies import audit, faults
from studies.erasure import turns
from studies.errors import UserError
from studies.jobs import control
from studies.jobs.models import Job, Shift
from studies.jobs.registry import find_kind
from studies.jobs.work import Interrupted, Work
from studies.progress import Progress, unwatched

logger = logging.getLogger(__name__)
State = Job.State

# Set while this process shuts down. Each job then stops at its next safe point and goes back on the queue.
stopping = threading.Event()


def work_on(job_id: int, on_progress: Progress = unwatched) -> None:
    """Does nothing if the job has ended or is taken, so a message can safely arrive twice."""
    if not (shift := _take(job_id)):
        return
    work = Work(shift, stopping, on_progress)
    state: Job.State | None = None
    message, result = "", {}
    try:
        with turns.one_piece_of_work(), work.heartbeat():
            result = find_kind(work.job.kind).handler(work) or {}
        state = State.DONE
    except Interrupted:
        pass
    except UserError as error:
        state, message = State.STOPPED, str(error)
    except Exception as error:  # a fault in one job must neither end the worker nor leave the job running for ever
        logger.exception("Job %s met an unexpected fault.", job_id)
        unexpected = f"An unexpected fault ({type(error).__name__}). The log has the details."
        state, message = State.STOPPED, faults.explain(error) or unexpected
    finally:
        _leave(work, state, message, result)


def _take(job_id: int) -> Shift | None:
    if not Job.objects.filter(pk=job_id, state__in=[State.WAITING, State.RUNNING]).exists():
        return None
    with transaction.atomic():
        job = control.locked(job_id)
        if job.state != State.WAITING and not (job.state == State.RUNNING and find_kind(job.kind).shared):
            return None
        job.state = State.RUNNING
        job.save()
        return job.shifts.create(machine=control.this_machine(), process=os.getpid(), heartbeat_at=Now())


@transaction.atomic
def _leave(work: Work, state: Job.State | None, message: str, result: dict[str, Any]) -> None:
    control.locked(work.job.pk)
    if not Shift.objects.filter(pk=work.shift.pk).delete()[0]:
        if work.file:
            default_storage.delete(work.file)
        return  # stopped by an erasure, or taken for dead and now another worker's
    work.report()
    job = control.locked(work.job.pk)
    # A job that finished before it saw a request to cancel has still been done, and must say so.
    if state and job.is_active:
        control.finish(job, state, message)
        job.result, job.file = result, work.file
        job.done = job.total if state == State.DONE else job.done
        audit.record(job.study, job.started_by, f"job.{state}", job=job.pk, kind=job.kind)
    control.settle(job)
