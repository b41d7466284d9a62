"""The planning page's answers to "how large?", for a difference to find or a margin to stay within."""

from collections.abc import Iterator

from metrics.findings.common import unit
from metrics.planning.form import PLAN, PlanningForm
from metrics.planning.needed import MOST_PAIRS, Reach, fewest_images, fewest_pairs
from metrics.planning.size import Size
from studies.text import counted


def sizes_needed(form: PlanningForm) -> Iterator[dict[str, str]]:
    spread, units = form.spread, unit(form.outcome)
    if difference := form.cleaned_data["difference"]:
        question = f"What size finds a difference of {difference:g} {units}?"
        result = "a true difference of this size from the control is found four times in five"
        yield _answer(form, question, result, lambda size: size.detectable(spread), difference)
    margin, source = form.chosen_margin
    if margin:
        whose = ", the plan’s margin" * (source == PLAN)
        question = f"What size shows no change, to within {margin:g} {units}{whose}?"
        result = "two rounds that truly do not differ are called equivalent four times in five"
        answer = _answer(form, question, result, lambda size: size.narrowest_margin(spread), margin)
        yield answer | {"text": f"{answer['text']} The same coders must code both rounds."}


def _answer(form: PlanningForm, question: str, result: str, reach: Reach, typed: float) -> dict[str, str]:
    size, goal = form.size, typed * form.unit
    if (needed := fewest_pairs(size, reach, goal)) is None:
        return {"question": question, "figure": "Out of reach", "text": f"It would take over {MOST_PAIRS:,} pairs."}
    text = f"With {counted(needed.images, 'image')} a round, all coded, {result}."
    if needed.pairs != size.pairs:
        text += f" {_with_the_same_pairs(size, fewest_images(size, reach, goal))}"
    return {"question": question, "figure": counted(needed.pairs, "pair"), "text": text}


def _with_the_same_pairs(size: Size, enough: Size | None) -> str:
    opening = f"With your {counted(size.pairs, 'pair')},"
    if enough is None:
        return f"{opening} no number of images is enough."
    if enough.sample:
        return f"{opening} a block sample of {counted(enough.images, 'image')} a round is enough."
    each = counted(enough.images_per_prompt, "image")
    return f"{opening} it takes {each} a prompt from each model, or {enough.images:,} a round."
