from collections.abc import Callable

# Told how much is done, and of how much (0 if that is not known). It may raise, to cancel the work.
Progress = Callable[[int, int], None]


def unwatched(done: int, total: int) -> None:
    """The `Progress` of work that nobody follows."""
