"""How the coded images were drawn, and what that means for the results."""

from collections.abc import Iterator

import numpy as np

from coding.models import Batch
from metrics.data.dataset import Dataset
from metrics.document.blocks import Block, Text
from studies.text import counted

BY_BLOCK = (
    "in blocks of one image of each condition from one prompt pair, model and round. Blocks were spread evenly over "
    "pairs first and models second"
)
BY_IMAGE = "one by one, stratified by round, model and condition"
SELF_WEIGHTING = "Every coded image counts equally in the results."
WEIGHTED = (
    "Means, shares and distributions weigh each drawn image by the inverse of its stored probability, reduced where "
    "other batches coded undrawn images, and pooled tests weigh each model by the images that it stands for. Counts, "
    "medians, standard deviations, rank tests and agreement describe the coded images, unweighted."
)


def sampling(data: Dataset) -> Iterator[Block]:
    drawn = [batch for batch in data.records.batches if batch.kind == Batch.Kind.MAIN and batch.sample_size]
    if not (sentences := [_drawn(batch) for batch in drawn if batch.sample_size != batch.population_size]):
        return
    weights = data.design.weights_of(data.coders_per_image() > 0)
    uneven = weights is not None and len(weights) > 0 and np.ptp(weights) > 1e-9
    yield Text(" ".join([*sentences, WEIGHTED if uneven else SELF_WEIGHTING]))


def _drawn(batch: Batch) -> str:
    how = BY_BLOCK if batch.sample_by == Batch.SampleBy.BLOCK else BY_IMAGE
    population = counted(batch.population_size or 0, "image")
    return f"Batch “{batch.name}” is a random sample of {batch.sample_size:,} of {population}, drawn {how}."
