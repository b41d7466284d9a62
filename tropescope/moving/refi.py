"""Reads a REFI-QDA project as a table with a row for each picture and coder."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from coding.codebooks.files import table_codes
from coding.importing.refi_codes import PLACEHOLDER, RefiCodes, guid
from coding.models import NO, Code
from studies.errors import InputError
from studies.suffixes import IMAGE_SUFFIXES
from studies.tables import Row, Table, column_key, limits, zips
from studies.tables.cells import tidy
from studies.tables.zip_names import read_names
from studies.text import listed, quoted
from tropescope.moving.incoming import Incoming
from tropescope.moving.mapping import NEW, Use

OWN_COLUMNS = ("image", "file", "coder", "rated_at", "note")
UNKNOWN_CODER = "unknown coder"
NOT_CARRIED = {
    "Sources/TextSource": "texts",
    "Sources/PDFSource": "PDFs",
    "Sources/AudioSource": "audio sources",
    "Sources/VideoSource": "videos",
    "Notes/Note": "memos",
    "Links/Link": "links",
    "Graphs/Graph": "maps",
    "Cases/Case/CodeRef": "codes on cases",
}


def read_codebook(name: str, root: Element) -> Incoming:
    codes = RefiCodes(root, name)
    definitions = {code.key: code for code in table_codes(codes.table())}
    table = Table.of(name, list(definitions), list)
    table.warnings = codes.warnings
    return Incoming(name, table, dict.fromkeys(definitions, Use(NEW)), definitions)


def read_project(name: str, path: Path, *, encoding: str = "") -> Incoming:
    with zips.open_zip(path, name) as archive:
        entries = [entry for entry, _ in read_names(archive, name, encoding).members]
        documents = [
            entry for entry in archive.namelist() if entry.lower().endswith(".qde") and "__MACOSX" not in entry
        ]
        if not documents:
            raise InputError([f"{name}: this is not a REFI-QDA project: it has no .qde file."])
        root = zips.read_xml(zips.read_document(archive, documents[0], name), name)
    project = _Project(name, root, entries)
    rows = [row for number, source in enumerate(project.pictures, 1) for row in project.rows(number, source)]
    filled = {key for row in rows for key in row.cells}
    variables = [key for key in project.variables.values() if key in filled]
    limits.check_size(name, columns=len(variables))
    table = Table.of(name, [*OWN_COLUMNS, *variables, *project.definitions], lambda: project.with_noes(rows))
    table.warnings = [*project.codes.warnings, *project.warnings()]
    uses = {column: Use(column) for column in OWN_COLUMNS} | dict.fromkeys(project.definitions, Use(NEW))
    return Incoming(name, table, uses, project.definitions, pictures=path)


class _Project:
    def __init__(self, name: str, root: Element, entries: list[str]) -> None:
        self._name = name
        self.codes = RefiCodes(root, name)
        self.definitions = {code.key: code for code in table_codes(self.codes.table())}
        self.pictures = root.findall("Sources/PictureSource")
        self._users = {guid(user.get("guid")): tidy(user.get("name", "")) for user in root.findall("Users/User")}
        named = {
            guid(each.get("guid")): column_key(each.get("name", "")) for each in root.findall("Variables/Variable")
        }
        self.variables = {key: f"{n}_variable" if n in self.definitions else n for key, n in named.items() if n}
        self._entries = {entry.lower().rpartition("/")[2]: entry for entry in entries}
        self._lost = Counter({what: len(root.findall(path)) for path, what in NOT_CARRIED.items()})
        self._names = Counter(source.get("name") for source in self.pictures)
        self._of_cases: dict[str, dict[str, str]] = defaultdict(dict)
        for case in root.findall("Cases/Case"):
            for reference in case.findall("SourceRef"):
                self._of_cases[guid(reference.get("targetGUID"))] |= self._values(case)

    def rows(self, number: int, source: Element) -> Iterator[Row]:
        facts = self._of_cases[guid(source.get("guid"))] | self._values(source)
        name = source.get("name") or f"picture {number}"
        name = f"{name} ({number})" if self._names[name] > 1 else name
        facts |= {"image": tidy(name), "file": "" if facts.pop(PLACEHOLDER, "") else self._file(source)}
        coders = self._coders(number, source)
        for cells in coders.values() or [{}]:
            yield Row(self._name, number, facts | cells, "picture")

    def with_noes(self, rows: list[Row]) -> Iterator[Row]:
        """Row by row, since a project can have thousands of codes that were not applied."""
        noes = {key: NO for key, code in self.definitions.items() if code.kind == Code.Kind.YES_NO}
        return (replace(row, cells=noes | row.cells) if "coder" in row.cells else row for row in rows)

    def warnings(self) -> Iterator[str]:
        if not self.pictures:
            yield f"{self._name} has no images, so only its codes are imported."
        if lost := [f"{what} ({count:,})" for what, count in self._lost.items() if count]:
            yield f"Not carried over from {self._name}: {listed(lost)}."
        if self.pictures and self.codes.rated:
            yield (
                "A REFI-QDA project holds no decisions, and does not say which answers came after a discussion, so all "
                "count as independent. To move a study from another Tropescope, use its archive."
            )
        elif self.pictures:
            yield (
                "REFI-QDA cannot say “no”. Where a coder applied any code to an image, their other codes count as no. "
                "An image to which they applied none counts as not rated by them, which overstates how common codes "
                "are if they did look at it. A code on part of an image counts for all of it."
            )

    def _values(self, element: Element) -> dict[str, str]:
        values = {}
        for value in element.findall("VariableValue"):
            reference = value.find("VariableRef")
            key = self.variables.get(guid(reference.get("targetGUID"))) if reference is not None else None
            if key and key not in OWN_COLUMNS:
                values[key] = tidy("".join(value.itertext()))
        return values

    def _file(self, source: Element) -> str:
        """Only ever an entry of the zip: a path to anywhere else is never followed."""
        scheme, _, location = source.get("path", "").partition("://")
        entry = self._entries.get(location.lower().rpartition("/")[2], "") if scheme == "internal" else ""
        if entry.lower().endswith(IMAGE_SUFFIXES):
            return entry
        self._lost["the files of images that are outside the project, or not PNG, JPEG or WebP"] += 1
        return ""

    def _coders(self, number: int, source: Element) -> dict[str, dict[str, str]]:
        applied: dict[str, dict[str, str]] = defaultdict(dict)
        for holder in [source, *source.findall("PictureSelection")]:
            for coding in holder.findall("Coding"):
                user = coding.get("creatingUser") or holder.get("creatingUser")
                coder = self._users.get(guid(user)) or UNKNOWN_CODER
                cells = applied[coder]
                at = coding.get("creationDateTime") or holder.get("creationDateTime") or ""
                cells |= {"coder": coder, "rated_at": max(at, cells.get("rated_at", ""))}
                note = tidy(holder.findtext("Description") or "") if holder is not source else ""
                if note not in cells.setdefault("note", ""):
                    cells["note"] = f"{cells['note']}\n{note}".strip()
                self._apply(number, coding, cells)
        return applied

    def _apply(self, number: int, coding: Element, cells: dict[str, str]) -> None:
        reference = coding.find("CodeRef")
        target = guid(reference.get("targetGUID")) if reference is not None else ""
        if target in self.codes.answers:
            key, value = self.codes.answers[target]
            if cells.setdefault(key, value) != value:
                cause = f"{quoted(cells['coder'])} gives {key} two different answers. Remove one of the codings."
                raise InputError([f"{self._name}, picture {number}: {cause}"])
        elif target not in self.codes.rated:
            self._lost["codings whose code is not in the codebook"] += 1
