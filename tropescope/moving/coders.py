"""Works out whose answers a sheet holds: a coder's, the team's decisions, or those of someone who is left out."""

from collections.abc import Iterator, Sequence
from functools import cache

from coding.importing.consensus import CODER, LEAVE_OUT, is_consensus, left_out_warnings
from studies.tables.cells import word_key
from studies.text import quoted, some_of
from tropescope.moving.mapping import Mapping
from tropescope.moving.model_names import are_models
from tropescope.moving.names import Names
from tropescope.moving.sheets import Sheet


class Coders:
    def __init__(self, names: Names, mapping: Mapping) -> None:
        self._names, self._mapping = names, mapping
        self._skipped = set(map(word_key, mapping.skip_coders))
        # The form sends its own guesses back with the user's, so only on the command line is a column's coder a say.
        said = [use.coder for use in mapping.columns.values() if mapping.from_flags]
        self._said = set(map(word_key, [mapping.coder, *said]))
        self.coder_from = ""
        self.consensus: dict[str, str] = {}  # each name such as "Final", and what was chosen for it, if anything
        self.left_out: dict[str, None] = {}  # the coders whom the user left out
        self.standing = cache(self._standing)

    def name(self, written: str) -> str:
        return self._names.read("coder", written)

    def name_sheets(self, sheets: Sequence[Sheet]) -> None:
        """Several sheets or files with no coder in them are one coder's each, unless they are named otherwise."""
        unnamed = [sheet for sheet in sheets if sheet.needs_a_coder]
        mapping = self._mapping
        # The rows of a survey are different people's, whichever file they are in.
        of_one_coder = [sheet for sheet in unnamed if not (sheet.is_decisions_table or sheet.image_headings)]
        self.coder_from = mapping.coder_from or ("" if mapping.coder else self._usual(of_one_coder))
        for sheet in unnamed:
            if team := self._team_name(sheet, sheets):
                sheet.coder = team
            elif self.coder_from == "row":
                sheet.rows_are_coders = True
            else:
                sheet.coder = sheet.name_for(self.coder_from) if self.coder_from else mapping.coder

    def leave_out_columns(self, sheet: Sheet) -> None:
        """Before the rows are read, so that nothing in these columns is a fault or shapes a new code."""
        coders = {key: use.coder or sheet.coder for key, use in sheet.answer_columns.items()}
        sheet.leave_out([key for key, coder in coders.items() if coder and self.standing(coder) == LEAVE_OUT])

    def warnings(self) -> Iterator[str]:
        unasked = [name for name, choice in self.consensus.items() if not choice]
        yield from left_out_warnings(unasked, self._mapping.from_flags)
        if left_out := [*self.left_out, *(name for name, choice in self.consensus.items() if choice == LEAVE_OUT)]:
            yield f"As you chose, the answers of {some_of(map(quoted, left_out))} are left out."

    def _standing(self, written: str) -> str:
        """CODER, DECISIONS or LEAVE_OUT."""
        name = self.name(written)
        if {word_key(written), word_key(name)} & self._skipped:
            self.left_out[name] = None
            return LEAVE_OUT
        choice = self._mapping.consensus.get(word_key(name), "")
        if not self._may_be_the_team(name):
            return choice or CODER
        choice = choice or self._mapping.consensus.get("") or (CODER if word_key(written) in self._said else "")
        self.consensus[name] = choice
        return choice or LEAVE_OUT

    def _may_be_the_team(self, name: str) -> bool:
        return is_consensus(name) and not self._names.is_stored("coder", name)

    def _team_name(self, sheet: Sheet, sheets: Sequence[Sheet]) -> str:
        """The name of a sheet or file such as "Consensus", whoever is said to have filled in the others."""
        if sheet.is_decisions_table:
            return "Decisions"
        if self._mapping.coder and (len(sheets) == 1 or not self._mapping.consensus):
            return ""
        # In Kim.xlsx and Lee.xlsx, a sheet called "Final" is each one's own last version.
        in_each_file = len(sheets) == 1 or sum(other.label == sheet.label for other in sheets) > 1
        if self.coder_from == "file" and in_each_file:
            return ""
        return sheet.label if self._may_be_the_team(sheet.label) else ""

    def _usual(self, sheets: Sequence[Sheet]) -> str:
        if len(sheets) < 2:
            return ""
        files = {sheet.incoming.file for sheet in sheets}
        if len(files) == len(sheets):
            return "" if self._name_other_things(sheets, "file") else "file"
        if not self._name_other_things(sheets, "sheet"):
            return "sheet"
        return "file" if len(files) > 1 and not self._name_other_things(sheets, "file") else ""

    def _name_other_things(self, sheets: Sequence[Sheet], coder_from: str) -> bool:
        """Whether the sheets' or files' names are those of models, rounds or conditions."""
        names = {sheet.name_for(coder_from) for sheet in sheets}
        if any(sheet.label_is and sheet.label in names for sheet in sheets):
            return True
        names = {name for name in names if not self._names.is_stored("coder", name)}
        names = {name for name in names if not self._mapping.renamed("coder", name)}
        in_design = any(self._names.is_stored(kind, name) for kind in ("round", "condition") for name in names)
        return in_design or are_models(names, self._names.stored["model"])
