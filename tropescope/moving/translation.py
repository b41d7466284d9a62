"""Turns users' tables, under a mapping, into the plain prompts, manifest and ratings that the importers take."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path

from coding.importing.images import ImageFinder
from coding.versions import current_version
from generation.importing.sources import tidy_path
from generation.models import CONTROL, IMAGE_FACTS
from generation.prompts.rules import PROMPT_COLUMNS
from studies.errors import Problems, UserError
from studies.models import Study
from studies.tables import Row, Table
from studies.tables.cells import whole, word_key
from studies.text import quoted
from tropescope.moving.answers import Answers
from tropescope.moving.guessing import CodeNames
from tropescope.moving.mapping import EXPORTED_ROLES, Mapping
from tropescope.moving.sheets import Sheet
from tropescope.moving.sources import read_source
from tropescope.moving.stored_facts import StoredFacts

RATING_COLUMNS = ("image", "coder", "code", "value", "note", "last_saved_at", "batch", *EXPORTED_ROLES)


class _SharedFault(UserError):
    """One mistake that many rows can show. It is reported for the first."""


class Translation:
    """Faults in the mapping are collected in `problems`, so that the mapping page can still be drawn."""

    def __init__(self, study: Study, files: Sequence[tuple[str, Path]], mapping: Mapping) -> None:
        self.study, self.mapping, self.problems = study, mapping, Problems()
        codes = current_version(study).all_codes
        self.incoming = [each for name, path in files for each in read_source(name, path, codes)]
        skipped = set(map(word_key, mapping.skip_sheets))
        kept = [each for each in self.incoming if word_key(each.table.sheet) not in skipped]
        self.sheets = [Sheet(each, CodeNames(codes), mapping) for each in kept]
        # With nothing else to read, the user must be asked about them.
        self.read_sheets = [sheet for sheet in self.sheets if not sheet.is_aside] or self.sheets
        self.answers = Answers(codes, mapping, self.problems)
        self.words: dict[str, dict[str, str]] = defaultdict(dict)  # by kind: each word as written, and as it is read
        self.new_images: dict[str, None] = {}
        self.round_dates: dict[str, date] = {}
        self.has_answers = False

        self._finder = ImageFinder(study)
        self.with_files = set(study.images.exclude(file=None).values_list("name", flat=True))
        self._spellings = _spellings(study)
        self._manifest: dict[tuple[str, ...], Row] = {}
        self._prompts: list[Row] = []
        self._word, self._image = cache(self._read_word), cache(self._find_image)
        self._reported: set[str] = set()
        self._stored = StoredFacts(study, mapping)
        self.recalled_control = self._stored.word_for_control(self._conditions_as_written())
        self._name_coders()
        for sheet in self.read_sheets:
            self._survey(sheet)
        self.answers.settle()

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(sheet.incoming.file for sheet in self.sheets))

    def prompts(self) -> Table | None:
        return Table.of(self.name, PROMPT_COLUMNS, lambda: self._prompts) if self._prompts else None

    def manifest(self) -> Table | None:
        columns = ["image", "file", *IMAGE_FACTS]
        return Table.of(self.name, columns, self._manifest.values) if self._manifest else None

    def ratings(self) -> Table | None:
        return Table.of(self.name, RATING_COLUMNS, self._rating_rows) if self.has_answers else None

    def _conditions_as_written(self) -> Iterator[tuple[str, str]]:
        for sheet in self.read_sheets:
            for row in sheet.table.all_rows() if "condition" in sheet.column_of else ():
                with suppress(_SharedFault):  # the survey reports it
                    yield self._image_of(sheet, row), sheet.get(row, "condition")

    def _name_coders(self) -> None:
        """Several sheets or files with no coder in them are one coder's each."""
        unnamed = [sheet for sheet in self.sheets if sheet.needs_a_coder]
        files = {sheet.incoming.file for sheet in unnamed}
        usual = "" if len(unnamed) < 2 else "file" if len(files) == len(unnamed) else "sheet"
        self.coder_from = self.mapping.coder_from or ("" if self.mapping.coder else usual)
        for sheet in unnamed:
            sheet.coder = sheet.name_for(self.coder_from) if self.coder_from else self.mapping.coder

    def _survey(self, sheet: Sheet) -> None:
        for fault in sheet.faults():
            self.problems.add(sheet.table.name, fault)
        self.answers.add_columns(sheet)
        for row in sheet.table.all_rows():
            self.answers.survey(sheet, row)
            for use in sheet.answer_columns.values():
                self._coder(sheet, row, use.coder)
            self.has_answers = self.has_answers or any(row[key] for key in sheet.answer_columns)
            try:
                if error := sheet.error_in(row):
                    raise UserError(error)
                self._survey_row(sheet, row)
            except _SharedFault as fault:
                if str(fault) not in self._reported:
                    self._reported.add(str(fault))
                    self.problems.add(row.place, str(fault))
            except UserError as error:
                self.problems.add(row.place, str(error))

    def _survey_row(self, sheet: Sheet, row: Row) -> None:
        facts = {role: self._word(role, sheet.get(row, role)) for role in IMAGE_FACTS if role in sheet.column_of}
        if sheet.is_prompt_list:
            self._prompts.append(Row(row.file, row.number, {key: facts.get(key, "") for key in PROMPT_COLUMNS}))
        elif sheet.has_images:
            self._survey_image(sheet, row, facts)
        if rated := sheet.get(row, "rated_at"):
            sheet.dates["rated_at"].read(rated)

    def _survey_image(self, sheet: Sheet, row: Row, facts: dict[str, str]) -> None:
        file, name = sheet.get(row, "file"), self._image_of(sheet, row)
        if not name:
            if any(facts.values()) or any(row[key] for key in sheet.answer_columns):
                raise UserError("the row names no image.")
            return
        is_new = name not in self._finder.ids and name not in self.new_images
        if is_new and self._finder.ids and not (self.mapping.add_images or file or any(facts.values())):
            hint = self.mapping.hint("--add-images")
            raise _SharedFault(f"the study has no image {quoted(name)}. Correct the name, or allow new ones{hint}.")
        if conflict := self._stored.conflict(name, facts):
            raise _SharedFault(conflict)
        if is_new:
            self.new_images[name] = None
        cells = {"image": name, **facts}
        # With no such cell at all, the image importer looks for a picture that is named like the image.
        if "file" in sheet.column_of or name in self.with_files:
            cells["file"] = "" if name in self.with_files else file
        self._manifest.setdefault((*cells, *cells.values()), Row(row.file, row.number, cells, row.unit))
        if (generated := sheet.get(row, "generated_at")) and (round := facts.get("round") or self.mapping.round):
            day = sheet.dates["generated_at"].read(generated).date()
            self.round_dates[round] = min(day, self.round_dates.get(round, day))

    def _rating_rows(self) -> Iterator[Row]:
        for sheet in self.read_sheets:
            passed_on = [role for role in ("batch", *EXPORTED_ROLES) if role in sheet.column_of]
            for row in sheet.table.all_rows():
                shared = {role: sheet.get(row, role) for role in passed_on} | {"image": self._image_of(sheet, row)}
                if rated := sheet.get(row, "rated_at"):
                    shared["last_saved_at"] = sheet.dates["rated_at"].read(rated).isoformat()
                for use, code, value in self.answers.of(sheet, row) if shared["image"] else ():
                    note = row[sheet.note_columns.get(use.coder.casefold(), "")]
                    own = {"coder": self._coder(sheet, row, use.coder), "code": code, "value": value, "note": note}
                    yield Row(row.file, row.number, shared | own, row.unit)

    def _coder(self, sheet: Sheet, row: Row, of_column: str) -> str:
        return self._word("coder", of_column or sheet.get(row, "coder") or sheet.coder)

    def _image_of(self, sheet: Sheet, row: Row) -> str:
        file = sheet.get(row, "file")
        written = sheet.get(row, "image") or (tidy_path(file) if file else "")
        return self._image(written) if written else ""

    def _find_image(self, written: str) -> str:
        try:
            return self._finder.find(written) or whole(written)
        except UserError as error:
            raise _SharedFault(str(error)) from error

    def _read_word(self, kind: str, written: str) -> str:
        """Words that differ only in case or spacing are one, spelled as the study already spells it."""
        if kind == "prompt" or not written:
            return written
        word = self.mapping.renamed(kind, written) or (word_key(written) if kind == "condition" else whole(written))
        if kind == "condition" and self.recalled_control and word == word_key(self.recalled_control):
            word = CONTROL
        word = self._spellings[kind].setdefault(word_key(word), word)
        self.words[kind][written] = word
        return word


def _spellings(study: Study) -> dict[str, dict[str, str]]:
    known = {
        "round": study.rounds.values_list("name", flat=True),
        "model": study.generators.values_list("name", flat=True),
        "pair": study.prompts.values_list("pair", flat=True),
        "condition": [*study.prompts.values_list("condition", flat=True), CONTROL],
    }
    return defaultdict(dict, {kind: {word_key(word): word for word in words} for kind, words in known.items()})
