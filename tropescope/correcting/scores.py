"""What a correction means for the automated measures."""

from collections.abc import Mapping

from metrics.measures.models import Scoring, Wording
from studies.models import Study
from tropescope.correcting.correction import Correction


def note_scores(correction: Correction) -> None:
    """`freshness` finds this out by itself afterwards."""
    if correction.images and Scoring.objects.filter(instrument__study=correction.study, published=True).exists():
        correction.notes.append("The automated scores may become out of date. If so, the Measures page says so.")


def rename_labels(study: Study, renamed: Mapping[str, str]) -> None:
    """The team's own texts are kept by condition. One whose condition maps to "" is dropped."""
    for wording in Wording.objects.filter(study=study):
        labels = {renamed.get(condition, condition): text for condition, text in wording.labels.items()}
        labels.pop("", None)
        wording.labels = labels
        wording.save(update_fields=["labels"])
