"""Adds prompts from a table or a built-in set. It fills in what a stored prompt lacks, and never rewords one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from generation.design_changes import stage_design_change
from generation.models import Prompt
from generation.prompts import doubts
from generation.prompts.listing import tags_as_text
from generation.prompts.matching import Parts, PromptIndex, parts
from generation.prompts.pairing import pairing_warnings, repetition_warnings
from generation.prompts.rules import PROMPT_COLUMNS, Conditions, check_lengths
from generation.prompts.sets import SET_NAMES, PromptDraft, prompt_set
from studies.audit import Actor
from studies.bulk import Writer
from studies.errors import Problems, UserError
from studies.importing import journal
from studies.importing.pipeline import Part, run_import
from studies.models import Study
from studies.summary import Summary
from studies.tables import Row, Table, read_table
from studies.text import counted, listed, quoted, some_of

SAMPLE_ROWS = 8
FIELDS = ("text", "condition", "pair", "tags", "provenance")
CHANGED_PROMPTS = "prompts"  # in the journal: a prompt's id, its old values and its new ones


def read_prompts(source: Path | bytes, name: str = "", *, encoding: str = "") -> Table:
    return read_table(source, name=name, required=["prompt"], whole=["pair"], labels=["condition"], encoding=encoding)


def import_prompts(study: Study, actor: Actor, table: Table, *, dry_run: bool = False) -> Summary:
    drafts = read_drafts(study, table)
    return run_import(study, actor, table.name, lambda _: [PromptsPart(study, drafts, table.warnings)], dry_run=dry_run)


def read_drafts(study: Study, table: Table) -> list[PromptDraft]:
    drafts: dict[Parts, tuple[Row, PromptDraft]] = {}
    conditions: dict[tuple[str, str], Row] = {}
    problems, known = Problems(), _conditions(study)
    for row in table:
        try:
            draft = _read_row(row, known)
            first = conditions.setdefault((draft.text, draft.pair), row)
            if known.spelling(first["condition"]) != draft.condition:
                raise UserError(
                    f"this prompt has the condition {quoted(draft.condition)} here, "
                    f"but {quoted(first['condition'])} in row {first.number}."
                )
            first, same = drafts.setdefault((draft.text, draft.condition, draft.pair), (row, draft))
            if same != draft:
                raise UserError(f"this repeats the prompt in row {first.number} with different tags.")
        except UserError as error:
            problems.add(row.place, str(error))
    problems.raise_if_any()
    if not drafts:
        raise UserError(f"{table.name}: there are no rows below the headings.")
    return [draft for _, draft in drafts.values()]


def import_prompt_set(study: Study, actor: Actor, name: str, *, dry_run: bool = False) -> Summary:
    if name not in SET_NAMES:
        raise UserError(f"There is no prompt set {quoted(name)}. The sets are {listed(SET_NAMES)}.")
    known = _conditions(study)
    drafts = [replace(draft, condition=known.spelling(draft.condition)) for draft in prompt_set(name).prompts]
    source = f"the built-in set “{name}”"
    return run_import(study, actor, source, lambda _: [PromptsPart(study, drafts, built_in=name)], dry_run=dry_run)


class PromptsPart(Part):
    kind = "prompts"

    def __init__(
        self,
        study: Study,
        drafts: Sequence[PromptDraft],
        warnings: Sequence[str] = (),
        *,
        correct: bool = False,
        built_in: str = "",
    ) -> None:
        """With `correct`, a draft gives its condition and pair to the one stored prompt that has its words."""
        self._study, self._built_in = study, built_in
        self.stored = list(study.prompts.all())  # as they will be
        self.new: list[Prompt] = []
        before = {prompt.pk: _values(prompt) for prompt in self.stored}
        conditions = {prompt.condition for prompt in self.stored}
        self._corrected = _correct(drafts, self.stored) if correct else {}
        retagged = 0
        for draft, prompt in _match(drafts, PromptIndex(self.stored)):
            if prompt is None:
                self.new.append(Prompt(study=study, **vars(draft)))
            else:
                retagged += any(prompt.tags.get(name, value) != value for name, value in draft.tags.items())
                _fill(prompt, draft)
        self._changed = [(prompt, before[prompt.pk]) for prompt in self.stored if _values(prompt) != before[prompt.pk]]

        self.summary = self._summary(drafts)
        self.summary.warnings[:0] = warnings
        if retagged:
            self.summary.warnings.append(f"A tag gets a new value in {counted(retagged, 'prompt')}.")
        conditions &= {prompt.condition for prompt in self.stored}
        new = [name for name, _ in Counter(draft.condition for draft in drafts).most_common()]
        for doubt in (*doubts.near_names("condition", conditions, new), *doubts.missing_control(conditions, new)):
            self.summary.doubt(doubt)

    def stage(self, write: Writer) -> None:
        write.insert(Prompt, self.new)
        journal.note(write, CHANGED_PROMPTS, ([prompt.pk, old, _values(prompt)] for prompt, old in self._changed))
        for what, prompts in self._corrected.items():
            images = self._study.images.values_list("id", "prompt")
            stage_design_change(write, what, (image for image, prompt in images if prompt in prompts))

    def publish(self, write: Writer) -> None:
        Prompt.objects.bulk_update([prompt for prompt, _ in self._changed], FIELDS, batch_size=200)

    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = {"added": len(self.new), "completed": len(self._changed)}
        if self._corrected:
            details["corrected"] = self._corrections()
        return details | ({"built_in": self._built_in} if self._built_in else {})

    def _corrections(self) -> list[str]:
        changes = (
            f"{what} {quoted(old[what])} to {quoted(getattr(prompt, what))}"
            for what, prompts in self._corrected.items()
            for prompt, old in self._changed
            if prompt.pk in prompts
        )
        return list(dict.fromkeys(changes))

    def _summary(self, drafts: Sequence[PromptDraft]) -> Summary:
        corrected = len(set().union(*self._corrected.values()))
        counts = {
            "New prompts": len(self.new),
            "Prompts completed": len(self._changed) - corrected,
            "Prompts corrected": corrected,
            "Prompts already in the study": len(drafts) - len(self.new) - len(self._changed),
        }
        warnings = [f"Prompts are corrected, with their images: {some_of(self._corrections())}."] if corrected else []
        warnings += repetition_warnings(self.new, self.stored)
        warnings += pairing_warnings(prompt for prompt in self.stored + self.new if not prompt.retired)
        return Summary(
            counts={label: count for label, count in counts.items() if count or label == "New prompts"},
            warnings=warnings,
            columns=["Prompt", "Condition", "Pair", "Tags"],
            sample=[[one.text, one.condition, one.pair, tags_as_text(one.tags)] for one in drafts[:SAMPLE_ROWS]],
            changes=bool(self.new or self._changed),
        )


def _conditions(study: Study) -> Conditions:
    return Conditions(study.prompts.values_list("condition", flat=True))


def _read_row(row: Row, known: Conditions) -> PromptDraft:
    if not row["prompt"]:
        raise UserError("the prompt is empty.")
    check_lengths({column: row[column] for column in PROMPT_COLUMNS})
    tags = {column: value for column, value in row.cells.items() if value and column not in PROMPT_COLUMNS}
    return PromptDraft(row["prompt"], known.spelling(row["condition"]), row["pair"], tags)


def _values(prompt: Prompt) -> dict[str, Any]:
    return {name: getattr(prompt, name) for name in FIELDS}


def _correct(drafts: Sequence[PromptDraft], stored: Sequence[Prompt]) -> dict[str, set[int]]:
    """Returns the ids of the prompts whose condition changes, and of those whose pair does."""
    listed_as_stored = {(draft.text, draft.condition, draft.pair) for draft in drafts} & set(map(parts, stored))
    by_text = defaultdict(list)
    for prompt in stored:
        if parts(prompt) not in listed_as_stored:
            by_text[prompt.text].append(prompt)
    corrected = defaultdict(set)
    for draft in drafts:
        same_words = by_text[draft.text] if (draft.text, draft.condition, draft.pair) not in listed_as_stored else []
        fitting = [prompt for prompt in same_words if prompt.pair == draft.pair] or same_words
        if len(fitting) != 1:
            continue
        by_text[draft.text].remove(prompt := fitting[0])
        for what in ("condition", "pair"):
            if (new := getattr(draft, what)) and getattr(prompt, what) not in ("", new):
                setattr(prompt, what, new)
                corrected[what].add(prompt.pk)
    return dict(corrected)


def _match(drafts: Sequence[PromptDraft], index: PromptIndex) -> Iterable[tuple[PromptDraft, Prompt | None]]:
    """A partly known prompt is completed only where it and one draft fit each other and nothing else."""
    candidates = []
    for draft in drafts:
        given = draft.text, draft.condition, draft.pair
        candidates.append((draft, index.completing(given)[:1], index.completed_by(given)))
    suitors = Counter(prompt.pk for _, _, partial in candidates for prompt in set(partial))
    for draft, whole, partial in candidates:
        yield draft, next(iter(whole or [prompt for prompt in partial if suitors[prompt.pk] == 1]), None)


def _fill(prompt: Prompt, draft: PromptDraft) -> None:
    prompt.text, prompt.condition, prompt.pair = (
        draft.text,
        prompt.condition or draft.condition,
        prompt.pair or draft.pair,
    )
    prompt.tags, prompt.provenance = prompt.tags | draft.tags, prompt.provenance or draft.provenance
