"""Turns the bytes of a table, or of the names in a zip, into text."""

import codecs

from studies.errors import UserError
from studies.text import quoted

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


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding) if encoding else None
        codecs.lookup(encoding or "utf-8")
    except (LookupError, ValueError):
        raise UserError(
            f"There is no text encoding {quoted(encoding)}. Some usual ones are utf-8, cp1252 (Western European), "
            "cp932 (Japanese), gb18030 (Chinese) and cp949 (Korean)."
        ) from None
