"""The threads that take jobs off the queues, inside `serve` or as the `worker` command."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import close_old_connections, connection
from huey.consumer import Worker

from studies.erasure.database_files import finish_overwriting
from studies.errors import UserError
from studies.jobs import control, queues, running
from studies.jobs.models import Lane
from studies.uploads import sweep_old_uploads

logger = logging.getLogger(__name__)

# One local model fills a GPU. A hosted one leaves its thread idle, so several requests can be under way.
THREADS: dict[str, int] = {Lane.SHORT: 2, Lane.HOSTED: 4, Lane.LOCAL: 1}
UPKEEP_SECONDS = 5
SHUTDOWN_SECONDS = 10


@contextmanager
def embedded_worker() -> Iterator[None]:
    """For `serve`. With a shared queue, local models are left to the machines that join it."""
    with working([Lane.SHORT, Lane.HOSTED] if queues.queue_url() else Lane.values):
        yield


@contextmanager
def working(lanes: Iterable[str], hosted_threads: int = THREADS[Lane.HOSTED]) -> Iterator[None]:
    """Works in the background until the block ends. A job that is still running then goes back on the queue."""
    lanes, counts = list(lanes), THREADS | {Lane.HOSTED: hosted_threads}
    _check_queues(lanes)
    running.stopping.clear()
    threads = [threading.Thread(target=_keep_up, args=[lanes], name="upkeep", daemon=True)]
    for lane in lanes:
        threads += [threading.Thread(target=_consume, args=[lane], name=lane, daemon=True) for _ in range(counts[lane])]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        running.stopping.set()
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if not any(thread.is_alive() for thread in threads):
            running.stopping.clear()


def _check_queues(lanes: list[str]) -> None:
    try:
        for lane in lanes:
            queues.task_for(lane).huey.pending_count()
    except UserError:
        raise
    except Exception as error:  # noqa: BLE001 - each backend has its own errors, whose text can hold a password
        raise UserError(
            f"The job queue cannot be reached ({type(error).__name__}). Check TROPESCOPE_QUEUE and its server."
        ) from None


def _consume(lane: str) -> None:
    # Huey's own consumer wants the main thread and its signals, which in `serve` belong to the web server.
    queue = queues.task_for(lane).huey
    # A blocking queue is paused only after an error, where a longer pause keeps the log readable.
    longest_pause = 30 if queue.storage.blocking else 0.5
    consumer = Worker(queue, running.stopping, default_delay=0.05, max_delay=longest_pause, backoff=2)
    while not running.stopping.is_set():
        consumer.loop()
        connection.close()


def _keep_up(lanes: list[str]) -> None:
    while not running.stopping.is_set():
        try:
            close_old_connections()
            control.recover()
            control.forget_old_jobs()
            sweep_old_uploads()
            finish_overwriting()
            for lane in lanes:
                control.resend_waiting(lane)
        except Exception:  # the database or the queue is away, and may come back
            logger.exception("The job queue could not be checked.")
        running.stopping.wait(UPKEEP_SECONDS)
    connection.close()
