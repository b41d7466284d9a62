"""When each round was coded. Coders can drift between rounds only if they rated one before the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import combinations

from django.db.models import Count, Max, Min, Q, QuerySet

from coding.models import Batch, Rating
from studies.models import Study

BREAK = timedelta(days=1)
ONE_IMPORT = timedelta(hours=1)  # Ratings that were imported without their times get those of the import.
_ROUND = "assignment__image__round__name"


@dataclass(frozen=True)
class Periods:
    apart: frozenset[frozenset[str]] = frozenset()  # pairs of rounds that were coded separately
    undated: bool = False  # All ratings came in at once, so when they were made is not known.


@dataclass(frozen=True)
class _Period:
    round: str
    start: datetime
    ratings: int
    batches: frozenset[int]


def load_periods(study: Study) -> Periods:
    """By each answer's first revision in a main batch, since corrections and recoding can come long after."""
    if study.rounds.count() < 2:
        return Periods()
    main = list(study.batches.filter(kind=Batch.Kind.MAIN).values_list("pk", flat=True))
    ratings = Rating.objects.filter(assignment__batch__in=main, revision=1).order_by()
    rows = list(
        ratings.values_list(_ROUND, "assignment__batch").annotate(
            Min("created_at"), Max("created_at"), Count("pk"), made_here=Count("pk", filter=Q(imported=False))
        )
    )
    if not rows:
        return Periods()
    periods = []
    for name in {row[0] for row in rows} - {None}:
        _, batches, starts, _, counts, _ = zip(*(row for row in rows if row[0] == name), strict=True)
        periods.append(_Period(name, min(starts), sum(counts), frozenset(batches)))
    _, _, starts, ends, _, made_here = zip(*rows, strict=True)
    return Periods(frozenset(_apart(periods, ratings)), not any(made_here) and max(ends) - min(starts) < ONE_IMPORT)


def _apart(periods: list[_Period], ratings: QuerySet[Rating]) -> Iterator[frozenset[str]]:
    """A batch can be topped up a year later, so sharing one does not show that two rounds were mixed."""
    for earlier, later in combinations(sorted(periods, key=lambda each: each.start), 2):
        before = later.start - BREAK if earlier.batches & later.batches else later.start
        done = ratings.filter(**{_ROUND: earlier.round}, created_at__lt=before)
        if earlier.start < before and 2 * done.count() > earlier.ratings:
            yield frozenset([earlier.round, later.round])
