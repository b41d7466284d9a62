"""What a page with tests says when its results rest on a random sample."""

from metrics.data.dataset import Dataset
from metrics.data.records import Records
from metrics.data.sample_coding import sample_coding
from studies.text import counted


def sample_notice(records: Records) -> str:
    """Empty if no sample shapes the results."""
    found = sample_coding(records)
    if not (found and (coded := found.together.coded)):
        return ""
    if not found.coded_outside:
        if coded == found.together.images:
            return "A random sample was coded."
        return f"Part of a random sample is coded: {coded:,} of its {counted(found.together.images, 'image')}."
    if not Dataset(records).is_weighted:
        return ""
    return (
        f"A random sample gave {coded:,} of the {coded + found.coded_outside:,} coded images. "
        "A drawn image is weighted to stand also for images that were not drawn."
    )
