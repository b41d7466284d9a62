"""The design that the planning page starts from."""

from collections import Counter
from collections.abc import Iterable
from statistics import median_low

import numpy as np

from coding.columns import integer_columns
from coding.models import Assignment, Batch
from generation.models import CALIBRATION_ROUND, CONTROL
from metrics.data.design import ABSENT, Design
from metrics.data.records import Records


def largest_round(records: Records) -> tuple[str | None, Design]:
    """The latest, of equally large ones. So a few images that are added later change nothing."""
    design = records.design
    rounds = {name: rows for (name,), rows in design.groups(["round"]).items()}
    names = [name for name in rounds if (name or "").lower() != CALIBRATION_ROUND]
    name = max(reversed(names), key=lambda each: len(rounds[each]), default=None)
    return name, design.subset(np.isin(np.arange(len(design)), rounds[name] if names else []))


def starting_numbers(records: Records, images: Design) -> dict[str, int]:
    """Of one round's images. What they cannot tell comes from the prompts, or else is that of a modest design."""
    models = images.factors["model"].of_image.tolist()
    sets = [n for (_, prompt), n in Counter(zip(models, images.prompt_ids.tolist(), strict=True)).items() if prompt]
    conditions, pairs = _conditions_and_pairs(images)
    team = sum(member.can_be_assigned for member in records.members)
    coders = min(_usual(_coders(records, images), min(team, 3) or 3), 100)
    return {
        "pairs": max(_usual(pairs, 50), 2),
        "conditions": min(conditions, 100) or 1,
        "models": min(len(set(models)), 1000) or 1,
        "images_per_prompt": min(_usual(sets, 1), 10_000),
        "coders_per_image": coders,
        "team": max(team, coders),
    }


def _usual(counts: Iterable[int], otherwise: int) -> int:
    return median_low([count for count in counts if count] or [otherwise])


def _conditions_and_pairs(images: Design) -> tuple[int, list[int]]:
    """How many conditions there are besides the control, and how many pairs each has in each model."""
    cells = {
        labels: len(set(images.pairs[rows].tolist()) - {ABSENT})
        for labels, rows in images.groups(["condition", "model"]).items()
        if labels[0] not in (None, "", CONTROL)
    }
    if any(cells.values()):
        return len({condition for condition, _ in cells}), list(cells.values())
    prompts = [len(pairs) for name, pairs in images.pairs_by_condition.items() if name not in ("", CONTROL)]
    return len(prompts), prompts


def _coders(records: Records, images: Design) -> list[int]:
    """Of each of the images that has any."""
    main = [batch for batch in records.batches if batch.kind == Batch.Kind.MAIN]
    live = Assignment.objects.filter(batch__in=main, state__in=[Assignment.State.OPEN, Assignment.State.RATED])
    (held,) = integer_columns(live, "image")
    return list(np.unique(held[np.isin(held, images.image_ids)], return_counts=True)[1].tolist())
