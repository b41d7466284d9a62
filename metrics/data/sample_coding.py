"""How much of what is coded comes from random samples. Every sentence about a sample rests on this."""

from dataclasses import dataclass

import numpy as np

from coding.columns import integer_columns
from coding.models import Batch
from metrics.data.records import Records


@dataclass(frozen=True)
class Drawn:
    """Excluded images are in neither count."""

    images: int
    coded: int


@dataclass(frozen=True)
class SampleCoding:
    by_batch: dict[Batch, Drawn]
    together: Drawn
    coded_outside: int  # images that no sample drew


def sample_coding(records: Records) -> SampleCoding | None:
    """None if no main batch has drawn fewer than all of its images."""
    main = (batch for batch in records.batches if batch.kind == Batch.Kind.MAIN)
    if not (batches := [batch for batch in main if batch.sample_size and batch.sample_size != batch.population_size]):
        return None
    images = records.design.image_ids
    coded = np.isin(images, records.answers(independent=False).image_ids)
    by_batch, in_any = {}, np.zeros(len(images), bool)
    for batch in batches:
        drawn = np.isin(images, integer_columns(batch.sample.all(), "image")[0])
        by_batch[batch] = Drawn(int(drawn.sum()), int((drawn & coded).sum()))
        in_any |= drawn
    return SampleCoding(by_batch, Drawn(int(in_any.sum()), int((in_any & coded).sum())), int((coded & ~in_any).sum()))
