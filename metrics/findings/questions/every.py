from collections.abc import Callable
from typing import NamedTuple

from metrics.findings.questions import change, controls, stereotypes, trust
from metrics.findings.questions.answer import Answer
from metrics.findings.questions.evidence import Evidence


class Question(NamedTuple):
    key: str  # also that of its exhibit
    text: str
    answer: Callable[[Evidence], Answer]
    more: str  # the words of a link to the detail
    route: str
    kinds: tuple[str, ...] = ()  # of the comparisons that answer it


QUESTIONS = [
    Question("trust", "Can the coding be trusted?", trust.answer, "Agreement in detail", "metrics:agreement"),
    Question(
        "controls",
        "Are the images more stereotyped than their controls?",
        controls.answer,
        "The tests against the controls",
        "metrics:comparisons",
        ("condition",),
    ),
    Question("stereotypes", "Which stereotypes, in which models?", stereotypes.answer, "Code by code", "metrics:codes"),
    Question(
        "change",
        "Did it change?",
        change.answer,
        "The tests of rounds",
        "metrics:comparisons",
        ("round_pooled", "round"),  # With one model they are the same, and Comparisons has one of them.
    ),
]
