"""The names in a zip. Windows and macOS write them without saying in which encoding."""

import struct
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass

from studies.errors import InputError
from studies.suffixes import IMAGE_SUFFIXES
from studies.tables.encodings import ENCODINGS, HOW_TO_CHOOSE, UNICODE, encoding_of, look_garbled
from studies.text import listed, quoted

NAMES_ARE_UTF8 = 0x800
_UNICODE_PATH = 0x7075
# What the format prescribes for an unmarked name. It has a character for every byte, so `zipfile` loses nothing by it.
_DEFAULT = "cp437"
_HOW = HOW_TO_CHOOSE.format("cp850 or cp852 for Western or Central European languages")


@dataclass(frozen=True)
class ZipNames:
    members: list[tuple[str, zipfile.ZipInfo]]
    warnings: list[str]


def read_names(archive: zipfile.ZipFile, name: str, chosen: str = "") -> ZipNames:
    stated = {member: _stated_name(member) for member in archive.infolist()}
    unmarked = {member: member.orig_filename.encode(_DEFAULT) for member, text in stated.items() if text is None}
    encoding = encoding_of(b"\n" + b"\n".join(unmarked.values()), chosen, _DEFAULT) if unmarked else "utf-8"
    try:
        decoded = {member: written.decode(encoding) for member, written in unmarked.items()}
    except UnicodeError:
        cause = f"the text encoding of its names is not {ENCODINGS.get(encoding, encoding)}."
        raise InputError([f"{name}: {cause} Please {_HOW}."]) from None
    members = [(text or decoded.get(member, ""), member) for member, text in stated.items()]
    if encoding in UNICODE:
        return ZipNames(members, [])
    names = list(decoded.values())
    if chosen:
        warning = f"The names in {name} are read as {ENCODINGS.get(chosen, chosen)}. Check that this looks right"
        return ZipNames(members, [f"{warning}: {_examples(names)}."])
    # A picture's own name becomes its image's. A garbled folder above it does no harm.
    pictures = [path.rpartition("/")[2] for path in names if path.lower().endswith(IMAGE_SUFFIXES)]
    pictures = [picture for picture in pictures if not picture.isascii()]
    if look_garbled(pictures):
        cause = f"the zip does not say which text encoding its names have, and they read as {_examples(pictures)}."
        raise InputError([f"{name}: {cause} Unpack it and import the folder, or {_HOW}."])
    warning = f"{name} does not say which text encoding its names have. Check that this looks right"
    return ZipNames(members, [f"{warning}: {_examples(names)}. If not, {_HOW}."])


def _stated_name(member: zipfile.ZipInfo) -> str | None:
    """The name, if it does not depend on a code page."""
    if member.flag_bits & NAMES_ARE_UTF8 or member.orig_filename.isascii():
        return _unicode_path(member) or member.filename
    return _unicode_path(member)


def _unicode_path(member: zipfile.ZipInfo) -> str | None:
    """Info-ZIP's extra field, which Python reads by itself from 3.12 on. It holds if the name is still the same."""
    extra = member.extra
    written = member.orig_filename.encode("utf-8" if member.flag_bits & NAMES_ARE_UTF8 else _DEFAULT)
    while len(extra) >= 4:
        kind, length = struct.unpack("<HH", extra[:4])
        field, extra = extra[4 : 4 + length], extra[4 + length :]
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BL", 1, zlib.crc32(written)):
            with suppress(UnicodeError):
                return field[5:].decode() or None
    return None


def _examples(names: list[str]) -> str:
    return listed(map(quoted, names[:3]))
