"""A first guess at the pattern in a set of paths. It is always shown to the PI, who can correct it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from generation.importing.paths import ANYTHING
from studies.models import Study
from studies.tables.cells import word_key

_USUAL_WORDS = {
    "condition": r"controls?|neutral|inclusive|autis\w+|asd|adhd|neuro\w+|disab\w+"
    r"|blind|deaf\w*|mute|wheelchair|.*impair.*",
    "model": r"(dall|mid ?journ|mjd?\b|sd(xl|\b|\d)|stable|flux|imagen|gpt|chatgpt|gemini|firefly|janus|ideogram"
    r"|leonardo|nightcafe|canva|grok|qwen|playground|kandinsky|pixart|model).*",
    "round": r"(baseline|follow|round|wave|pilot|calibration|retest).*|[tw]\d|20\d\d([-_. ]?\d\d){0,2}",
    "pair": r"(p|pair|prompt|scene)[-_ ]?\d+",
}
# Browsers and cameras number files in the order in which they were saved, which says nothing of the prompt.
_COUNTED = re.compile(
    r"(image|img|download|picture|photo|untitled|dsc)?[-_ ]*\(\d+\)|(image|img|download|dsc)[-_ ]*\d*"
)


@dataclass
class _Slot:
    """One folder level, or one piece of the file name."""

    values: list[str]  # one for each path
    separator: str  # before it
    field: str = ""


def guess_pattern(study: Study, paths: Sequence[str]) -> str:
    """Empty if the paths say nothing that can be told."""
    if not paths or _are_awaited(study, paths):
        return ""
    depth = Counter(path.count("/") for path in paths).most_common(1)[0][0]
    rows = [str(PurePosixPath(path).with_suffix("")).split("/") for path in paths if path.count("/") == depth]
    *folders, stems = (list(level) for level in zip(*rows, strict=True))
    known = _known_words(study)
    slots = [_Slot(values, "/") for values in folders] + _name_slots(stems, known)
    for field in ("condition", "model", "round", "pair"):
        free = [slot for slot in slots if not slot.field]
        best = max(reversed(free), key=lambda slot: _fit(slot.values, field, known), default=None)
        if best and _fit(best.values, field, known) >= 0.5:
            best.field = field
    _guess_by_crossing(slots)
    if not any(slot.field for slot in slots):
        return ""
    pattern = "".join(slot.separator + (f"{{{slot.field}}}" if slot.field else ANYTHING) for slot in slots)
    return re.sub(r"^(/\*)*/", "", pattern)


def _are_awaited(study: Study, paths: Sequence[str]) -> bool:
    """Whether most are the pictures of images that a sheet has already labelled, in words that may be other ones."""
    awaited = set(study.images.filter(file=None).exclude(prompt=None).values_list("name", flat=True))
    names = ((str(path), str(path.with_suffix("")), path.name, path.stem) for path in map(PurePosixPath, paths))
    return bool(awaited) and sum(not awaited.isdisjoint(each) for each in names) > len(paths) / 2


def _known_words(study: Study) -> dict[str, set[str]]:
    names: dict[str, Iterable[str]] = {
        "round": study.rounds.values_list("name", flat=True),
        "model": study.generators.values_list("name", flat=True),
        "condition": study.prompts.values_list("condition", flat=True),
        "pair": study.prompts.values_list("pair", flat=True),
    }
    return {field: set(map(word_key, words)) - {""} for field, words in names.items()}


def _fit(values: list[str], field: str, known: Mapping[str, set[str]]) -> float:
    """The share of the distinct values that read as this field."""
    words = set(map(word_key, set(values)))
    return sum(word in known[field] or bool(re.fullmatch(_USUAL_WORDS[field], word)) for word in words) / len(words)


def _name_slots(stems: list[str], known: Mapping[str, set[str]]) -> list[_Slot]:
    """File names are cut up only if they all have the same few pieces, and are not the study's pairs as they stand."""
    whole = [_Slot(stems, "/")]
    if all(word_key(stem) in known["pair"] for stem in stems):
        return whole
    for separator in ("_", "-"):
        pieces = [stem.split(separator) for stem in stems]
        if len({len(each) for each in pieces}) == 1 and 1 < len(pieces[0]) <= 5 and all(map(all, pieces)):
            columns = enumerate(zip(*pieces, strict=True))
            slots = [_Slot(list(values), separator if index else "/") for index, values in columns]
            if any(_fit(slot.values, field, known) >= 0.5 for slot in slots for field in _USUAL_WORDS):
                return slots
    return whole


def _guess_by_crossing(slots: list[_Slot]) -> None:
    """A pair is what recurs under every condition, so either one points to the other."""
    by_field = {slot.field: slot for slot in slots}
    for known, wanted in (("condition", "pair"), ("pair", "condition")):
        if known not in by_field or wanted in by_field:
            continue
        for slot in slots:
            is_a_count = all(_COUNTED.fullmatch(value.lower()) for value in slot.values)
            is_a_number = wanted == "condition" and all(value.isdecimal() for value in slot.values)
            if not (slot.field or is_a_count or is_a_number) and _crosses(slot, by_field[known]):
                slot.field = wanted
                return


def _crosses(one: _Slot, other: _Slot) -> bool:
    sizes = len(set(one.values)), len(set(other.values))
    return min(sizes) > 1 and len(set(zip(one.values, other.values, strict=True))) >= 0.75 * sizes[0] * sizes[1]
