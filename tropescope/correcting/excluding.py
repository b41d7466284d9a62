"""Excluding many images at once, and including them again."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.utils import timezone

from coding.assigning.handing_on import hand_on
from coding.models import Assignment
from generation.models import Image
from studies import audit
from studies.errors import UserError
from studies.models import Member, Study
from studies.text import counted
from tropescope.correcting.batch_limits import take_back
from tropescope.correcting.correction import Change, Correction, NothingToChange
from tropescope.correcting.image_sets import among, assignments_on, ids_of, named_in_log, ratings_on

State = Assignment.State
WHAT = "reason for exclusion"


class _Exclusion(Correction):
    def __init__(self, study: Study, image_ids: Iterable[int], *, excluded_now: bool) -> None:
        super().__init__(study)
        self.image_ids = ids_of(study.images.filter(pk__in=among(image_ids), excluded_at__isnull=not excluded_now))
        if not self.image_ids:
            raise NothingToChange(f"Nothing would change: {'none' if excluded_now else 'each'} of these is excluded.")
        self.rows = Image.including_staged.filter(pk__in=among(self.image_ids))
        self.images, self.ratings = len(self.image_ids), ratings_on(self.image_ids)
        self.basis.append(self.image_ids)

    def log(self, actor: audit.Actor, **details: Any) -> None:
        super().log(actor, **named_in_log(self.image_ids))


class Exclude(_Exclusion):
    """Those that are excluded already keep their reason."""

    action = "images.excluded"

    def __init__(self, study: Study, image_ids: Iterable[int], reason: str) -> None:
        if not reason.strip():
            raise UserError("Give a reason. The report lists it.")
        super().__init__(study, image_ids, excluded_now=False)
        self._reason = reason.strip()
        self.summary = f"{counted(self.images, 'image is', 'images are')} excluded."
        self.changes = [Change(WHAT, "", self._reason, self.images)]
        self.notes.append("They leave the results. Their answers are kept, and the report lists the reason.")
        if waiting := assignments_on(self.image_ids, State.OPEN).count():
            self.notes.append(f"Coders lose {counted(waiting, 'open assignment')}.")

    def apply(self, actor: audit.Actor) -> None:
        by = actor if isinstance(actor, Member) else None
        self.rows.update(excluded_at=timezone.now(), excluded_by=by, exclusion_reason=self._reason)
        take_back(self.study, assignments_on(self.image_ids, State.OPEN))


class Include(_Exclusion):
    action = "images.included"

    def __init__(self, study: Study, image_ids: Iterable[int]) -> None:
        super().__init__(study, image_ids, excluded_now=True)
        self.summary = f"{counted(self.images, 'image is', 'images are')} included again."
        reasons = Counter(self.rows.values_list("exclusion_reason", flat=True))
        self.changes = [Change(WHAT, reason, "", count) for reason, count in sorted(reasons.items())]
        released = assignments_on(self.image_ids, State.RELEASED).exclude(batch__coders_per_image=None)
        self._gaps = list(released.values_list("batch", "image").distinct())
        if self._gaps:
            self.notes.append("Those that are short of coders are given out again.")

    def apply(self, actor: audit.Actor) -> None:
        self.rows.update(excluded_at=None, excluded_by=None, exclusion_reason="")
        if self._gaps:
            hand_on(self.study, actor, self._gaps)
