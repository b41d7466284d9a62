"""Compares the entries with what the study holds. An import adds and fills gaps, and overwrites only if told to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any

from generation.importing.entries import Entry, Options
from generation.importing.examining import is_grid
from generation.importing.prompts import PromptChooser, Question
from generation.importing.sources import ends_with
from generation.models import Generator, Prompt, Round
from generation.prompts import doubts
from generation.prompts.importing import PromptsPart
from generation.prompts.matching import Parts, completes, parts
from generation.prompts.pairing import repetition_warnings
from generation.prompts.rules import PROMPT_COLUMNS, check_lengths
from studies.errors import Problems, UserError
from studies.models import Study
from studies.summary import Doubt, Summary
from studies.tables.cells import word_key
from studies.text import counted, quoted, some_of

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
    was: dict[str, Any] | None = None  # and what they held

    def state(self) -> tuple[Any, ...]:
        return _STATE(self)

    def before(self) -> "Draft":
        return replace(self, **self.was or {})


class Plan:
    def __init__(
        self,
        study: Study,
        options: Options,
        answers: Mapping[str, str],
        problems: Problems,
        warnings: list[str],
        coming: PromptsPart | None = None,
    ) -> None:
        self.study, self._options, self._problems, self._warnings = study, options, problems, warnings
        self.prompts = PromptChooser(study, answers, coming)
        self.rounds: dict[str, Round] = {one.name: one for one in study.rounds.all()}
        self.models: dict[str, Generator] = {one.name: one for one in study.generators.all()}
        self.new: list[Draft] = []
        self.completed: list[Draft] = []
        self.with_new_files: list[Entry] = []
        self.superseded_prompts: set[int] = set()  # known in part, until this import gave the whole
        self.moved_prompts: set[int] = set()  # whose words go on under another condition or pair
        self.dated: list[Round] = []
        # By what is corrected, then by its old and new value: the images' ids.
        self.corrected: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
        self._stored_names = {"round": list(self.rounds), "model": list(self.models)}
        self._renamed: list[str] = []
        self._vacated: set[int] = set()
        self._seen: dict[str, Draft] = {}
        self._awaited: list[str] = []
        self._stored = {draft.name: draft for draft in self._load()}
        self._by_content: dict[str, list[Draft]] = defaultdict(list)
        for draft in self._stored.values():
            if draft.file_id:
                self._by_content[draft.file_id].append(draft)

    def everything(self) -> list[Draft]:
        return [*self._stored.values(), *self.new]

    def foresee(self, entries: Sequence[Entry]) -> None:
        """Before a correction: find the prompts all of whose images get a condition or pair that no prompt has.

        Those prompts keep their words, so another image that takes their old place must not be given them.
        """
        if not self._options.correct:
            return
        leaving: Counter[int] = Counter()
        for entry in entries:
            draft = self._stored.get(entry.name)
            if draft and draft.prompt and "prompt" not in entry.facts:
                _, condition, pair = self._given_parts(entry)
                slot = condition or draft.prompt.condition, pair or draft.prompt.pair
                leaving[draft.prompt.pk] += not self.prompts.in_slot(*slot)
        images = Counter(draft.prompt.pk for draft in self._stored.values() if draft.prompt)
        self.moved_prompts |= {pk for pk, count in leaving.items() if count == images[pk]}
        self._vacated = set(self.moved_prompts)

    def date_rounds(self, dates: Mapping[str, date]) -> None:
        for old, new in self.corrected.get("round", {}):
            emptied = all(draft.round != old for draft in self._stored.values())
            if emptied and self.rounds[new].pk is None:  # only its name was wrong
                self.rounds[new].date = self.rounds[new].date or self.rounds[old].date
        for name, day in dates.items():
            if (round := self.rounds.get(name)) and round.date is None:
                round.date = day
                self.dated += [round] if round.pk else []

    def add(self, entry: Entry) -> None:
        if entry.source and not entry.file:
            return  # its fault is already listed
        try:
            self._add(entry)
        except UserError as error:
            self._problems.add(entry.place, str(error))

    def summary(self) -> ImageSummary:
        seen = self._seen.values()
        corrected = {pk for by_change in self.corrected.values() for images in by_change.values() for pk in images}
        counts = {
            "New images": len(self.new),
            "New files": len({draft.file_id for draft in self.new + self.completed if draft.embedded is not None}),
            "Images completed": len(self.completed) - len(corrected),
            "Images corrected": len(corrected),
            "Rounds given a date": len(self.dated),
            "Images already in the study": len(seen) - len(self.new) - len(self.completed),
            "Images with no file": sum(not draft.file_id for draft in seen),
            "New prompts": len(self.prompts.new),
            "Prompts read from files": self.prompts.read_from_files,
        }
        summary = ImageSummary(
            counts={label: count for label, count in counts.items() if count or label == "New images"},
            warnings=self._warnings + list(self._remarks()),
            columns=["Image", "File", "Round", "Model", "Prompt", "Condition", "Pair", "Seed"],
            sample=[_as_row(draft) for draft, _ in zip(seen, range(SAMPLE_ROWS), strict=False)],
            changes=bool(self.new or self.completed or self.dated),
            questions=list(self.prompts.questions.values()),
        )
        for doubt in self._doubts():
            summary.doubt(doubt)
        return summary

    def _load(self) -> Iterable[Draft]:
        columns = ("name", "id", "file", "file_name", "grid", "grid_file", "seed", "round__name", "model__name")
        for *values, prompt_id in self.study.images.values_list(*columns, "prompt").iterator():
            draft = Draft(*values)
            draft.prompt = self.prompts.stored.get(prompt_id)
            yield draft

    def _add(self, entry: Entry) -> None:
        name = entry.name if entry.from_manifest else self._recognise(entry)
        if entry.name == self._options.prefix + entry.file_name:
            name = self._apart_from_namesake(name, entry)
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
                draft.was = {name: old for name, old, new in zip(FIELDS, before, after, strict=True) if old != new}
                draft.filled = tuple(draft.was)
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

    def _apart_from_namesake(self, name: str, entry: Entry) -> str:
        """Generators name their files alike, so another model's or round's file takes that label before its name."""
        first = name
        for kind in ("model", "round", "condition"):
            other = self._stored.get(name) or self._stored.get(f"{name}#1")
            if not (entry.file and other and other.file_id) or entry.file.sha256 in (other.file_id, other.grid_file_id):
                break
            known = other.prompt and other.prompt.condition if kind == "condition" else getattr(other, kind)
            if (given := entry.facts.get(kind)) and known and word_key(given) != word_key(known):
                name = f"{given}/{name}"
        if name != first and name not in self._stored:
            self._renamed.append(name)
        return name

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
        draft.round = self._agree(draft, "round", draft.round, entry.facts.get("round", "")) or None
        draft.model = self._agree(draft, "model", draft.model, entry.facts.get("model", "")) or None
        draft.seed = self._agree(draft, "seed", draft.seed, entry.facts.get("seed", ""))
        draft.seed = draft.seed or (entry.embedded.seed if entry.embedded else "")
        if draft.round and draft.round not in self.rounds:
            self.rounds[draft.round] = Round(study=self.study, name=draft.round)
        if draft.model and draft.model not in self.models:
            self.models[draft.model] = Generator(study=self.study, name=draft.model)
        self._give_prompt(draft, entry)

    def _give_prompt(self, draft: Draft, entry: Entry) -> None:
        known: Parts = parts(draft.prompt) if draft.prompt else ("", "", "")
        given = self._given_parts(entry)
        if not completes(known, given):
            given = self.prompts.as_the_study_has_it(given, entry.place)
        conflicts = any(new and old and new != old for new, old in zip(given, known, strict=True))
        if draft.prompt and conflicts and self._options.correct:
            prompt = self.prompts.for_correction(draft.prompt, given, self._vacated)
            for column in zip(PROMPT_COLUMNS, known, parts(prompt), strict=True):
                self._agree(draft, *column)
            if prompt.text == draft.prompt.text and prompt.pk is None:
                self.moved_prompts.add(draft.prompt.pk)
            draft.prompt = prompt
            return
        text, condition, pair = (self._agree(draft, *each) for each in zip(PROMPT_COLUMNS, known, given, strict=True))
        if not (text or condition or pair):
            draft.prompt = self.prompts.for_file(entry)
        elif (text, condition, pair) != known:
            if draft.prompt:
                self.superseded_prompts.add(draft.prompt.pk)
            draft.prompt = self.prompts.for_parts((text or _whole_prompt(entry, pair), condition, pair))

    def _given_parts(self, entry: Entry) -> Parts:
        text, condition, pair = (entry.facts.get(column, "") for column in PROMPT_COLUMNS)
        return text, condition and self.prompts.conditions.spelling(condition), pair

    def _agree(self, draft: Draft, column: str, known: str | None, given: str) -> str:
        if given and known and given != known:
            if not (self._options.correct and draft.id):
                raise UserError(
                    f"the image {quoted(draft.name)} has the {column} {quoted(given)} here, but {quoted(known)} in the "
                    "study. If the study is wrong, import again with the “correct” option."
                )
            self.corrected[column][known, given].append(draft.id)
        return given or known or ""

    def _doubts(self) -> Iterable[Doubt]:
        drafts = self.new + self.completed
        for kind, stored in self._stored_names.items():
            in_use = {getattr(draft, kind) for draft in self.everything()}
            emptied = {old for old, _ in self.corrected.get(kind, {})} - in_use
            new = [name for name, _ in Counter(getattr(draft, kind) for draft in drafts).most_common()]
            yield from doubts.near_names(kind, set(stored) - emptied, new)
        gone = self.moved_prompts | self.superseded_prompts
        conditions = {prompt.condition for prompt in self.prompts.stored.values() if prompt.pk not in gone}
        used = Counter(draft.prompt.condition for draft in drafts if draft.prompt)
        new = [name for name, _ in used.most_common()] + [prompt.condition for prompt in self.prompts.coming]
        yield from doubts.near_names("condition", conditions, dict.fromkeys(new))
        yield from doubts.missing_control(conditions, new)

    def _remarks(self) -> Iterable[str]:
        for what, by_change in self.corrected.items():
            changes = (
                f"{quoted(old)} becomes {quoted(new)} on {counted(len(images), 'image')}"
                for (old, new), images in by_change.items()
            )
            yield f"The {what} is corrected: {some_of(changes)}."
        if names := self._renamed:
            yield (
                f"{counted(len(names), 'file has', 'files have')} the name of another image of the study, so its "
                f"model, round or condition is put before the name, as in {quoted(names[0], 200)}."
            )
        if respelled := self.prompts.respelled:
            yield f"These are read as the study spells them: {some_of(respelled, 3)}."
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
                "Such images can be coded, but not compared with controls. After importing, you can look at them and "
                "choose their prompts."
            )
        staying = (prompt for prompt in self.prompts.stored.values() if prompt.pk not in self.moved_prompts)
        yield from repetition_warnings(self.prompts.new.values(), staying)
        yield from self._identical_pictures()

    def _identical_pictures(self) -> Iterable[str]:
        everything = self.everything()
        uses = Counter(draft.file_id for draft in everything)
        if twins := [one for one in self._seen.values() if one.embedded is not None and uses[one.file_id] > 1]:
            first, second, *_ = (quoted(draft.name) for draft in everything if draft.file_id == twins[0].file_id)
            yield (
                f"{counted(len(twins), 'image has', 'images have')} exactly the same file as another, such as "
                f"{first} and {second}. Each is counted and coded separately."
            )


def _whole_prompt(entry: Entry, pair: str) -> str:
    """The file's own prompt, for a row that gives a condition and nothing to identify the prompt by."""
    return entry.embedded.prompt if entry.embedded and not pair else ""


def _as_row(draft: Draft) -> list[str]:
    prompt = parts(draft.prompt) if draft.prompt else ("", "", "")
    return [draft.name, draft.file_name, draft.round or "", draft.model or "", *prompt, draft.seed]
