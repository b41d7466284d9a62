"""Numbers a study's images, so that an archive need not show their names. Midjourney's begin with a user name."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from django.db.models import Q

from exports.archive.records import Record
from studies.models import Study
from studies.text import counted

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_JOB = re.compile(f"_{_UUID}")
_SUFFIX = re.compile(r"\.(?:png|jpe?g|webp)\b", re.IGNORECASE)
# What stands around a name in a sentence or in JSON. Midjourney's names hold none of these.
_WORD = re.compile(r'[^\s"“”]+')
# This much of a Midjourney name is known again where the rest was cut off, and is too much to be another word.
_START = 20
# The user name is in the first. The job's id finds its page, and so its user, on Midjourney's site.
_PERSONAL_FACTS = ("name_words", "job")


def midjourney_warning(study: Study) -> str:
    count = study.images.filter(Q(embedded__tool="Midjourney") | Q(name__regex=_JOB.pattern)).count()
    if not count:
        return ""
    return f"This study has {counted(count, 'image')} from Midjourney, whose names and files can hold your user name."


class OwnNames:
    """Changes nothing."""

    def image(self, name: Any) -> Any:
        return name

    def row(self, columns: Sequence[str], row: Sequence[Any]) -> Sequence[Any]:
        return row

    def record(self, kind: str, record: Record) -> Record:
        return record

    def text(self, text: str) -> str:
        return text


class NeutralNames(OwnNames):
    """The numbers follow the names' order, so every table keeps its order of rows."""

    def __init__(self, study: Study) -> None:
        images = list(study.images.order_by("name").values_list("name", "file_name"))
        digits = max(4, len(str(len(images))))
        self._by_name = {name: f"image-{number:0{digits}}" for number, (name, _) in enumerate(images, 1)}
        # The parts of a split grid share a file, which takes the first one's number.
        self._by_path = {path: self._by_name[name] for name, path in reversed(images) if path}
        whole = self._by_path | self._by_name
        known = {PurePosixPath(name).name: neutral for name, neutral in whole.items()} | whole
        # Only these are looked for in text. An image that is called "1" or "control" would match other words.
        self._mentioned = {name: each for name, each in known.items() if _SUFFIX.search(name) or _JOB.search(name)}
        self._lengths = sorted({len(name) for name in self._mentioned}, reverse=True)
        self._starts = {PurePosixPath(name).name[:_START] for name in known if _JOB.search(name)}
        self._stand_ins: dict[str, str] = {}
        self._in_text = lru_cache(4096)(self._replace_mentions)

    def image(self, name: Any) -> Any:
        return name and (self._by_name.get(name) or self._stand_in(name))

    def row(self, columns: Sequence[str], row: Sequence[Any]) -> Sequence[Any]:
        renamers = {"image": self.image, "file": self._path}
        return [renamers.get(column, self._within)(cell) for column, cell in zip(columns, row, strict=True)]

    def record(self, kind: str, record: Record) -> Record:
        if kind == "images":
            facts = {name: fact for name, fact in record["embedded"].items() if name not in _PERSONAL_FACTS}
            names = {"name": self.image(record["name"]), "file_name": self._path(record["file_name"])}
            record = record | names | {"embedded": facts}
        elif kind == "log" and isinstance(name := record["details"].get("image"), str):
            record = record | {"details": record["details"] | {"image": self.image(name)}}
        return {name: self._within(value) for name, value in record.items()}

    def text(self, text: str) -> str:
        return self._in_text(text) if "." in text or "_" in text else text

    def _path(self, path: Any) -> Any:
        return path and (self._by_path.get(path) or self._stand_in(path))

    def _stand_in(self, name: str) -> str:
        """For a name that no image has. Different ones stay different, in case one also serves as a label."""
        return self._stand_ins.setdefault(name, f"[name {len(self._stand_ins) + 1}]")

    def _within(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._within(each) for each in value]
        if isinstance(value, dict):
            value = self._stored_table(value) if value.get("type") == "Table" else value
            return {self._within(key): self._within(each) for key, each in value.items()}
        return value

    def _stored_table(self, table: Record) -> Record:
        """A snapshot's. See `metrics.document.storage`."""
        for at in (at for at, column in enumerate(table["columns"]) if column == "Image"):
            rows = [[*row[:at], self._stored_cell(row[at]), *row[at + 1 :]] for row in table["rows"]]
            table = table | {"rows": rows}
        for at in (at for at, column in enumerate(table["csv_columns"]) if column.lower() == "image"):
            rows = [[*row[:at], self.image(row[at]), *row[at + 1 :]] for row in table["csv_rows"]]
            table = table | {"csv_rows": rows}
        return table

    def _stored_cell(self, cell: Record) -> Record:
        return cell | {part: self.image(cell[part]) for part in ("text", "value") if part in cell}

    def _replace_mentions(self, text: str) -> str:
        # From the end, so that a replacement moves nothing that is still to be looked at.
        done_from = len(text)
        for end in reversed([suffix.end() for suffix in _SUFFIX.finditer(text)]):
            if end <= done_from and (name := self._name_ending(text, end)):
                done_from = end - len(name)
                text = text[:done_from] + self._mentioned[name] + text[end:]
        return _WORD.sub(self._midjourney_word, text) if "_" in text else text

    def _name_ending(self, text: str, end: int) -> str:
        for start in (end - length for length in self._lengths if length <= end):
            if text[start:end] in self._mentioned and not text[:start][-1:].isalnum():
                return text[start:end]
        return ""

    def _midjourney_word(self, found: re.Match[str]) -> str:
        """A name that was cut short, lost its suffix, or belongs to an image that is no longer in the study."""
        word = found[0]
        if word in self._mentioned:
            return self._mentioned[word]
        begins_like_one = any(word[at : at + _START] in self._starts for at in range(len(word)))
        return self._stand_in(word) if begins_like_one or _JOB.search(word) else word
