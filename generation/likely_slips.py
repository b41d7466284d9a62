"""Names in a study that are nearly the same, so that the summary can offer to merge them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from generation.rounds import RoundCounts
from studies.near_names import nearly

# Each name is compared with every commoner one.
MOST_COMPARED = 100


@dataclass(frozen=True)
class Slip:
    what: str
    name: str
    likely: str  # the one with more images


def likely_slips(tables: list[RoundCounts]) -> Iterator[Slip]:
    images: dict[str, Counter[str]] = {"model": Counter(), "round": Counter(), "condition": Counter()}
    for table in tables:
        for model in table.models:
            images["model"][model.name] += model.total
            images["round"][table.round.name if table.round else ""] += model.total
            images["condition"].update(dict(zip(table.conditions, model.by_condition, strict=True)))
    for what, counts in images.items():
        names = [name for name, count in counts.most_common(MOST_COMPARED) if name and count]
        for place, name in enumerate(names):
            if likely := nearly(name, names[:place]):
                yield Slip(what, name, likely)
