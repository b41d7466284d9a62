"""The record of what was relabelled after coding began. Ratings are reached by lookup, since `coding` lies above."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from generation.models import ChangedImage, DesignChange
from studies.bulk import Writer
from studies.models import Study

_PUBLISHED = Q(batches__assignments__bulk_write=None) | Q(batches__assignments__bulk_write__published=True)


def coding_has_begun(study: Study) -> bool:
    return Study.objects.filter(_PUBLISHED, pk=study.pk, batches__assignments__state="rated").exists()


def stage_design_change(write: Writer, what: str, image_ids: Iterable[int]) -> None:
    """Record that `what` changes on these images, if the study has a rating. It shows when the write is published.

    Leave out images whose label was empty, and a mere change of spelling. Call it before staging any rating.
    """
    change = DesignChange(study=write.record.study, what=DesignChange.What(what))
    images = sorted(set(image_ids))
    if images and coding_has_begun(change.study):
        write.insert(DesignChange, [change])
        write.insert(ChangedImage, (ChangedImage(change_id=change.pk, image_id=pk) for pk in images))


def standing_changes() -> QuerySet[DesignChange]:
    """Of every study, those that still have an image, and a rating from before them."""
    images = ChangedImage.objects.filter(change=OuterRef("pk"))
    rated_before = Study.objects.filter(
        _PUBLISHED, pk=OuterRef("study"), batches__assignments__ratings__created_at__lte=OuterRef("made_at")
    )
    return DesignChange.objects.filter(Exists(images), Exists(rated_before))
