"""Compares the entries with what the study holds. An import adds images and fills gaps; it never overwrites."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any

from generation.importing.entries import Entry, Options
from generation.importing.examining import is_grid
from generation.importing.prompts import PromptChooser, Question
from generation.importing.sources import ends_with
from generation.models import Generator, Prompt, Round
from generation.prompts.matching import Parts, parts
from generation.prompts.pairing import repetition_warnings
from generation.prompts.rules import PROMPT_COLUMNS, check_lengths
from studies.errors import Problems, UserError
from studies.models import Study
from studies.summary import Summary
from studies.text import counted, listed, quoted

SAMPLE_ROWS = 8
FIELDS = ("file_id", "file_name", "grid", "grid_file_id", "seed", "round", "model", "prompt", "embedded")
_STATE = attrgetter(*FIELDS)


@dataclass
class ImageSummary(Summary):
    questions: list[Question] = field(default_factory=list)


@dataclass(slots=True)
class Draft:
    """An image as it will be. Lighter than a model instance, since there can be 120,000."""

    name: str
    id: int | None = None
    file_id: str | None = None
    file_name: str = ""
    grid: str = ""
    grid_file_id: str | None = None
    seed: str = ""
    round: str | None = None
    model: str | None = None
    prompt: Prompt | None = None
    embedded: dict[str, str] | None = None  # set only when the file is added
    filled: tuple[str, ...] = ()  # of a stored image, the fields that this import gives it

    def state(self) -> tuple[Any, ...]:
        return _STATE(self)


class Plan:
    def __init__(
        self, study: Study, options: Options, answers: Mapping[str, str], problems: Problems, warnings: list[str]
    ) -> None:
        self.study, self._options, self._problems, self._warnings = study, options, problems, warnings
        self.prompts = PromptChooser(study, answers)
        self.rounds: dict[str, Round] = {one.name: one for one in study.rounds.all()}
        self.models: dict[str, Generator] = {one.name: one for one in study.generators.all()}
        self.new: list[Draft] = []
        self.completed: list[Draft] = []
        self.with_new_files: list[Entry] = []
        self.superseded_prompts: set[int] = set()
        self._seen: dict[str, Draft] = {}
        self._awaited: list[str] = []
        self._stored = {draft.name: draft for draft in self._load()}
        self._by_content: dict[str, list[Draft]] = defaultdict(list)
        for draft in self._stored.values():
            if draft.file_id:
                self._by_content[draft.file_id].append(draft)

    def add(self, entry: Entry) -> None:
        if entry.source and not entry.file:
            return  # its fault is already listed
        try:
            self._add(entry)
        except UserError as error:
            self._problems.add(entry.place, str(error))

    def summary(self) -> ImageSummary:
        seen = self._seen.values()
        counts = {
            "New images": len(self.new),
            "New files": len({draft.file_id for draft in self.new + self.completed if draft.embedded is not None}),
            "Images completed": len(self.completed),
            "Images already in the study": len(seen) - len(self.new) - len(self.completed),
            "Images with no file": sum(not draft.file_id for draft in seen),
            "New prompts": len(self.prompts.new),
            "Prompts read from files": self.prompts.read_from_files,
        }
        return ImageSummary(
            counts={label: count for label, count in counts.items() if count or label == "New images"},
            warnings=self._warnings + list(self._doubts()),
            columns=["Image", "File", "Round", "Model", "Prompt", "Condition", "Pair", "Seed"],
            sample=[_as_row(draft) for draft, _ in zip(seen, range(SAMPLE_ROWS), strict=False)],
            changes=bool(self.new or self.completed),
            questions=list(self.prompts.questions.values()),
        )

    def _load(self) -> Iterable[Draft]:
        columns = ("name", "id", "file", "file_name", "grid", "grid_file", "seed", "round__name", "model__name")
        for *values, prompt_id in self.study.images.values_list(*columns, "prompt").iterator():
            draft = Draft(*values)
            draft.prompt = self.prompts.stored.get(prompt_id)
            yield draft

    def _add(self, entry: Entry) -> None:
        name = entry.name if entry.from_manifest else self._recognise(entry)
        tiles = [f"{name}#{number}" for number in range(1, 5)]
        if entry.tiles and name in self._stored:
            raise UserError(f"{quoted(name)} is already in the study whole, so it cannot be split as well.")
        if not entry.tiles and tiles[0] in self._stored and self._stored[tiles[0]].grid:
            raise UserError(f"{quoted(name)} is already in the study as a split grid. Choose to split grids again.")

        added_file = False
        for index, image_name in enumerate(tiles if entry.tiles else [name]):
            check_lengths({"image": image_name})
            if image_name in self._seen:
                raise UserError(f"another file or row in this import is also the image {quoted(image_name)}.")
            draft = self._stored.get(image_name) or Draft(image_name)
            before = draft.state()
            added_file |= self._give_file(draft, entry, index)
            self._give_facts(draft, entry)
            self._seen[image_name] = draft
            if draft.id is None:
                self.new.append(draft)
            elif (after := draft.state()) != before:
                draft.filled = tuple(name for name, old, new in zip(FIELDS, before, after, strict=True) if old != new)
                self.completed.append(draft)
        if added_file:
            self.with_new_files.append(entry)

    def _recognise(self, entry: Entry) -> str:
        """A file with no manifest may belong to an image that a manifest or imported ratings named otherwise."""
        assert entry.file
        if entry.name in self._stored or self._options.prefix:
            return entry.name
        for draft in self._by_content.get(entry.file.sha256, []):
            if ends_with(draft.file_name, entry.file_name) or ends_with(entry.file_name, draft.file_name):
                return draft.name
        path = PurePosixPath(entry.name)
        for name in (str(path.with_suffix("")), path.name, path.stem):
            if name in self._stored and (not self._stored[name].file_id or name in self._seen):
                return name
        return entry.name

    def _give_file(self, draft: Draft, entry: Entry, index: int) -> bool:
        if not entry.file:
            if entry.file_name and not draft.file_id:
                if not self._options.allow_missing:
                    raise UserError(f"the file {quoted(entry.file_name, 200)} was not found.")
                self._awaited.append(entry.file_name)
            return False
        if draft.file_id:
            if entry.file.sha256 not in (draft.file_id, draft.grid_file_id):
                raise UserError(
                    f"the study already has an image named {quoted(draft.name)}, with a different file. "
                    "If this is a new image, give it another name or a prefix, such as “follow-up/”."
                )
            return False
        draft.file_id, draft.file_name = entry.file.sha256, entry.file_name
        draft.embedded = entry.embedded.as_record() if entry.embedded else {}
        if entry.tiles:
            draft.file_id, draft.grid, draft.grid_file_id = entry.tiles[index].sha256, str(index + 1), entry.file.sha256
        elif is_grid(entry, self._options):
            draft.grid = "whole"
        return True

    def _give_facts(self, draft: Draft, entry: Entry) -> None:
        draft.round = _agree(draft, "round", draft.round, entry) or None
        draft.model = _agree(draft, "model", draft.model, entry) or None
        draft.seed = _agree(draft, "seed", draft.seed, entry) or (entry.embedded.seed if entry.embedded else "")
        if draft.round and draft.round not in self.rounds:
            self.rounds[draft.round] = Round(study=self.study, name=draft.round)
        if draft.model and draft.model not in self.models:
            self.models[draft.model] = Generator(study=self.study, name=draft.model)

        if "condition" in entry.facts:
            entry.facts["condition"] = self.prompts.conditions.spelling(entry.facts["condition"])
        known: Parts = parts(draft.prompt) if draft.prompt else ("", "", "")
        text, condition, pair = (_agree(draft, *column, entry) for column in zip(PROMPT_COLUMNS, known, strict=True))
        if not (text or condition or pair):
            draft.prompt = self.prompts.for_file(entry)
        elif (text, condition, pair) != known:
            if draft.prompt:
                self.superseded_prompts.add(draft.prompt.pk)
            draft.prompt = self.prompts.for_parts((text or _whole_prompt(entry, pair), condition, pair))

    def _doubts(self) -> Iterable[str]:
        if files := self._awaited:
            yield (
                f"{counted(len(files), 'file')} that the manifest names did not come with it, such as {files[0]}. "
                "To add them, import the manifest again with the files."
            )
        if files := self.prompts.unknown_in_files:
            yield (
                f"The prompt in {counted(len(files), 'file')} is not one of the study's, such as in {files[0]}. "
                "It is added with no condition or pair, which you can give on the Prompts page."
            )
        if files := self.prompts.unmatched_names:
            yield (
                f"No prompt of the study fits the name of {counted(len(files), 'Midjourney file')}, such as "
                f"{files[0]}. Add the prompts, then import the files again."
            )
        with_files = (draft for draft in self._seen.values() if draft.embedded is not None)
        if unplaced := [draft.name for draft in with_files if not (draft.prompt and draft.prompt.condition)]:
            yield (
                f"{counted(len(unplaced), 'image has', 'images have')} no condition, such as {quoted(unplaced[0])}. "
                "Such images can be coded, but not compared with controls. After importing, the Summary tab offers a "
                "manifest in which to fill in their prompts."
            )
        yield from repetition_warnings(self.prompts.new.values(), self.prompts.stored.values())
        yield from self._identical_pictures()
        conditions = {prompt.condition for prompt in (*self.prompts.stored.values(), *self.prompts.new.values())}
        for kind, names in (("rounds", self.rounds), ("models", self.models), ("conditions", conditions)):
            yield from _near_twins(kind, names)

    def _identical_pictures(self) -> Iterable[str]:
        everything = [*self._stored.values(), *self.new]
        uses = Counter(draft.file_id for draft in everything)
        if twins := [one for one in self._seen.values() if one.embedded is not None and uses[one.file_id] > 1]:
            first, second, *_ = (quoted(draft.name) for draft in everything if draft.file_id == twins[0].file_id)
            yield (
                f"{counted(len(twins), 'image has', 'images have')} exactly the same file as another, such as "
                f"{first} and {second}. Each is counted and coded separately."
            )


def _agree(draft: Draft, column: str, known: str | None, entry: Entry) -> str:
    given = entry.facts.get(column, "")
    if given and known and given != known:
        raise UserError(
            f"the image {quoted(draft.name)} has the {column} {quoted(given)} here, but {quoted(known)} in the study."
        )
    return given or known or ""


def _whole_prompt(entry: Entry, pair: str) -> str:
    """The file's own prompt, for a row that gives a condition and nothing to identify the prompt by."""
    return entry.embedded.prompt if entry.embedded and not pair else ""


def _near_twins(kind: str, names: Iterable[str]) -> Iterable[str]:
    spellings = defaultdict(list)
    for name in sorted(names):
        spellings["".join(name.casefold().replace("-", " ").replace("_", " ").split())].append(quoted(name))
    for alike in spellings.values():
        if len(alike) > 1:
            yield f"The {kind} {listed(alike)} are spelled almost alike, but are kept apart in the results."


def _as_row(draft: Draft) -> list[str]:
    prompt = parts(draft.prompt) if draft.prompt else ("", "", "")
    return [draft.name, draft.file_name, draft.round or "", draft.model or "", *prompt, draft.seed]
