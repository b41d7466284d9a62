"""The random samples that people coded, and the images that each was drawn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Q

from coding.answers import calibration_assignments
from coding.columns import integer_columns
from coding.models import Assignment, Batch, BatchImage, Example
from generation.rounds import outside_calibration_round
from metrics.data.design import ABSENT, Design, positions
from metrics.stats.arrays import Floats, Ints, Mask, ratio
from studies.text import listed


@dataclass(frozen=True)
class Sample:
    """Batches drawn from the same images. Together they are one larger random sample."""

    batches: list[Batch]
    population: Ints  # image ids

    @property
    def key(self) -> str:
        return self.batches[0].name

    @property
    def name(self) -> str:
        return listed(batch.name for batch in self.batches)

    @property
    def by_block(self) -> bool:
        return any(batch.sample_by == Batch.SampleBy.BLOCK for batch in self.batches)

    def covers(self, design: Design) -> Mask:
        return np.isin(design.image_ids, self.population)

    def probabilities(self, design: Design, strata: Ints) -> Floats:
        """(images,): the chance of being in at least one of the batches, or NaN for an image that is in none."""
        return _chances(self.batches, design, strata)

    def blocks(self, design: Design) -> Ints | None:
        """(images,): the same number for images that were drawn together. None if all were drawn singly."""
        if not self.by_block:
            return None
        numbers, unused = np.arange(len(design)), len(design)
        for batch in reversed(self.batches):  # An image that was drawn twice stays in its first block.
            images, blocks = integer_columns(batch.sample.exclude(block=None), "image", "block")
            rows = positions(design.image_ids, images)
            numbers[rows[rows != ABSENT]] = unused + blocks[rows != ABSENT]
            unused += int(blocks.max(initial=0)) + 1
        return numbers


def sample_weights(design: Design, batches: Sequence[Batch]) -> dict[int, float]:
    """How many images each drawn one stands for, by its id. Empty if each stands only for itself."""
    main = [batch for batch in batches if batch.kind == Batch.Kind.MAIN]
    if not (sampled := [batch for batch in main if batch.sample_size]):
        return {}
    strata = np.zeros(len(design), np.intp)
    for number, rows in enumerate(design.groups().values()):
        strata[rows] = number
    # A sampled batch counts too: ratings of undrawn images can be imported into it.
    live = Assignment.objects.filter(batch__in=main, state__in=[Assignment.State.OPEN, Assignment.State.RATED])
    coded_anyway = np.isin(design.image_ids, integer_columns(live, "image")[0])
    had_a_chance = np.isin(design.image_ids, np.concatenate([population_of(batch) for batch in sampled]))
    weights = weights_from(_chances(sampled, design, strata), strata, coded_anyway, had_a_chance)
    heavy = weights > 1
    return dict(zip(design.image_ids[heavy].tolist(), weights[heavy].tolist(), strict=True))


def weights_from(chances: Floats, strata: Ints, coded_anyway: Mask, had_a_chance: Mask | bool = True) -> Floats:
    """A drawn image stands for 1 / its chance, less the share of its stratum's undrawn images that are coded anyway.

    It never stands for an image that could not have been drawn, so such images have no part in that share.
    """
    undrawn = np.isnan(chances) & had_a_chance
    uncoded = ratio(np.bincount(strata, undrawn & ~coded_anyway), np.bincount(strata, undrawn))
    overall = float(np.mean(~coded_anyway[undrawn])) if undrawn.any() else 1  # for a stratum that was drawn whole
    return np.where(np.isnan(chances), 1, 1 + (1 / chances - 1) * np.nan_to_num(uncoded, nan=overall)[strata])


def _chances(batches: Sequence[Batch], design: Design, strata: Ints) -> Floats:
    drawn, missed = np.zeros(len(design), bool), np.ones(len(design))
    in_any = BatchImage.objects.filter(batch__in=batches).values("image")
    for batch in batches:
        rows, own = _stored(design, list(batch.sample.values_list("image", "probability")))
        chances = np.zeros(len(design))
        if len(batches) > 1 and batch.sample_by:
            undrawn = batch.undrawn.filter(image__in=in_any).values_list("image", "probability")
            chances.put(*_stored(design, list(undrawn)))
        elif len(batches) > 1:  # An earlier release stored only drawn images. The others had their stratum’s chance.
            by_stratum = np.full(strata.max(initial=0) + 1, (batch.sample_size or 0) / (batch.population_size or 1))
            by_stratum[strata[rows]] = own
            chances = by_stratum[strata] * np.isin(design.image_ids, population_of(batch))
        chances[rows], drawn[rows] = own, True
        missed *= 1 - chances
    return np.where(drawn, 1 - missed, np.nan)


def _stored(design: Design, chances: list[tuple[int, float]]) -> tuple[Ints, Floats]:
    """The positions of those images that are in the design, and their chances."""
    table = np.array(chances, float).reshape(-1, 2)
    rows = positions(design.image_ids, table[:, 0].astype(np.int64))
    return rows[rows != ABSENT], table[rows != ABSENT, 1]


def population_of(batch: Batch) -> Ints:
    """The sorted ids of the images that could be drawn.

    Earlier releases did not store them. For their samples, this is the reading of the records that gives their number.
    """
    if batch.sample_by:
        parts = [integer_columns(rows.all(), "image")[0] for rows in (batch.sample, batch.undrawn)]
        return np.sort(np.concatenate(parts))
    readings = list(_possible_populations(batch))
    fitting = next((ids for ids in readings if len(ids) == batch.population_size), readings[0])
    return np.sort(fitting)


def _possible_populations(batch: Batch) -> Iterator[Ints]:
    """Images added later had no chance, nor had those of earlier calibrations, nor the codebook's examples.

    An example has no date, so each codebook version's examples are taken out in turn. Samples drawn by an earlier
    release did not pass over the calibration round.
    """
    study, drawn_at = batch.study, batch.created_at
    calibrated = calibration_assignments(study).filter(batch__created_at__lte=drawn_at).values("image")
    images = study.images.filter(created_at__lte=drawn_at).exclude(file=None).exclude(id__in=calibrated)
    images = images.filter(Q(excluded_at=None) | Q(excluded_at__gt=drawn_at))
    as_examples = Example.objects.filter(code__version__study=study, file__images__study=study)
    examples = list(as_examples.values_list("code__version__number", "file__images"))
    scopes = [images.filter(round=batch.round_id)] if batch.round_id else [outside_calibration_round(images), images]
    for scope in scopes:
        (ids,) = integer_columns(scope, "id")
        for newest in sorted({0, *(version for version, _ in examples)}, reverse=True):
            yield ids[~np.isin(ids, [image for version, image in examples if version <= newest])]
