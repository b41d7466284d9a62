"""The record of what was relabelled after coding began. Ratings are reached by lookup, since `coding` lies above."""

from collections.abc import Iterable, Iterator, Mapping

from django.db.models import Case, Exists, Expression, F, OuterRef, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Coalesce

from generation.models import CONTROL, IMAGE_FACTS, ChangedImage, DesignChange, Image
from studies.bulk import Writer, chunks
from studies.models import Study

_PUBLISHED = Q(batches__assignments__bulk_write=None) | Q(batches__assignments__bulk_write__published=True)


def coding_has_begun(study: Study) -> bool:
    return Study.objects.filter(_PUBLISHED, pk=study.pk, batches__assignments__state="rated").exists()


def stage_design_change(write: Writer, what: str, image_ids: Iterable[int]) -> None:
    """Record that `what` changes on these images, if the study has a rating. It shows when the write is published.

    Leave out a mere change of spelling. Call it before staging any rating, and before the labels change.
    """
    change = DesignChange(study=write.record.study, what=DesignChange.What(what))
    images = sorted(set(image_ids))
    if images and coding_has_begun(change.study):
        write.insert(DesignChange, [change])
        write.insert(ChangedImage, _as_they_are(change, images))


def follow_renaming(study: Study, what: str, renamed: Mapping[str, str]) -> None:
    """For names that change without a merge. A former label that is given to something else can never be put back."""
    if not renamed:
        return
    rows = ChangedImage.objects.filter(change__study=study, change__what=what)
    followed = Case(*(When(former_label=old, then=Value(new)) for old, new in renamed.items()), default=None)
    rows.filter(former_label__in=[*renamed, *renamed.values()]).update(former_label=followed)


def standing_images() -> QuerySet[ChangedImage]:
    """Of every study, those with a rating from before their change, unless the image has its former label again.

    Filling in an empty label is no change. It is recorded only so that emptying it again is none either.
    """
    rated_before = Study.objects.filter(
        _PUBLISHED, pk=OuterRef("study"), batches__assignments__ratings__created_at__lte=OuterRef("made_at")
    )
    rows = ChangedImage.objects.filter(change__in=DesignChange.objects.filter(Exists(rated_before)))
    label_now = Case(*(When(change__what=what, then=_label(what, "image__")) for what in DesignChange.What.values))
    this_or_earlier = rows.filter(
        image=OuterRef("image"), change__what=OuterRef("change__what"), change__lte=OuterRef("change")
    )
    # As an alias it keeps its outer joins, which an image with no round, model or prompt needs.
    put_back = this_or_earlier.alias(label_now=label_now).filter(former_label=F("label_now"))
    filled_in = Q(former_label="") & ~Q(change__what=DesignChange.What.CONTROL)
    return rows.exclude(filled_in).exclude(Exists(put_back))


def standing_changes() -> QuerySet[DesignChange]:
    return DesignChange.objects.filter(pk__in=standing_images().values("change"))


def _as_they_are(change: DesignChange, image_ids: list[int]) -> Iterator[ChangedImage]:
    for some in chunks(image_ids, 900):
        for pk, label in Image.including_staged.filter(pk__in=some).values_list("id", _label(change.what)):
            yield ChangedImage(change_id=change.pk, image_id=pk, former_label=label)


def _label(what: str, to_image: str = "") -> Expression:
    """For the choice of control, all that matters is whether the image is one."""
    if what == DesignChange.What.CONTROL:
        is_control = Q(**{to_image + IMAGE_FACTS["condition"]: CONTROL})
        return Case(When(is_control, then=Value(CONTROL)), default=Value(""), output_field=TextField())
    return Coalesce(F(to_image + IMAGE_FACTS[what]), Value(""), output_field=TextField())
