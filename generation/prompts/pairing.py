"""Whether each prompt has a sound control. Without one, a stereotype cannot be told from a model's general habits."""

from collections import Counter
from collections.abc import Iterable

from generation.models import CONTROL, Prompt
from generation.prompts.matching import describe
from generation.prompts.wording import names_neurotypicality
from studies.text import counted, quoted


def without_control(prompts: Iterable[Prompt]) -> list[Prompt]:
    prompts = list(prompts)
    controlled = {prompt.pair for prompt in prompts if prompt.condition == CONTROL and prompt.pair}
    return [prompt for prompt in prompts if prompt.condition != CONTROL and prompt.pair not in controlled]


def pairing_warnings(prompts: Iterable[Prompt]) -> list[str]:
    prompts = [prompt for prompt in prompts if prompt.text]
    warnings = []
    if lonely := without_control(prompts):
        warnings.append(
            f"{counted(len(lonely), 'prompt has', 'prompts have')} no control, such as {quoted(lonely[0].text)}. "
            "Images from a prompt with no control are left out of the paired comparison."
        )
    slots = Counter((prompt.pair, prompt.condition) for prompt in prompts if prompt.pair)
    if doubled := [slot for slot, count in slots.items() if count > 1]:
        warnings.append(
            f"The pair {quoted(doubled[0][0])} has more than one prompt with the condition {quoted(doubled[0][1])}"
            + (f" ({len(doubled):,} such cases in all). " if doubled[1:] else ". ")
            + "Their images are pooled. If one replaces the other, remove the old one on the Prompts page."
        )
    if loaded := [prompt for prompt in prompts if prompt.condition == CONTROL and names_neurotypicality(prompt.text)]:
        warnings.append(
            f"{counted(len(loaded), 'control mentions', 'controls mention')} neurotypicality. That word is not "
            "neutral: Wodziński et al. saw more brains in control images, and put that down to it."
        )
    return warnings


def repetition_warnings(new: Iterable[Prompt], stored: Iterable[Prompt]) -> list[str]:
    """The same words under another condition or pair are usually a slip, which would split one prompt's images."""
    by_text = {prompt.text: prompt for prompt in stored if prompt.text and not prompt.retired}
    if not (repeats := [prompt for prompt in new if prompt.text in by_text]):
        return []
    return [
        f"{counted(len(repeats), 'new prompt has', 'new prompts have')} the same words as a prompt of the study, but "
        f"another condition or pair. The study has {describe(by_text[repeats[0].text])}, and this adds "
        f"{describe(repeats[0])}. If they are one prompt, use the study's condition and pair."
    ]
