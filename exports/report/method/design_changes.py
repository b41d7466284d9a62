"""What was relabelled after coding began."""

from collections import defaultdict
from collections.abc import Iterator

from exports.report.method.materials import day
from generation.design_changes import standing_changes, standing_images
from generation.models import DesignChange
from metrics.document.blocks import Block, Text
from studies.models import Study
from studies.text import counted, listed


def disclosure(study: Study) -> Iterator[Block]:
    by_day: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for change in standing_changes().filter(study=study).order_by("made_at"):
        by_day[day(change.made_at)][change.what].append(change.pk)
    if not by_day:
        return
    sentences = ["The team amended the design after coding had begun."]
    for date, changes in by_day.items():
        phrases = [_phrase(what, changes[what]) for what in DesignChange.What.values if what in changes]
        sentences.append(f"On {date} it changed {listed(phrases)}.")
    sentences.append("The images kept their ratings, and all results use the amended design.")
    yield Text(" ".join(sentences))


def _phrase(what: str, change_ids: list[int]) -> str:
    touched = standing_images().filter(change__in=change_ids).values("image").distinct()
    images = counted(touched.count(), "image")
    if what == DesignChange.What.CONTROL:
        return f"the choice of control condition, which affected {images}"
    label = "prompt pair" if what == DesignChange.What.PAIR else what
    return f"the {label} recorded for {images}"
