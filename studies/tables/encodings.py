"""Turns the bytes of a table, or of the names in a zip, into text."""

import re

from studies.errors import InputError, UserError
from studies.text import listed, quoted

# The choices on the page. A command takes any name that Python knows.
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows)",
    "mac_roman": "Western European (Mac)",
    "cp850": "Western European (zips made on Windows)",
    "cp437": "English, US (zips made on Windows)",
    "cp1250": "Central European (Windows)",
    "cp852": "Central European (zips made on Windows)",
    "cp1257": "Baltic (Windows)",
    "cp775": "Baltic (zips made on Windows)",
    "cp1251": "Cyrillic (Windows)",
    "cp866": "Cyrillic (zips made on Windows)",
    "cp1253": "Greek (Windows)",
    "cp737": "Greek (zips made on Windows)",
    "cp1254": "Turkish (Windows)",
    "cp857": "Turkish (zips made on Windows)",
    "cp1255": "Hebrew (Windows)",
    "cp862": "Hebrew (zips made on Windows)",
    "cp1256": "Arabic (Windows)",
    "cp720": "Arabic (zips made on Windows)",
    "cp874": "Thai (Windows)",
    "cp1258": "Vietnamese (Windows)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese, simplified (GBK)",
    "cp950": "Chinese, traditional (Big5)",
    "cp949": "Korean (Windows)",
}
HOW_TO_CHOOSE = (
    "choose the text encoding on the Import page, or give it with --encoding: for example cp932 for Japanese, "
    "gb18030 for Chinese, cp949 for Korean or {}"
)
_FOR_TABLES = f"Save it as “CSV UTF-8”, or {HOW_TO_CHOOSE.format('mac_roman for an older Mac’s files')}."
USUAL_IN_TABLES = "cp1252"
UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ACCENTED_ENDING = re.compile(r"[^\x00-\x7f][^\x00-@]{0,30}")


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise UserError(
            f"There is no text encoding {quoted(encoding)}. Some usual ones are utf-8, cp1252 (Western European), "
            "cp932 (Japanese), gb18030 (Chinese) and cp949 (Korean)."
        ) from None


def encoding_of(content: bytes, chosen: str, usual: str) -> str:
    """Unicode where the bytes are Unicode, since one choice serves all of an import's files. Else the user's choice.

    The detector is offered one older code page only: among all, it misreads a third of short Western sheets.
    """
    import chardet

    found = chardet.detect(
        content,
        include_encodings=[*UNICODE, usual],
        no_match_encoding=usual,
        max_bytes=len(content) or 1,
        compat_names=False,
    )["encoding"]
    return found if found in UNICODE else chosen or found or "utf-8"


def decode(content: bytes, name: str, chosen: str = "") -> tuple[str, list[str]]:
    """A file's text, and a warning that shows the words that depend on a code page."""
    encoding = encoding_of(content, chosen, USUAL_IN_TABLES)
    try:
        text = content.decode(encoding)
    except UnicodeError:
        tried = f"not {ENCODINGS.get(chosen, chosen)}" if chosen else "neither Unicode nor Western European"
        cause = f"this is not a CSV or xlsx file, or its text encoding is {tried}."
        raise InputError([f"{name}: {cause} {_FOR_TABLES}"]) from None
    if encoding in UNICODE or not (words := _accented_words(text)):
        return text, []
    examples = listed(map(quoted, words[:5]))
    if chosen:
        return text, [f"{name} is read as {ENCODINGS.get(chosen, chosen)}. Check that this looks right: {examples}."]
    if look_garbled(words):
        cause = f"its text encoding is not known. Read as Western European, it gives {examples}."
        raise InputError([f"{name}: {cause} {_FOR_TABLES}"])
    guess = f"{name} is not UTF-8, so it was read as Windows-1252. Check that this looks right: {examples}."
    return text, [f"{guess} If not, its text encoding is another. {_FOR_TABLES}"]


def look_garbled(words: list[str]) -> bool:
    """A third, since ftfy misses many garbled words and doubts a few true ones."""
    from ftfy.badness import is_bad

    return sum(map(is_bad, words)) >= max(len(words) / 3, 1)


def _accented_words(text: str) -> list[str]:
    """The first different words that would read otherwise in another encoding, to show to the user."""
    words: list[str] = []
    end = 0
    while len(words) < 500 and (letters := _ACCENTED_ENDING.search(text, end)):
        before = text[max(letters.start() - 30, end) : letters.start()]
        words.append(re.split("[^A-Za-z]", before)[-1] + letters[0])
        end = letters.end()
    return list(dict.fromkeys(words))
