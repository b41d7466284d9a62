"""How the coded images were drawn, and what that means for the results."""

from collections.abc import Iterator

from coding.models import Batch
from coding.progress import images_beside_sample
from metrics.data.dataset import Dataset
from metrics.data.sample_coding import Drawn, sample_coding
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
    "undrawn images were coded too, and pooled tests weigh each model by the images that it stands for. Counts, "
    "medians, standard deviations, rank tests and agreement describe the coded images, unweighted."
)


def sampling(data: Dataset) -> Iterator[Block]:
    if not (found := sample_coding(data.records)):
        return
    sentences = [_drawn(batch, drawn) for batch, drawn in found.by_batch.items()]
    if found.coded_outside:
        sentences.append(f"The study has {counted(found.coded_outside, 'coded image')} that no sample drew.")
    yield Text(" ".join([*sentences, WEIGHTED if data.is_weighted else SELF_WEIGHTING]))


def _drawn(batch: Batch, drawn: Drawn) -> str:
    how = BY_BLOCK if batch.sample_by == Batch.SampleBy.BLOCK else BY_IMAGE
    verb = "includes" if images_beside_sample(batch) else "is"
    population = counted(batch.population_size or 0, "image")
    sentence = f"Batch “{batch.name}” {verb} a random sample of {batch.sample_size:,} of {population}, drawn {how}."
    if not drawn.coded:
        return f"{sentence} None of the drawn images is coded, so this sample is in no result."
    if drawn.coded < drawn.images:
        return f"{sentence} Only {counted(drawn.coded, 'drawn image is', 'drawn images are')} coded."
    return sentence
