"""Images by their ids, in one statement however many there are."""

import json
from collections.abc import Iterable

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from coding.models import Assignment
from generation.models import Image

MOST_NAMED = 50


def among(ids: Iterable[int]) -> RawSQL:
    """For an `__in` filter. A plain list would be a parameter for each id, and both databases limit those."""
    if connection.vendor == "postgresql":
        return RawSQL("SELECT unnest(%s::bigint[])", [list(ids)])
    return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(list(ids))])


def ids_of(images: QuerySet[Image]) -> list[int]:
    return sorted(images.values_list("id", flat=True))


def assignments_on(image_ids: Iterable[int], state: str) -> QuerySet[Assignment]:
    return Assignment.objects.filter(image__in=among(image_ids), state=state)


def ratings_on(image_ids: Iterable[int]) -> int:
    return assignments_on(image_ids, Assignment.State.RATED).count()


def named_in_log(image_ids: list[int]) -> dict[str, list[str]]:
    """The details that say which images an event was about, unless they are too many to read."""
    if len(image_ids) > MOST_NAMED:
        return {}
    return {"names": sorted(Image.objects.filter(pk__in=image_ids).values_list("name", flat=True))}
