"""The choices that most imports do not need."""

from collections.abc import Iterator

from coding.models import NO, YES
from studies.tables.dates import DAY_FIRST, MONTH_FIRST
from studies.text import quoted
from tropescope.moving.mapping import UNANSWERED
from tropescope.moving.mapping_page.fields import MOST_WORDS, NO_YES, Field, one_spelling_each
from tropescope.moving.mapping_page.questions import image_name_label
from tropescope.moving.translation import Translation

RENAMED = {
    "model": "Models",
    "round": "Rounds",
    "coder": "Coders",
    "condition": "Conditions",
    "code": "Codes and options",
}


def names(translation: Translation) -> Iterator[Field]:
    for kind in RENAMED:
        words = dict.fromkeys(sorted(translation.answers.code_words), "") if kind == "code" else translation.words[kind]
        for written in one_spelling_each(words)[:MOST_WORDS]:
            label = f"The {kind} {quoted(written)} is called"
            if kind == "code":
                label = f"The code for {quoted(written)} is called"
            yield Field(f"word:{kind}:{written}", label, placeholder=words[written])


def coders(translation: Translation) -> Iterator[Field]:
    read_as = translation.words["coder"]
    written = [name for name in one_spelling_each(read_as) if read_as[name] not in translation.coders.consensus]
    for name in written[: 5 * MOST_WORDS] if len(written) > 1 else []:
        yield Field(f"leave-out-coder:{name}", f"The answers of {quoted(name)}", {NO: "Read", YES: "Leave out"}, NO)


def others(translation: Translation) -> Iterator[Field]:
    """A choice that is among the questions is left out of these afterwards."""
    roles = {role for sheet in translation.read_sheets for role in sheet.column_of}
    has_images = any(sheet.has_images for sheet in translation.sheets)
    for name, example in (("round", "baseline"), ("model", "Midjourney")):
        if has_images and name not in roles:
            yield Field(name, f"The {name} of all these images", help=f"Such as “{example}”. You can add it later.")
    if roles & {"rated_at", "generated_at"}:
        choices = {"": "Work it out from the other dates", DAY_FIRST: "1 February", MONTH_FIRST: "2 January"}
        yield Field("dates", "A date such as 01/02/2025 is", choices)
    if translation.answers.with_empty_cells():
        yield Field("empty", "An empty cell under a yes/no code", {UNANSWERED: "No answer", NO: "No"}, UNANSWERED)
    if has_images:
        templates = {each: image_name_label(each) for each in translation.images.naming.templates}
        yield Field("image_name", "Where an image’s name repeats", {"": "Work it out"} | templates)
    if translation.study.images.exists():
        label = "Add images that are only named, and that the study does not have"
        yield Field("add_images", label, NO_YES, YES if translation.mapping.add_images else NO)
    if translation.study.prompts.exists() or translation.study.images.exists():
        yield Field("correct", "Correct what the study holds about these images and prompts", NO_YES, NO)
    if translation.has_answers:
        yield Field("batch", "The batch for the ratings", help="By default, the file’s own batch, or “main”.")
        yield Field(
            "replace", "Replace stored answers that differ", NO_YES, NO, "The earlier one stays in the history."
        )
    if "code" in roles or translation.mapping.pattern:
        yield Field("add_codes", "Add codes that the study does not have", NO_YES, NO)
    examples = "For “Puzzle [a.png]”, write {code} [{image}]. For “Kim_puzzle”, write {coder}_{code}."
    yield Field("pattern", "A pattern that the headings follow", help=f"Only if they are misread. {examples}")
