"""Narrows a study's prompts to those that a round should use."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from generation.models import CONTROL, Prompt
from generation.prompts.listing import tag_label


def choose_prompts(
    prompts: Sequence[Prompt], conditions: Collection[str], tags: Collection[str], pairs: Collection[str]
) -> list[Prompt]:
    """An empty choice rules nothing out. Any value of a chosen tag will do. A prompt always brings its control."""
    values = defaultdict(set)
    for prompt in prompts:
        for name, value in prompt.tags.items():
            if tag_label(name, value) in tags:
                values[name].add(value)

    def fits(prompt: Prompt) -> bool:
        return (
            (not conditions or prompt.condition in conditions)
            and (not pairs or prompt.pair in pairs)
            and all(prompt.tags.get(name) in wanted for name, wanted in values.items())
        )

    chosen_pairs = {prompt.pair for prompt in prompts if prompt.pair and fits(prompt)}
    return [one for one in prompts if fits(one) or (one.condition == CONTROL and one.pair in chosen_pairs)]
