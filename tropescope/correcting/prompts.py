"""Changing prompts in place, so that their images, runs and requests all follow."""

from collections.abc import Mapping

from generation.models import Item, Prompt, Run
from generation.prompts.matching import Parts, parts
from generation.prompts.rules import Conditions, check_lengths
from generation.prompts.sets import PromptDraft
from studies import audit
from studies.models import Study
from studies.text import counted
from tropescope.correcting.correction import Change, Correction, NothingToChange
from tropescope.correcting.image_sets import among, ids_of, ratings_on
from tropescope.correcting.runs import refuse_while_generating
from tropescope.correcting.scores import note_scores

PART_NAMES = ("prompt", "condition", "pair")


class PromptRewrite(Correction):
    """Prompts that end up the same become one, unless their tags disagree or one run asked for both."""

    def rewrite(self, wanted: Mapping[int, Parts]) -> None:
        """`wanted` is by the prompt's id."""
        prompts = list(self.study.prompts.order_by("retired", "id").prefetch_related("runs"))
        self._changed = [prompt for prompt in prompts if prompt.pk in wanted]
        kept = {parts(prompt): prompt for prompt in reversed(prompts) if prompt.pk not in wanted}
        self._twins: list[tuple[Prompt, Prompt]] = []
        for prompt in self._changed:
            if wanted[prompt.pk][0] != prompt.text:
                prompt.provenance = ""
            prompt.text, prompt.condition, prompt.pair = wanted[prompt.pk]
            twin = kept.pop(parts(prompt), None)
            if twin and _can_be_one(prompt, twin):
                self._twins.append((prompt, twin))
        self._check()
        self.image_ids = self.images_of(list(wanted))
        self.images, self.ratings = len(self.image_ids), ratings_on(self.image_ids)
        self.basis.append(sorted(wanted))
        if self._twins:
            self.notes.append(
                f"{counted(len(self._twins), 'prompt becomes', 'prompts become')} one with another prompt."
            )
        note_scores(self)

    def images_of(self, prompt_ids: list[int]) -> list[int]:
        return ids_of(self.study.images.filter(prompt__in=among(prompt_ids)))

    def apply(self, actor: audit.Actor) -> None:
        self._check()
        Prompt.objects.bulk_update(self._changed, ["text", "condition", "pair", "provenance", "tags"], 200)
        for prompt, twin in self._twins:
            _absorb(prompt, twin)

    def _check(self) -> None:
        refuse_while_generating(Run.objects.filter(prompts__in=among(prompt.pk for prompt, _ in self._twins)))


class CorrectPrompt(PromptRewrite):
    """For a prompt that was recorded wrongly. A rewording for later rounds is `editing.edit_prompt`."""

    action = "prompt.corrected"

    def __init__(self, study: Study, prompt_id: int, draft: PromptDraft) -> None:
        super().__init__(study)
        prompt = study.prompts.filter(pk=prompt_id).first()
        if prompt is None:
            raise NothingToChange("The study no longer has this prompt.")
        others = set(study.prompts.exclude(pk=prompt_id).values_list("condition", flat=True))
        wanted = draft.text, Conditions(others).spelling(draft.condition), draft.pair
        check_lengths(dict(zip(PART_NAMES, wanted, strict=True)))
        if wanted == parts(prompt):
            raise NothingToChange("The prompt’s words, condition and pair are already these.")
        self.rewrite({prompt_id: wanted})
        self._changed[0].tags = draft.tags
        self.summary = f"The prompt is corrected, with its {counted(self.images, 'image')}."
        for what, old, new in zip(PART_NAMES, parts(prompt), wanted, strict=True):
            if old != new:
                self.changes.append(Change(what, old, new, self.images))
                (self.design if old else self.filled)[what] = self.image_ids
        if wanted[1] != prompt.condition:
            self.doubt("condition", wanted[1], others)


def _can_be_one(prompt: Prompt, twin: Prompt) -> bool:
    tags_agree = all(twin.tags.get(name, value) == value for name, value in prompt.tags.items())
    return tags_agree and not set(prompt.runs.all()) & set(twin.runs.all())


def _absorb(prompt: Prompt, twin: Prompt) -> None:
    prompt.images.update(prompt=twin)
    Item.objects.filter(prompt=prompt).update(prompt=twin)
    Run.prompts.through.objects.filter(prompt=prompt).update(prompt=twin)
    prompt.replacements.exclude(pk=twin.pk).update(replaces=twin)
    Prompt.objects.filter(pk=twin.pk).update(tags=prompt.tags | twin.tags, retired=prompt.retired and twin.retired)
    Prompt.objects.filter(pk=prompt.pk).delete()
