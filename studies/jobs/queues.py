"""One Huey queue for each lane: in the data folder, or wherever TROPESCOPE_QUEUE says."""

import json
import logging
import os
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import huey
from django.conf import settings
from huey.exceptions import ConfigurationError
from huey.registry import Message
from huey.serializer import Serializer

from studies.errors import UserError

logger = logging.getLogger(__name__)

REDIS_SCHEMES = ("redis", "rediss", "unix")
POSTGRES_SCHEMES = ("postgres", "postgresql")

_receiver: Callable[[int], None]


class JsonSerializer(Serializer):
    """Huey's default is pickle, with which anyone who can write to the queue could run code on a worker."""

    def serialize(self, data: Any) -> bytes:
        return json.dumps([data.id, data.name, data.args]).encode()

    def deserialize(self, data: bytes) -> Any:
        message_id, name, arguments = json.loads(data)
        return Message(message_id, name, retries=0, args=tuple(arguments), kwargs={})


def queue_url() -> str:
    return os.environ.get("TROPESCOPE_QUEUE", "")


def deliver_to(receiver: Callable[[int], None]) -> None:
    """Name what works on the id that a message carries. It is handed in, since it sends messages itself."""
    global _receiver
    _receiver = receiver


def task_for(lane: str) -> Any:
    """The lane's one task, which takes a job's id. Its `huey` is the queue."""
    return _task(queue_url(), lane)


def send(lane: str, job_id: int) -> None:
    try:
        task_for(lane)(job_id)
    except Exception:  # each backend has its own errors; workers also find a waiting job in the database
        logger.exception("Job %s could not be put on the queue. A worker will pick it up later.", job_id)


@cache
def _task(url: str, lane: str) -> Any:
    return _connect(url, f"tropescope_{lane}").task(name="work_on")(_work_on)


def _work_on(job_id: int) -> None:
    _receiver(job_id)


def _connect(url: str, name: str) -> Any:
    options = {"results": False, "serializer": JsonSerializer()}
    scheme = urlsplit(url).scheme
    try:
        if not url:
            return huey.SqliteHuey(name, filename=str(settings.DATA_FOLDER / "queue.sqlite3"), timeout=20, **options)
        if scheme in REDIS_SCHEMES:
            return huey.RedisHuey(name, url=url, **options)
        if scheme in POSTGRES_SCHEMES:
            return huey.PostgresHuey(name, dsn=url, **options)
    except ConfigurationError:
        extra = "redis" if scheme in REDIS_SCHEMES else "postgres"
        raise UserError(f"This queue needs the “{extra}” extra. Install it with `pip install '.[{extra}]'`.") from None
    # The value is not repeated, since it may hold a password.
    raise UserError("TROPESCOPE_QUEUE should look like redis://HOST:6379/0 or postgres://USER:PASSWORD@HOST/NAME.")
