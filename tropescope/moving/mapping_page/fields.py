from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from coding.models import NO, YES
from studies.tables.cells import word_key

MOST_WORDS = 40
NO_YES = {NO: "No", YES: "Yes"}


@dataclass
class Field:
    """A box to type in or, with `choices`, a list to choose from."""

    name: str
    label: str
    choices: dict[str, str] | None = None
    value: str | None = ""  # until the user says otherwise; None where nothing is chosen for them
    help: str = ""
    placeholder: str = ""
    radios: bool = False  # for choices that are too long for a drop-down list

    def drawn(self, answers: dict[str, str]) -> dict[str, Any]:
        value, choices = answers.get(self.name, self.value), self.choices or {}
        if choices and value not in choices:
            value = self.value
        return vars(self) | {
            "choices": list(choices.items()) or None,
            "value": value or "",
            "unanswered": bool(choices) and value not in choices,
            "changed": (value or "") != (self.value or ""),
        }


def one_spelling_each(words: Iterable[str]) -> list[str]:
    """What is said of a word holds for all its spellings, so the form asks once."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(word_key(word), word)
    return list(first.values())
