"""How the rounds, models, conditions, pairs and coders that a sheet names are spelled in the study."""

from collections import defaultdict
from functools import cache

from generation.models import CONTROL
from studies.models import Study
from studies.tables.cells import whole, word_key
from tropescope.moving.mapping import Mapping


class Names:
    def __init__(self, study: Study, mapping: Mapping) -> None:
        self._mapping = mapping
        self.stored: dict[str, set[str]] = defaultdict(set)
        self.stored["round"] = set(study.rounds.values_list("name", flat=True))
        self.stored["model"] = set(study.generators.values_list("name", flat=True))
        self.stored["pair"] = set(study.prompts.values_list("pair", flat=True))
        self.stored["condition"] = {*study.prompts.values_list("condition", flat=True), CONTROL}
        self.stored["coder"] = {name for names in study.members.values_list("name", "pseudonym") for name in names}
        self._spellings: dict[str, dict[str, str]] = defaultdict(dict)
        for kind, names in self.stored.items():
            self._spellings[kind] = {word_key(name): name for name in sorted(names)}
        self.words: dict[str, dict[str, str]] = defaultdict(dict)  # by kind: each word as written, and as it is read
        self.recalled_control = ""  # to be set before any condition is read
        self.read = cache(self._read)

    def is_stored(self, kind: str, name: str) -> bool:
        return word_key(name) in map(word_key, self.stored[kind])

    def _read(self, kind: str, written: str, keep_case: bool = False) -> str:
        """Words that differ only in case or spacing are one, spelled as the study already spells it."""
        if kind == "prompt" or not written:
            return written
        if not (word := self._mapping.renamed(kind, written)):
            word = written if written in self.stored[kind] else self._tidy(kind, written, keep_case)
        if kind == "condition" and self._is_control(word):
            word = CONTROL
        if word not in self.stored[kind]:
            word = self._spellings[kind].setdefault(word_key(word), word)
        self.words[kind][written] = word
        return word

    def _tidy(self, kind: str, written: str, keep_case: bool) -> str:
        return word_key(written) if kind == "condition" and not keep_case else whole(written)

    def _is_control(self, word: str) -> bool:
        """Also for a misspelling that was renamed to the control's own word."""
        is_recalled = word_key(word) == word_key(self.recalled_control)
        return is_recalled or word_key(word) == CONTROL or self._mapping.renamed("condition", word) == CONTROL
