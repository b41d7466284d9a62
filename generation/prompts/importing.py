"""Adds prompts from a table or a built-in set. It fills in what a stored prompt lacks, and never rewords one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from generation.models import Prompt
from generation.prompts.listing import tags_as_text
from generation.prompts.matching import Parts, PromptIndex, parts
from generation.prompts.pairing import pairing_warnings, repetition_warnings
from generation.prompts.rules import PROMPT_COLUMNS, Conditions, check_lengths
from generation.prompts.sets import SET_NAMES, PromptDraft, prompt_set
from studies.audit import Actor
from studies.bulk import bulk_write
from studies.errors import Problems, UserError
from studies.models import Study
from studies.summary import Summary
from studies.tables import Row, Table, read_table
from studies.text import counted, listed, quoted

SAMPLE_ROWS = 8


def read_prompts(source: Path | bytes, name: str = "") -> Table:
    return read_table(source, name=name, required=["prompt"], whole=["pair"], labels=["condition"])


def import_prompts(study: Study, actor: Actor, table: Table, *, dry_run: bool = False) -> Summary:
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
    summary = _add(study, actor, [draft for _, draft in drafts.values()], dry_run=dry_run)
    summary.warnings[:0] = table.warnings
    return summary


def import_prompt_set(study: Study, actor: Actor, name: str, *, dry_run: bool = False) -> Summary:
    if name not in SET_NAMES:
        raise UserError(f"There is no prompt set {quoted(name)}. The sets are {listed(SET_NAMES)}.")
    known = _conditions(study)
    drafts = [replace(draft, condition=known.spelling(draft.condition)) for draft in prompt_set(name).prompts]
    return _add(study, actor, drafts, dry_run=dry_run, built_in=name)


def _conditions(study: Study) -> Conditions:
    return Conditions(study.prompts.values_list("condition", flat=True))


def _read_row(row: Row, known: Conditions) -> PromptDraft:
    if not row["prompt"]:
        raise UserError("the prompt is empty.")
    check_lengths({column: row[column] for column in PROMPT_COLUMNS})
    tags = {column: value for column, value in row.cells.items() if value and column not in PROMPT_COLUMNS}
    return PromptDraft(row["prompt"], known.spelling(row["condition"]), row["pair"], tags)


def _add(study: Study, actor: Actor, drafts: Sequence[PromptDraft], *, dry_run: bool, **details: str) -> Summary:
    with nullcontext() if dry_run else bulk_write(study, "prompts.imported") as write:
        stored = list(study.prompts.all())
        new, changed, retagged = [], [], 0
        for draft, prompt in _match(drafts, PromptIndex(stored)):
            if prompt is None:
                new.append(Prompt(study=study, **vars(draft)))
                continue
            retagged += any(prompt.tags.get(name, value) != value for name, value in draft.tags.items())
            if _fill(prompt, draft):
                changed.append(prompt)
        if write and (new or changed):
            write.insert(Prompt, new)
            with write.publishing(actor, added=len(new), completed=len(changed), **details):
                Prompt.objects.bulk_update(changed, ["text", "condition", "pair", "tags", "provenance"], batch_size=200)

    counts = {
        "New prompts": len(new),
        "Prompts completed": len(changed),
        "Prompts already in the study": len(drafts) - len(new) - len(changed),
    }
    warnings = [f"A tag gets a new value in {counted(retagged, 'prompt')}."] if retagged else []
    warnings += repetition_warnings(new, stored)
    return Summary(
        counts={label: count for label, count in counts.items() if count or label == "New prompts"},
        warnings=warnings + pairing_warnings(prompt for prompt in stored + new if not prompt.retired),
        columns=["Prompt", "Condition", "Pair", "Tags"],
        sample=[[one.text, one.condition, one.pair, tags_as_text(one.tags)] for one in drafts[:SAMPLE_ROWS]],
        changes=bool(new or changed),
    )


def _match(drafts: Sequence[PromptDraft], index: PromptIndex) -> Iterable[tuple[PromptDraft, Prompt | None]]:
    """A partly known prompt is completed only where it and one draft fit each other and nothing else."""
    candidates = []
    for draft in drafts:
        given = draft.text, draft.condition, draft.pair
        candidates.append((draft, index.completing(given)[:1], index.completed_by(given)))
    suitors = Counter(prompt.pk for _, _, partial in candidates for prompt in set(partial))
    for draft, whole, partial in candidates:
        yield draft, next(iter(whole or [prompt for prompt in partial if suitors[prompt.pk] == 1]), None)


def _fill(prompt: Prompt, draft: PromptDraft) -> bool:
    before = parts(prompt), prompt.tags, prompt.provenance
    prompt.text, prompt.condition, prompt.pair = (
        draft.text,
        prompt.condition or draft.condition,
        prompt.pair or draft.pair,
    )
    prompt.tags, prompt.provenance = prompt.tags | draft.tags, prompt.provenance or draft.provenance
    return (parts(prompt), prompt.tags, prompt.provenance) != before
