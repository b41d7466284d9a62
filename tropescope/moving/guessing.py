"""A first guess at what each column is. It is always shown to the user, and anything that they say overrides it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from coding.importing.consensus import is_consensus
from coding.models import Code
from generation.importing.sources import IMAGE_SUFFIXES
from studies.errors import UserError
from studies.tables import Table, column_key
from tropescope.moving.mapping import ANSWER, EXPORTED_ROLES, IGNORE, NEW, Mapping, Use
from tropescope.moving.new_codes import coders_in, first_rows, looks_like_answers

_IMAGE_NAMES = " ".join(
    noun + ending
    for noun in ("image", "img", "picture", "pic", "photo", "stimulus")
    for ending in ("", "_id", "id", "_name", "_no", "_nr", "_num", "_number")
)

# Best first.
OTHER_NAMES = {
    "image": _IMAGE_NAMES,
    "file": "file file_path file_name filename filepath path image_file image_path",
    "round": "round wave",
    "model": "model model_name generator",
    "prompt": "prompt prompt_text",
    "condition": "condition prompt_variant variant prompt_type",
    "pair": "pair pair_id prompt_id",
    "seed": "seed",
    "generated_at": "generated_at generation_datetime generation_date",
    "coder": "coder coder_id rater rater_id annotator annotator_id judge",
    "note": "note notes comment comments",
    "rated_at": "rated_at last_saved_at timestamp",
    "batch": "batch",
} | {role: role for role in EXPORTED_ROLES}
LONG_NAMES = {"code": "code question variable", "value": "value answer rating response"}
# Beside a code's name, these mark a column that was worked out or talks about it, and not a coder.
_NOT_A_CODER = re.compile(
    r"(^|_)(mean|avg|average|median|sum|total|sd|diff|difference|final|consensus|agreed?|agreement|majority|"
    r"adjudicated|resolved|notes?|comments?|reason|confidence|score|count)(_|$)"
)
_NOT_AN_ANSWER = re.compile(_NOT_A_CODER.pattern.replace("score|count", "date|time|width|height"))

_SUMS = re.compile("sum|total|overall")


class CodeNames:
    """Finds a code by its key, its name or its question."""

    def __init__(self, codes: Iterable[Code]) -> None:
        codes = list(codes)
        self.keys = {_plain(code.name): code.key for code in codes} | {code.key: code.key for code in codes}
        self.codes = {code.key: code for code in codes}
        self._questions = {_plain(code.question): code.key for code in codes if _plain(code.question)}

    def find(self, text: str) -> str | None:
        return self.keys.get(column_key(text)) or self.keys.get(_plain(text)) or self._questions.get(_plain(text))


def guess_columns(table: Table, names: CodeNames, mapping: Mapping) -> dict[str, Use]:
    uses = {key: mapping.columns[key] for key in table.columns if key in mapping.columns}
    if not {"code", "value", "meaning"} <= set(table.columns):  # which is Tropescope's own long export
        uses = {key: Use(ANSWER, code) for key in table.columns if (code := names.find(key))} | uses
    _by_other_names(table, uses, OTHER_NAMES)
    if not any(use.role == ANSWER for use in uses.values()):
        long = _by_other_names(table, dict(uses), LONG_NAMES)
        uses = long if set(LONG_NAMES) <= {use.role for use in long.values()} else uses
    if not any(use.role in ("image", "file") for use in uses.values()):
        uses |= _by_file_names(table, uses)
    rest = {key: heading for key, heading in table.headings.items() if key not in uses}
    if mapping.pattern:
        uses |= _by_pattern(rest, names, mapping)
    elif not any(use.role == "coder" for use in uses.values()):
        uses |= _by_coder_and_code(rest, names)
        one_coders = any(use.holds_answers and not use.coder for use in uses.values())
        if not (one_coders or mapping.coder or mapping.coder_from):
            uses |= _by_coder_and_new_code(table, uses)
    uses |= _by_consensus(table, uses, names)
    uses = _notes(rest, [use.coder for use in uses.values() if use.coder]) | uses
    is_long = any(use.role == "value" for use in uses.values())
    unknown = Use(NEW if mapping.add_codes and not (mapping.pattern or is_long) else IGNORE)
    return {key: uses.get(key, unknown) for key in table.columns}


def pattern_fault(pattern: str) -> str:
    """Empty if headings can be read by it."""
    code, image, coder = (pattern.count(f"{{{part}}}") for part in ("code", "image", "coder"))
    if image and max(code, image, coder) > 1:
        return "A pattern can have {code}, {image} and {coder} only once each, such as {code} [{image}]."
    if pattern and not image and (coder, code) != (1, 1):
        return (
            "A pattern needs {coder} and {code} once each, such as {coder}_{code}, "
            "or else {image}, such as {code} [{image}]."
        )
    return ""


def unread_answers(table: Table, uses: dict[str, Use]) -> list[str]:
    """The headings of columns that are not read, but look as if they held answers."""
    rows = first_rows(table)
    return [
        heading
        for key, heading in table.headings.items()
        if uses[key].role == IGNORE and not _NOT_AN_ANSWER.search(_plain(heading)) and looks_like_answers(rows, key)
    ]


def without(heading: str, coder: str) -> str:
    """The heading less its coder's name."""
    name = re.escape(coder)
    rest = re.sub(rf"^{name}[\W_]+|[\W_]+{name}\W*$", "", heading, count=1, flags=re.I) if coder else heading
    return rest.replace("_", " ").strip() or heading


def role_named(heading: str) -> str:
    """The role for which this is a usual heading, or nothing."""
    return next((role for role, names in OTHER_NAMES.items() if _plain(heading) in names.split()), "")


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "_", column_key(text)).strip("_")


def _may_be_a_coder(name: str) -> bool:
    return not _NOT_A_CODER.search(_plain(name))


def _by_other_names(table: Table, uses: dict[str, Use], other_names: dict[str, str]) -> dict[str, Use]:
    keys = {_plain(key): key for key in table.headings} | {key: key for key in table.headings}
    for role, names in other_names.items():
        key = next((keys[name] for name in names.split() if name in keys and keys[name] not in uses), None)
        if key and Use(role) not in uses.values():
            uses[key] = Use(role)
    return uses


def _by_file_names(table: Table, uses: dict[str, Use]) -> dict[str, Use]:
    """The one column that holds nothing but names such as 12.png, whatever its heading."""
    rows = first_rows(table)
    cells = {key: {row[key].lower() for row in rows} - {""} for key in table.columns if key not in uses}
    fitting = [key for key, names in cells.items() if names and all(name.endswith(IMAGE_SUFFIXES) for name in names)]
    return {fitting[0]: Use("image")} if len(fitting) == 1 else {}


def _by_pattern(headings: dict[str, str], names: CodeNames, mapping: Mapping) -> dict[str, Use]:
    if fault := pattern_fault(mapping.pattern):
        raise UserError(fault)
    pattern = (
        re.escape(mapping.pattern).replace(r"\{coder\}", r"(?P<coder>[^\W_]+)").replace(r"\{code\}", "(?P<code>.+)")
    )
    uses = {}
    for key, heading in headings.items():
        match = re.fullmatch(pattern, heading, re.I)
        if match and _may_be_a_coder(match["coder"]):
            if code := names.find(match["code"]):
                uses[key] = Use(ANSWER, code, match["coder"])
            elif mapping.add_codes:
                uses[key] = Use(NEW, match["code"], match["coder"])
    return uses


def _by_coder_and_code(headings: dict[str, str], names: CodeNames) -> dict[str, Use]:
    """Headings such as R1_Puzzle or "Puzzle (Kim)". It takes two coders for that to be more than chance."""
    uses = {}
    for key, heading in headings.items():
        for name in sorted(names.keys, key=len, reverse=True):
            code = r"[\W_]+".join(map(re.escape, name.split("_")))
            match = re.fullmatch(rf"(.+?)[\W_]+{code}\W*|{code}[\W_]+(.+?)\W*", heading, re.I)
            if match:
                coder = match[1] or match[2]
                if _may_be_a_coder(coder):
                    uses[key] = Use(ANSWER, names.keys[name], coder)
                break
    return uses if len({_plain(use.coder) for use in uses.values()}) > 1 else {}


def _by_coder_and_new_code(table: Table, uses: dict[str, Use]) -> dict[str, Use]:
    headings = {
        key: heading
        for key, heading in table.headings.items()
        if key not in uses and not _NOT_AN_ANSWER.search(_plain(heading))
    }
    coders = coders_in(headings, [use.coder for use in uses.values() if use.coder])
    rows = first_rows(table) if coders else []
    return {
        key: Use(NEW, coder=coder)
        for key, coder in coders.items()
        if looks_like_answers(rows, key) and _may_be_a_coder(coder)
    }


def _by_consensus(table: Table, uses: dict[str, Use], names: CodeNames) -> dict[str, Use]:
    """Filled columns such as Final_puzzle or "Puzzle (mean)" beside the coders', or "Consensus" beside one code's."""
    codes = {
        _plain(use.code or without(table.headings[key], use.coder)): use
        for key, use in uses.items()
        if use.role in (ANSWER, NEW)
    }
    rows, found = first_rows(table), {}
    for key, heading in table.headings.items():
        if key in uses or not any(row[key] for row in rows) or "agreement" in key:
            continue
        for coder, rest in _ends(heading):
            use = codes.get(names.find(rest) or _plain(rest)) if rest else None
            use = next(iter(codes.values())) if not rest and len(codes) == 1 else use
            if use and is_consensus(coder) and (rest or not _SUMS.search(key)):
                found[key] = Use(use.role, use.code, coder)
                break
    return found


def _ends(heading: str) -> Iterator[tuple[str, str]]:
    """The first or last word or two, with the rest of the heading; and last the whole heading."""
    words = re.findall(r"[^\W_]+", heading)
    for count in range(1, min(3, len(words))):
        yield " ".join(words[:count]), " ".join(words[count:])
        yield " ".join(words[-count:]), " ".join(words[:-count])
    yield " ".join(words), ""


def _notes(headings: dict[str, str], coders: Sequence[str]) -> dict[str, Use]:
    return {
        key: Use("note", coder=coder)
        for key, heading in headings.items()
        for coder in dict.fromkeys(coders)
        if _plain(without(heading, coder)) in OTHER_NAMES["note"].split()
    }
