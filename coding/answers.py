"""A study's answers as arrays: the one road from stored ratings to statistics."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import Case, F, QuerySet, When
from numpy.typing import NDArray

from coding import codec
from coding.columns import Joined, integers
from coding.models import Assignment, Batch, Code, Decision, Rating
from coding.versions import published_versions
from studies.models import BulkWrite, Study

Meaning = tuple[str, int]  # a code's key and the number of its meaning

_CURRENT, _INDEPENDENT = 1, 2  # bits that say what a rating is to its assignment


@dataclass(frozen=True)
class Answers:
    """One row per rating, in no particular order. Every array has shape (ratings,).

    A coder can have several rows for an image, as after recoding. Within main and recode batches at most one of
    them answers any one meaning. A value is an index into `Code.categories`, `codec.NOT_SURE` or `codec.NO_ANSWER`.
    """

    image_ids: NDArray[np.int64]
    member_ids: NDArray[np.int64]
    batch_ids: NDArray[np.int64]
    version_numbers: NDArray[np.int64]
    values: dict[Meaning, NDArray[np.int8]]  # has every meaning of every published version

    def subset(self, kept: NDArray[np.bool_]) -> "Answers":
        if kept.all():
            return self
        values = {meaning: column[kept] for meaning, column in self.values.items()}
        return Answers(
            self.image_ids[kept], self.member_ids[kept], self.batch_ids[kept], self.version_numbers[kept], values
        )

    def disputed(self, codes: Sequence[Code]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """The ids of the images whose coders differ or are all “Not sure”, and (images, codes): on which codes."""
        images, image_of_row = np.unique(self.image_ids, return_inverse=True)
        found = np.zeros((len(images), len(codes)), bool)
        for column, code in enumerate(codes):
            values = self.values[code.key, code.meaning]
            highest = np.full(len(images), codec.NO_ANSWER, np.int8)
            np.maximum.at(highest, image_of_row, values)
            unsettled = (values == codec.NOT_SURE) | ((values != codec.NO_ANSWER) & (values != highest[image_of_row]))
            found[image_of_row[unsettled], column] = True
        return images[found.any(axis=1)], found[found.any(axis=1)]


class Revisions(NamedTuple):
    current: Answers
    independent: Answers  # each assignment's last from before the coder saw others' answers


def ratings_of(
    study: Study, *, independent: bool = False, kinds: Collection[str] = Batch.RESULT_KINDS
) -> QuerySet[Rating]:
    """Each assignment's current rating or, if `independent`, its last from before the coder saw others' answers."""
    revision = F("assignment__independent_revision" if independent else "assignment__revision")
    return _every_revision(study, kinds).filter(revision=revision)


def rated_assignments(study: Study) -> QuerySet[Assignment]:
    """One for each of `ratings_of(study)`, and much quicker to count."""
    return Assignment.objects.filter(batch__in=_batch_ids(study, Batch.RESULT_KINDS), state=Assignment.State.RATED)


def load_answers(study: Study, *, independent: bool = False, kinds: Collection[str] = Batch.RESULT_KINDS) -> Answers:
    """Excluded images are left out."""
    revisions = load_revisions(study, kinds)
    return revisions.independent if independent else revisions.current


def load_revisions(study: Study, kinds: Collection[str] = Batch.RESULT_KINDS) -> Revisions:
    """Both from one query, since most ratings are both. Excluded images are left out."""
    current, independent = F("assignment__revision"), F("assignment__independent_revision")
    if_current = Case(When(revision=current, then=_CURRENT), default=0)
    if_independent = Case(When(revision=independent, then=_INDEPENDENT), default=0)
    joined = (
        _every_revision(study, kinds)
        .filter(revision__gte=independent)
        .aggregate(
            images=Joined("assignment__image"),
            members=Joined("assignment__member"),
            batches=Joined("assignment__batch"),
            versions=Joined("version"),
            roles=Joined(if_current + if_independent),
            packed=Joined("answers", separated=False),
        )
    )
    images, members, batches, version_ids, roles = (
        integers(joined[name]) for name in ("images", "members", "batches", "versions", "roles")
    )
    answers = Answers(images, members, batches, *_unpacked(study, version_ids, joined["packed"] or ""))
    included = ~np.isin(images, list(study.images.exclude(excluded_at=None).values_list("id", flat=True)))
    return Revisions(*(answers.subset(included & (roles & bit > 0)) for bit in (_CURRENT, _INDEPENDENT)))


def load_decisions(study: Study) -> dict[Meaning, dict[int, str]]:
    """The decided value by meaning and image id. "We still disagree" decides nothing, so it is absent."""
    live = Decision.objects.filter(image__study=study, superseded=False).exclude(value="")
    decisions: dict[Meaning, dict[int, str]] = {}
    for key, meaning, image_id, value in live.values_list("code_key", "meaning", "image_id", "value"):
        decisions.setdefault((key, meaning), {})[image_id] = value
    return decisions


def assignments_of(study: Study) -> QuerySet[Assignment]:
    return Assignment.objects.filter(batch__study=study)


def _batch_ids(study: Study, kinds: Collection[str]) -> list[int]:
    return list(study.batches.filter(kind__in=kinds).values_list("id", flat=True))


def _every_revision(study: Study, kinds: Collection[str]) -> QuerySet[Rating]:
    ratings = Rating.objects.filter(assignment__batch__in=_batch_ids(study, kinds))
    return ratings.exclude(assignment__bulk_write__in=BulkWrite.objects.filter(published=False))


def _unpacked(
    study: Study, version_ids: NDArray[np.int64], packed: str
) -> tuple[NDArray[np.int64], dict[Meaning, NDArray[np.int8]]]:
    """Each rating's version number, and its values. `packed` has the ratings' stored answers end to end."""
    versions = [(version, version_ids == pk) for pk, version in published_versions(study).items()]
    numbers, widths = np.zeros((2, len(version_ids)), np.int64)
    for version, used in versions:
        numbers[used], widths[used] = version.number, len(version.all_codes)
    stored, starts = codec.numbers_of(packed), np.cumsum(widths) - widths
    assert len(stored) == widths.sum(), "A rating does not have one character for each code of its version."
    values: dict[Meaning, NDArray[np.int8]] = {}
    for version, used in versions:
        own_starts = starts[used]
        for place, code in enumerate(version.all_codes):
            column = values.setdefault((code.key, code.meaning), np.full(len(used), codec.NO_ANSWER, np.int8))
            column[used] = stored[own_starts + place]
    return numbers, values
