"""The random samples that people coded, and the images that each was drawn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.db.models import Q

from coding.answers import calibration_assignments
from coding.columns import integer_columns
from coding.models import Batch, Example
from generation.rounds import outside_calibration_round
from metrics.data.design import ABSENT, Design, positions
from metrics.data.records import Records
from metrics.stats.arrays import Floats, Ints, Mask
from studies.text import listed, quoted

HOW_TO_DRAW = "Under Batches, make a main batch and give it a sample size, so that Tropescope draws the images."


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

    def covers(self, design: Design) -> Mask:
        return np.isin(design.image_ids, self.population)

    def probabilities(self, design: Design, strata: Ints) -> Floats:
        """(images,): the chance of being in at least one of the batches, or NaN for an image that is in none."""
        drawn, missed = np.zeros(len(design), bool), np.ones(len(design))
        for batch in self.batches:
            stored = np.array(batch.sample.values_list("image", "probability"), float).reshape(-1, 2)
            rows = positions(design.image_ids, stored[:, 0].astype(np.int64))
            rows, own = rows[rows != ABSENT], stored[rows != ABSENT, 1]
            # Only drawn images have a stored chance. The others had that of their stratum.
            by_stratum = np.full(strata.max(initial=0) + 1, len(stored) / len(self.population))
            by_stratum[strata[rows]] = own
            chances = by_stratum[strata]
            chances[rows], drawn[rows] = own, True
            missed *= 1 - chances
        return np.where(drawn, 1 - missed, np.nan)


def only_samples_were_coded(records: Records) -> bool:
    main = [batch for batch in records.batches if batch.kind == Batch.Kind.MAIN]
    return bool(main) and all(batch.sample_size and batch.sample_size != batch.population_size for batch in main)


def random_samples(records: Records) -> tuple[list[Sample], list[str]]:
    """The usable samples, the largest first, and for each other batch the reason why it is not one."""
    samples: dict[bytes, Sample] = {}
    reasons = []
    for batch in records.batches:
        if batch.kind == Batch.Kind.RECODE:
            continue
        if not (reason := _not_random(batch)):
            population = _population(batch)
            if len(population) == batch.population_size:
                samples.setdefault(population.tobytes(), Sample([], population)).batches.append(batch)
                continue
            reason = (
                f"was drawn from {batch.population_size:,} images, but {len(population):,} now fit that description. "
                "Files, rounds or exclusions have changed since, so it is no longer known which images had a chance."
            )
        reasons.append(f"Batch {quoted(batch.name)} {reason}")
    return sorted(samples.values(), key=lambda each: -sum(b.sample_size or 0 for b in each.batches)), reasons


def _not_random(batch: Batch) -> str:
    if batch.kind != Batch.Kind.MAIN:
        return f"is a {batch.kind} batch. Its images were not drawn from all images, and do not enter the results."
    if batch.sample_size is not None and batch.population_size:
        return ""
    if batch.seed is None:
        return "was imported, so nothing is known of how its images were chosen."
    return "hands out every image. Those that are finished so far were not drawn with known probabilities."


def _population(batch: Batch) -> Ints:
    """The images that could be drawn: the reading of the records that gives their number, if any does."""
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
