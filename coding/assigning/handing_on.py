"""Finds other coders for the images of a member who stops. There can be too many for one transaction."""

from django.db import transaction

from coding.assigning.handout import Gap, cover
from studies import audit
from studies.bulk import chunks, paced
from studies.jobs import control
from studies.jobs.registry import register
from studies.jobs.work import Work
from studies.models import Study

JOB = "hand_on"
GAPS_AT_ONCE = 400


def hand_on(study: Study, actor: audit.Actor, gaps: list[Gap]) -> None:
    """Call it in the transaction that made the gaps. A few are filled in it, and more by a job that it starts."""
    if len(gaps) <= GAPS_AT_ONCE:
        cover(study, gaps)
    else:
        by_image = sorted(gaps, key=lambda gap: gap[1])
        control.start(study, actor, JOB, "Handing images on to other coders", {"gaps": by_image})


@register(JOB)
def _hand_on_many(work: Work) -> None:
    gaps = work.arguments["gaps"]
    for number, some in enumerate(paced(chunks(gaps, GAPS_AT_ONCE))):
        work.progress(number * GAPS_AT_ONCE, len(gaps))
        with transaction.atomic():
            cover(work.study, some)
