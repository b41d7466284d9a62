"""Recognises Tropescope's own tables among a user's files, so that each gives what its own command gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from coding.codebooks import files as codebooks
from coding.models import Code
from generation.models import IMAGE_FACTS
from studies.errors import InputError
from studies.tables import Table
from studies.text import quoted, some_of
from tropescope.moving.guessing import LONG_NAMES, CodeNames, role_named
from tropescope.moving.incoming import Incoming
from tropescope.moving.mapping import IGNORE, Mapping, Use

MANIFEST_COLUMNS = ["image", "file", *IMAGE_FACTS]


def is_codebook(table: Table) -> bool:
    columns = set(table.columns)
    is_about_images = any(role_named(key) in ("image", "file", "coder", "prompt") for key in columns)
    if "code" not in columns or is_about_images or columns & set(LONG_NAMES["value"].split()):
        return False
    return columns == {"code"} or len(columns & {*codebooks.COLUMNS, "description"}) > 1


def is_decisions_table(table: Table) -> bool:
    return {"image", "code", "value", "decided_by", "superseded"} <= set(table.columns)


def without_values(incoming: Sequence[Incoming], names: CodeNames, mapping: Mapping) -> list[Incoming]:
    """The exported table of images is a manifest. Its further columns are worked out from ratings, and are nobody's."""
    exports = [each for each in incoming if each.table.columns[: len(MANIFEST_COLUMNS)] == MANIFEST_COLUMNS]
    if len(exports) != 1 or mapping.coder or mapping.coder_from:  # several are a file for each coder
        return list(incoming)
    [export] = exports
    if any(role_named(key) == "coder" for key in export.table.columns) or Use("coder") in mapping.columns.values():
        return list(incoming)
    values = {key: Use(IGNORE) for key in export.table.columns if key in names.codes or key == "excluded"}
    return [replace(each, suggested=values) if each is export else each for each in incoming]


@dataclass
class Codebooks:
    """The codes that tables of codes add to the study's."""

    stored: list[Code]
    new: list[Code] = field(default_factory=list)
    undefined: list[str] = field(default_factory=list)  # the keys of those for which no kind is given
    warnings: list[str] = field(default_factory=list)

    def read(self, incoming: Incoming, is_alone: bool) -> Incoming:
        """Gives a table that has codes and no columns, since there is nothing in it to map."""
        table = incoming.table
        try:
            codes = codebooks.table_codes(table)
        except InputError as error:
            if is_alone or {"kind", "values"} <= set(table.columns):
                raise
            # A workbook's own notes on its codes need not keep to Tropescope's rules.
            self.warnings.append(f"{table.name} is not read as a codebook. {error.problems[0]}")
            return incoming
        names = CodeNames([*self.stored, *self.new])
        known = {code.key: names.codes[key] for code in codes if (key := names.find(code.key) or names.find(code.name))}
        self.new += [code for code in codes if code.key not in known]
        if "kind" not in table.headings:
            self.undefined += [code.key for code in codes if code.key not in known]
        elif differing := [code for code in codes if code.key in known and _differ(code, known[code.key])]:
            self.warnings.append(
                f"{table.name} defines {some_of(quoted(code.key) for code in differing)} differently from the study. "
                "An import changes no code that the study has: do that in the codebook."
            )
        empty = replace(table, headings={}, all_rows=list)
        return Incoming(incoming.file, empty, codes={code.key: code for code in codes})


def _differ(given: Code, stored: Code) -> bool:
    wording = (name for name in Code.WORDING if getattr(given, name))
    return any(getattr(given, name) != getattr(stored, name) for name in ("kind", "values", *wording))
