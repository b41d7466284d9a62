"""Reads a long or wide table of ratings into one entry per batch, image and coder."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice

from coding.importing.images import ImageFinder
from coding.importing.layout import BLANK, Layout, read_answer
from coding.models import Batch
from generation.models import IMAGE_FACTS
from studies.errors import InputError, Problems, UserError
from studies.members import names_in_use, new_pseudonym
from studies.models import Member, Study
from studies.tables import Row, Table, column_key
from studies.tables.cells import folded, whole
from studies.tables.dates import Dates
from studies.text import listed, quoted

IMAGE_COLUMNS = ("file", *IMAGE_FACTS)
WIDE_EXTRAS = {
    *("image", "coder", "batch", "batch_kind", "note", "groups", "last_saved_at"),
    *("independent", "excluded", "simulated", *IMAGE_COLUMNS),
}


@dataclass(slots=True)
class Entry:
    batch: Batch
    image: int
    member: Member
    answers: bytearray
    rows: "array[int]"  # the file's row for each answer
    source: tuple[str, str] = ("", "")  # the file or sheet, and what its rows are called
    note: str = ""
    version_number: int | None = None
    saved_at: datetime | None = None
    earlier: bytearray | None = None  # the independent answers, if `answers` came after seeing others'


class RatingsFile:
    def __init__(
        self, study: Study, table: Table, layout: Layout, batch_name: str | None, coming: Sequence[str] = ()
    ) -> None:
        """`coming` names images that the study does not have yet, for a dry run."""
        self.study, self.table, self.layout, self._batch_name = study, table, layout, batch_name
        self.problems = Problems()
        self.entries: dict[tuple[str, int, str], Entry] = {}
        self.batches = {batch.name: batch for batch in study.batches.all()}
        self.new_members: list[Member] = []
        self.simulated = self.mentions_exclusions = False
        self.unread: list[str] = []
        self.sample: list[list[str]] = []
        self._images = ImageFinder(study, coming)
        self._dates = Dates(lambda: (row["last_saved_at"] for row in table))
        members = list(study.members.all())
        self._members = {_name_key(m.pseudonym): m for m in members} | {_name_key(m.name): m for m in members}
        self._taken = names_in_use(study)
        self._long = {"code", "value"} <= set(table.columns)
        self._extras = WIDE_EXTRAS if self._long else WIDE_EXTRAS - set(layout.current.by_key)
        self._slots: dict[tuple[str, str], int | str] = {}

    def read(self, keep_alive: Callable[[], None]) -> None:
        self._check_columns()
        for row in self.table:
            keep_alive()
            cells = list(self._cells(row))
            if cells and (entry := self._entry(row)):
                for slot, text in cells:
                    self._answer(row, entry, slot, text)
        self.problems.raise_if_any()
        if not self.entries:
            raise InputError([f"{self.table.name}: there are no answers below the heading row."])

    def _check_columns(self) -> None:
        if self._long:
            return
        codes = self.layout.current.by_key
        for key, heading in self.table.headings.items():
            if key in WIDE_EXTRAS or key in codes:
                continue
            if not self._may_hold_answers(key):
                self._extras = self._extras | {key}
                self.unread.append(heading)
            else:
                cause = (
                    f"the column {quoted(heading)} is not a code of this study. Its codes are {listed(codes)}. "
                    "To rename or ignore a column, use the mapping step (import_sheet)."
                )
                self.problems.add(f"{self.table.name}, row {self.table.header_row}", cause)
        self.problems.raise_if_any()

    def _may_hold_answers(self, column: str) -> bool:
        """A mistyped code must not pass for a column of remarks."""
        codes = self.layout.current.all_codes
        texts = set(islice(filter(None, (row[column] for row in self.table.all_rows())), 200))
        is_like_a_code = bool(get_close_matches(column, self.layout.current.by_key, cutoff=0.8))
        return is_like_a_code or any(read_answer(code, text) for text in texts for code in codes)

    def _cells(self, row: Row) -> Iterator[tuple[int, str]]:
        if self._long:
            cells = [(row["code"], row["meaning"], row["value"])]
        else:
            cells = [(key, "", text) for key, text in row.cells.items() if key not in self._extras]
        for code, meaning, text in cells:
            if not text:
                continue
            if (code, meaning) not in self._slots:
                self._slots[code, meaning] = self._find_slot(code, meaning)
            if isinstance(slot := self._slots[code, meaning], int):
                yield slot, text
            else:
                self.problems.add(row.place, slot)

    def _find_slot(self, key: str, meaning: str) -> int | str:
        """The slot, or why there is none."""
        codes = self.layout.current.by_key
        if (code := codes.get(column_key(key))) is None:
            return f"{quoted(key)} is not a code of this study. Its codes are {listed(codes)}."
        number = _whole_number(meaning) if meaning else code.meaning
        missing = f"this answers meaning {quoted(meaning)} of {code.key}, but here its meaning is {code.meaning}."
        return self.layout.slot.get((code.key, number or 0), missing)

    def _entry(self, row: Row) -> Entry | None:
        batch, member, image = self._batch(row), self._member(row), self._image(row)
        if batch is None or member is None or image is None:
            return None
        key = (batch.name, image, member.name)
        if key not in self.entries:
            rows = array("I", [0] * len(self.layout.codes))
            self.entries[key] = Entry(batch, image, member, self.layout.blank(), rows)
            self.entries[key].source = row.file, row.unit
            self.entries[key].version_number = _whole_number(row["codebook_version"])
            self.entries[key].saved_at = self._saved_at(row)
        entry = self.entries[key]
        if row["note"] and row["note"] not in entry.note:
            entry.note = f"{entry.note}\n{row['note']}".strip()
        self.simulated |= row["simulated"].lower() == "yes"
        self.mentions_exclusions |= row["excluded"].lower() not in ("", "no")
        return entry

    def _image(self, row: Row) -> int | None:
        try:
            if (name := self._images.find(row["image"])) is not None:
                return self._images.ids[name]
            cause = f"the study has no image {quoted(row['image'])}. Import the images, or a manifest of them, first."
        except UserError as error:
            cause = str(error)
        self.problems.add(row.place, cause if row["image"] else "the image is empty.")
        return None

    def _saved_at(self, row: Row) -> datetime | None:
        try:
            return self._dates.read(row["last_saved_at"]) if row["last_saved_at"] else None
        except UserError as error:
            self.problems.add(row.place, str(error))
            return None

    def _batch(self, row: Row) -> Batch | None:
        kind = row["batch_kind"].lower()
        name = self._batch_name or row["batch"] or kind or Batch.Kind.MAIN
        if name not in self.batches:
            if len(name) > 100 or (kind and kind not in Batch.Kind.values):
                cause = (
                    f"a batch needs a name of up to 100 characters, and its kind is {listed(Batch.Kind.values, 'or')}."
                )
                self.problems.add(row.place, cause)
                return None
            self.batches[name] = Batch(study=self.study, name=name, kind=kind or Batch.Kind.MAIN)
        batch = self.batches[name]
        if kind and kind != batch.kind:
            self.problems.add(
                row.place, f"this is a {quoted(kind)} rating, but {quoted(name)} is a {batch.kind} batch."
            )
            return None
        return batch

    def _member(self, row: Row) -> Member | None:
        name = whole(row["coder"])
        if not 0 < len(name) <= 100:
            self.problems.add(row.place, "the coder needs a name of 1 to 100 characters.")
            return None
        if _name_key(name) not in self._members:
            pseudonym = new_pseudonym(self._taken)
            self._taken |= {name, pseudonym}
            self.new_members.append(Member(study=self.study, name=name, pseudonym=pseudonym, role=Member.Role.CODER))
            self._members[_name_key(name)] = self.new_members[-1]
        member = self._members[_name_key(name)]
        if member.ratings_erased:
            self.problems.add(
                row.place, f"the ratings of {quoted(name)} were erased at their request. Remove this row."
            )
            return None
        return member

    def _answer(self, row: Row, entry: Entry, slot: int, text: str) -> None:
        if (letter := self._letter(row, slot, text)) is None:
            return
        if entry.answers[slot] not in (BLANK, letter):
            elsewhere = "" if entry.source[0] == row.file else f"{entry.source[0]}, "
            cause = (
                f"{quoted(entry.member.name)} answers {self.layout.codes[slot].key} on {quoted(row['image'])} with "
                f"{quoted(text)} here, but with {quoted(self.layout.value(slot, entry.answers[slot]))} in "
                f"{elsewhere}{row.unit} {entry.rows[slot]}. Keep one of the two."
            )
            self.problems.add(row.place, cause)
            return
        entry.answers[slot], entry.rows[slot] = letter, row.number
        if row["independent"].lower() == "no" and "independent" in self._extras:
            entry.earlier = entry.earlier or self.layout.blank()
            if row["independent_value"]:
                entry.earlier[slot] = self._letter(row, slot, row["independent_value"]) or BLANK
        if len(self.sample) < 8:
            code = self.layout.codes[slot]
            self.sample.append([row["image"], entry.member.name, code.key, self.layout.value(slot, letter)])

    def _letter(self, row: Row, slot: int, text: str) -> int | None:
        letter = self.layout.parse(slot, text)
        if letter is None:
            code = self.layout.codes[slot]
            allowed = listed((value for value, _ in code.choices), "or")
            self.problems.add(row.place, f"{quoted(text)} is not a value of {code.key}. Use {allowed}.")
        return letter


def _whole_number(text: str) -> int | None:
    text = text.removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 9 else None


@lru_cache(1024)
def _name_key(name: str) -> str:
    return folded(name)
