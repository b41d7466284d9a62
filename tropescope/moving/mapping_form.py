"""The mapping page's fields: read from what was posted, and described for drawing. A job stores both as JSON."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from coding.models import NO, UNSURE, YES
from generation.models import CONTROL
from studies.tables.cells import word_key
from studies.tables.dates import DAY_FIRST, MONTH_FIRST
from tropescope.moving.mapping import (
    ANSWER,
    EXPORTED_ROLES,
    IGNORE,
    IMAGE_ROLES,
    NEW,
    RATING_ROLES,
    TICKS,
    UNANSWERED,
    Mapping,
    Use,
)
from tropescope.moving.new_codes import first_rows
from tropescope.moving.sheets import describe
from tropescope.moving.translation import Translation

MOST_WORDS = 40
RENAMED = {"model": "Models", "round": "Rounds", "coder": "Coders", "code": "Codes and options"}
Field = dict[str, Any]


def read_mapping(answers: dict[str, str]) -> Mapping:
    mapping = Mapping(
        coder=answers.get("coder", "").strip(),
        round=answers.get("round", "").strip(),
        model=answers.get("model", "").strip(),
        batch=answers.get("batch", "").strip(),
        coder_from=answers.get("coder_from", ""),
        empty=answers.get("empty", UNANSWERED),
        unticked=answers.get("unticked", ""),
        dates=answers.get("dates", ""),
        add_codes=answers.get("add_codes") == YES,
        add_images=answers.get("add_images") == YES,
        replace=answers.get("replace") == YES,
        no_control=answers.get("control") == "",
        correct=answers.get("correct") == YES,
        encoding=answers.get("encoding", "").strip(),
        like_own_commands=True,
    )
    for name, answer in answers.items():
        kind, _, key = name.partition(":")
        if kind == "use":
            use = Use.parse(answer)
            takes_a_coder = use.holds_answers or use.role == "note"
            mapping.columns[key] = Use(use.role, use.code, answers.get(f"by:{key}", "").strip() * takes_a_coder)
        elif kind == "sheet" and answer == NO:
            mapping.skip_sheets += (key,)
        elif kind == "file" and answer == NO:
            mapping.skip_files += (key,)
        elif kind == "leave-out-coder" and answer == YES:
            mapping.skip_coders += (key,)
        elif kind == "word" and answer.strip():
            mapping.rename(*key.partition(":")[::2], "" if answer == UNANSWERED else answer)
    if answers.get("control"):
        mapping.rename("condition", answers["control"], CONTROL)
    return mapping


def describe_form(translation: Translation, answers: dict[str, str]) -> dict[str, Any]:
    def field(name: str, label: str, choices: dict[str, str] | None = None, value: str = "", help: str = "") -> Field:
        options = list(choices.items()) if choices else None
        return {"name": name, "label": label, "choices": options, "value": answers.get(name, value), "help": help}

    groups = {
        "Sheets": [field(*each) for each in _sheets(translation)],
        "What answers mean": [field(*each) for each in _answer_words(translation)],
        **{title: [field(*each) for each in _names(translation, kind)] for kind, title in RENAMED.items()},
        "Other choices": [field(*each) for each in _options(translation)],
    }
    return {
        "columns": list(_columns(translation)),
        "uses": _uses(translation),
        "groups": [{"title": title, "fields": fields} for title, fields in groups.items() if fields],
    }


def _uses(translation: Translation) -> list[tuple[str, list[tuple[str, str]]]]:
    answers = translation.answers
    stored = {f"{ANSWER}:{key}": code.name for key, code in answers.codes.items() if key not in answers.new}
    used = {use.role for _, use in describe(translation.sheets).values()}
    groups = {
        "Nothing": {IGNORE: "Do not read it"},
        "About the image": IMAGE_ROLES,
        "Answers to a code": stored | {NEW: "A new code", TICKS: "Several ticks: a yes/no code for each option"},
        "About the rating": RATING_ROLES | {role: role.replace("_", " ") for role in EXPORTED_ROLES if role in used},
    }
    return [(title, list(choices.items())) for title, choices in groups.items()]


def _columns(translation: Translation) -> Iterator[Field]:
    rows = [row for sheet in translation.sheets for row in first_rows(sheet.table)]
    labels = {value: label for _, choices in _uses(translation) for value, label in choices}
    for key, (heading, use) in describe(translation.sheets).items():
        examples = list(dict.fromkeys(row[key].replace("\n", " + ") for row in rows if row[key]))[:3]
        what = use.what if use.what in labels else NEW
        yield {
            "key": key,
            "heading": heading,
            "examples": examples,
            "use": what,
            "label": labels[what],
            "coder": use.coder,
        }


def _sheets(translation: Translation) -> Iterator[tuple[Any, ...]]:
    sheets = list(dict.fromkeys(each.table.sheet for each in translation.incoming if each.table.sheet))
    for sheet in sheets if len(sheets) > 1 else []:
        yield f"sheet:{sheet}", sheet, {YES: "Read it", NO: "Leave it out"}


def _answer_words(translation: Translation) -> Iterator[tuple[Any, ...]]:
    for word, codes in islice(translation.answers.unknown_words().items(), MOST_WORDS):
        values = {value: label for code in codes for value, label in code.choices if value != UNSURE}
        yield f"word:answer:{word}", f"“{word}”", {"": "Choose", **values, UNSURE: "Not sure", UNANSWERED: "No answer"}
    if translation.answers.unticked:
        choices = {"": "Choose", NO: "No to every option", UNANSWERED: "No answer"}
        yield "unticked", "Nothing ticked in a multiple choice", choices
    if any("" in words for words in translation.answers.words.values()):
        yield "empty", "An empty cell under a yes/no code", {UNANSWERED: "No answer", NO: "No"}


def _names(translation: Translation, kind: str) -> Iterator[tuple[Any, ...]]:
    words = dict.fromkeys(sorted(translation.answers.code_words), "") if kind == "code" else translation.words[kind]
    for written in _one_spelling_each(words):
        label = (
            f"The key of the code for “{written}” (optional)" if kind == "code" else f"The {kind} “{written}” is called"
        )
        yield f"word:{kind}:{written}", label, None, words[written]


def _one_spelling_each(words: Iterable[str]) -> Iterator[str]:
    """What is said of a word holds for all its spellings, so the form asks once."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(word_key(word), word)
    return islice(first.values(), MOST_WORDS)


def _options(translation: Translation) -> Iterator[tuple[Any, ...]]:
    sheets, no_yes = translation.sheets, {NO: "No", YES: "Yes"}
    roles = {role for sheet in sheets for role in sheet.column_of}
    if conditions := translation.words["condition"]:
        control = next((written for written, read_as in conditions.items() if read_as == CONTROL), "")
        choices = {"": "None of them"} | {word: word for word in _one_spelling_each(conditions)}
        yield "control", "Which condition is the control?", choices, control, "The others are compared with it."
    if any(sheet.needs_a_coder for sheet in sheets):
        choices = {
            "": "The coder named below",
            "sheet": "Each sheet is one coder’s",
            "file": "Each file is one coder’s",
        }
        yield "coder_from", "Whose answers are these?", choices, translation.coder_from
        yield "coder", "The coder", None, "", "If one person gave them all."
    for name in ("round", "model"):
        if name not in roles:
            yield name, f"The {name} of all these images", None, "", "Optional."
    if roles & {"rated_at", "generated_at"}:
        choices = {"": "Work it out from the other dates", DAY_FIRST: "1 February", MONTH_FIRST: "2 January"}
        yield "dates", "A date such as 01/02/2025 is", choices
    if "code" in roles:
        yield "add_codes", "Add codes that the study does not have", no_yes
    if translation.study.images.exists():
        yield "add_images", "Add images that are only named, and that the study does not have", no_yes
    if translation.study.images.exists():
        yield "correct", "Correct what the study holds about these images", no_yes, NO
    yield "batch", "The batch for the ratings", None, "", "Optional. By default, the file’s own batch, or “main”."
    yield "replace", "Replace stored answers that differ", no_yes, NO, "The earlier answer stays in the history."
