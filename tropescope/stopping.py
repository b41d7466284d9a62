"""Ctrl+C, SIGTERM and a closed terminal all end a command in one way: it cleans up, and prints one line."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STOPPED = "Stopped. Nothing is left half done."
# A closing terminal signals twice, and people press Ctrl+C twice. Neither should cut the cleaning up short.
CLEANING_SECONDS = 10


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Each of the signals raises KeyboardInterrupt in the block, so that every `finally` runs."""
    received: list[tuple[int, float]] = []

    def interrupt(number: int, frame: object) -> None:
        if not received or time.monotonic() - received[-1][1] > CLEANING_SECONDS:
            received.append((number, time.monotonic()))
            raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)
    try:
        yield
    except (KeyboardInterrupt, Exception):  # a library that is interrupted may raise an error of its own
        if not received:
            raise
        with suppress(OSError):  # the terminal has gone
            print(STOPPED, file=sys.stderr)
        sys.exit(128 + received[0][0])
