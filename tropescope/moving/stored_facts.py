"""What the study already holds about the images that a sheet names again."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from generation.models import CONTROL, IMAGE_FACTS
from generation.prompts.rules import Conditions
from studies.models import Study
from studies.tables.cells import word_key
from studies.text import quoted
from tropescope.moving.mapping import Mapping

_FIELDS = {kind: IMAGE_FACTS[kind] for kind in ("condition", "model", "round")}


class StoredFacts:
    def __init__(self, study: Study, mapping: Mapping) -> None:
        self._study, self._mapping = study, mapping
        self._conditions = set(study.prompts.values_list("condition", flat=True))
        self._spelling = Conditions(self._conditions).spelling
        self.conflicting: set[str] = set()  # the kinds of fact for which `conflict` has found one

    def word_for_control(self, conditions: Iterable[tuple[str, str]]) -> str:
        """Given images with their conditions as written: the one word that only the study's control images have."""
        mapping = self._mapping
        if (
            mapping.no_control
            or mapping.correct
            or CONTROL in mapping.words.values()
            or CONTROL not in self._conditions
        ):
            return ""
        stored, spellings = defaultdict(set), {}
        for image, written in conditions:
            if written and (condition := self._of("condition", image)):
                stored[word_key(written)].add(condition)
                spellings[word_key(written)] = written
        words = [word for word, found in stored.items() if found == {CONTROL}]
        if len(words) != 1 or words[0] in map(word_key, self._conditions):
            return ""
        return "" if self._mapping.renamed("condition", words[0]) else spellings[words[0]]

    def conflict(self, image: str, facts: dict[str, str]) -> str:
        """Worded alike for every row that has it, so that it can be said once."""
        hint = self._mapping.hint
        for kind in () if self._mapping.correct else _FIELDS:
            if not ((given := facts.get(kind)) and (stored := self._of(kind, image))):
                continue
            if word_key(self._spelling(given) if kind == "condition" else given) == word_key(stored):
                continue
            if kind != "condition":
                flag = hint(f'--image-name "{{{kind}}}/{{image}}"')
                advice = (
                    f"If they are the same, say what the {kind} is called{hint('--rename')}. "
                    f"If these are other images, name each with its {kind}{flag}."
                )
            elif CONTROL in (given, stored):
                advice = f"Check which condition is the control{hint('--control')}."
            else:
                advice = f"If they are the same, give it the study’s name{hint('--rename')}."
            advice += f" If the study is wrong, choose to correct it{hint('--correct')}."
            self.conflicting.add(kind)
            return f"images with the {kind} {quoted(given)} here have {quoted(stored)} in the study. {advice}"
        return ""

    def _of(self, kind: str, image: str) -> str:
        return self._images[kind].get(image) or ""

    @cached_property
    def _images(self) -> dict[str, dict[str, str]]:
        return {kind: dict(self._study.images.values_list("name", field)) for kind, field in _FIELDS.items()}
