"""What the columns of Qualtrics, LimeSurvey, Google Forms and Mechanical Turk exports are."""

import re
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from generation.models import IMAGE_FACTS
from studies.suffixes import IMAGE_SUFFIXES
from studies.tables import Row, Table, column_key
from tropescope.moving.guessing import CodeNames, role_named
from tropescope.moving.mapping import ANSWER, IGNORE, NEW, Use
from tropescope.moving.new_codes import first_rows, looks_like_answers

QUALTRICS, LIMESURVEY, MTURK = "Qualtrics", "LimeSurvey", "Mechanical Turk"
# What each tool records by itself. Headings are compared without their spaces.
_BOOKKEEPING = {
    QUALTRICS: re.compile(
        r"(start|end|recorded)date|status|ipaddress|progress|duration.*|finished|responseid|recipient.*|"
        r"external(data)?reference|location(lat|long)itude|distributionchannel|userlanguage|q(recaptcha|relevant).*|"
        r".*(firstclick|lastclick|pagesubmit|clickcount)"
    ),
    LIMESURVEY: re.compile(
        r"(response)?id|submitdate|datesubmitted|lastpage|startlanguage|seed|token|accesscode|startdate|datestarted|"
        r"datestamp|datelastaction|ipaddr(ess)?|refurl|referrerurl|(interview|total|group|question)time.*"
    ),
    MTURK: re.compile(r"(?!input|answer).*"),
}
# Best first. A response's own id comes last, since it makes two coders of one who answers twice.
_RESPONDENTS = (
    r"(coder|rater|annotator|judge)(id|name)?|workerid|prolific(p?id)?",
    r"(whatis|enter|pleaseenter)?(your)?(full|first)?(name|initials)|(participant|respondent)(id|code)?",
    r"(your|recipient)?email(address)?|username|external(data)?reference|token|accesscode",
    r"responseid|id",
)
_TIMES = (r"timestamp|submittime|recordeddate|submitdate|datesubmitted|completiontime", r"enddate")
_QUESTION_NUMBER = re.compile(r"(\d+_)?q(id)?\d+([._]\w+)*", re.I)
_TURK_FIELD = re.compile(r"(?:input|answer)\.(.+?)(?:\.label|\.on)?", re.I)
_LIME_CODE = re.compile(r"(\w+)(?:\[\w+\])?\. (.+)")
# By tool: the column, the words in it that mark a row as no real response, and what to call such a row.
_NOT_RESPONSES = {
    MTURK: ("assignmentstatus", {"rejected"}, "rejected"),
    QUALTRICS: (
        "status",
        {"survey preview", "survey test", "spam", "1", "2", "8"},
        "marked as a preview, test or spam",
    ),
}


class Survey:
    """`tool` is empty for a table that none of the tools wrote. Google Forms leaves no sign but its "Timestamp"."""

    def __init__(self, table: Table) -> None:
        self._table, self._rows = table, first_rows(table)
        keys = set(map(_squeezed, table.columns))
        keys |= {match[1].lower() for match in map(_LIME_CODE.fullmatch, table.headings.values()) if match}
        if "workerid" in keys and any(key.startswith(("input.", "answer.")) for key in table.columns):
            self.tool = MTURK
        elif keys & {"submitdate", "datesubmitted"} and "lastpage" in keys:
            self.tool = LIMESURVEY
        else:
            self.tool = QUALTRICS if "responseid" in table.columns or ("responseid" in keys and table.labels) else ""
        self.titles = {key: self._title(key, heading) for key, heading in table.headings.items()}
        self._status, self._not_responses, self.why_left_out = _NOT_RESPONSES.get(self.tool, ("", set(), ""))

    def is_bookkeeping(self, key: str) -> bool:
        if self.tool == LIMESURVEY and (match := _LIME_CODE.fullmatch(self._table.headings[key])):
            key = match[1]
        return bool(self.tool and _BOOKKEEPING[self.tool].fullmatch(_squeezed(key)))

    def is_no_response(self, row: Row) -> bool:
        return row[self._status].lower() in self._not_responses

    def suggest(self, names: CodeNames) -> dict[str, Use]:
        """For an export with a row for each image. Columns that it says nothing of are guessed as in any sheet."""
        uses: dict[str, Use] = {}
        for key in self._table.columns if self.tool else ():
            use = self._use(key, names)
            if use and (use.role in (IGNORE, ANSWER, NEW) or use not in uses.values()):
                uses[key] = use
        return uses

    def respondent(self, taken: Collection[str]) -> str:
        """The column that says who answered."""
        fitting = self._columns_like(_RESPONDENTS, taken)
        rows = [row for row in self._rows if not self.is_no_response(row)]
        filled = [key for key in fitting if any(row[key] for row in rows)]
        return filled[0] if filled else ""

    def time(self, taken: Collection[str]) -> str:
        return next(iter(self._columns_like(_TIMES, taken)), "")

    def _columns_like(self, patterns: tuple[str, ...], taken: Collection[str]) -> list[str]:
        titles = {key: _squeezed(title) for key, title in self.titles.items() if key not in taken}
        return [key for pattern in patterns for key, title in titles.items() if re.fullmatch(pattern, title)]

    def _title(self, key: str, heading: str) -> str:
        """What the column is about, less the tool's own prefixes and numbers."""
        if self.tool == MTURK and (match := _TURK_FIELD.fullmatch(heading)):
            return match[1]
        if self.tool == LIMESURVEY and (match := _LIME_CODE.fullmatch(heading)):
            return match[2]
        return self._table.labels.get(key) or heading if _QUESTION_NUMBER.fullmatch(key) else heading

    def _use(self, key: str, names: CodeNames) -> Use | None:
        title, is_input = self.titles[key], key.startswith("input.")
        if self.is_bookkeeping(key):
            return Use(IGNORE)
        role = role_named(re.sub(r"(?i)[\W_]?(url|link)$", "", title) or "image")
        if role in ("image", "file"):
            return Use("image")
        if is_input:
            return Use(role) if role in IMAGE_FACTS else None if self._holds_pictures(key) else Use(IGNORE)
        if code := names.find(title) or names.find(key) or names.find(self._table.labels.get(key, "")):
            return Use(ANSWER, code)
        if role == "note":
            return Use(role)
        # Answer.puzzle.yes and Answer.puzzle.no are two halves of one question, which the user has to put together.
        is_question = _QUESTION_NUMBER.fullmatch(key) or (key.startswith("answer.") and "." not in title)
        is_respondent = any(re.fullmatch(pattern, _squeezed(title)) for pattern in _RESPONDENTS)
        is_asked = is_question and not role and not is_respondent
        return Use(NEW) if is_asked and looks_like_answers(self._rows, key) and not self._holds_pictures(key) else None

    def _holds_pictures(self, key: str) -> bool:
        return any(path_in(row[key]).lower().endswith(IMAGE_SUFFIXES) for row in self._rows)


def path_in(address: str) -> str:
    """A picture's path on the server that showed it to the raters. Any other text stays as it is."""
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.path.lower().endswith(IMAGE_SUFFIXES):
            return unquote(parts.path).lstrip("/")
    return address


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", column_key(text))
