"""Tells what kind of file a user brought, and reads it as tables."""

import re
from collections.abc import Collection
from pathlib import Path

from coding.models import Code
from studies.errors import InputError
from studies.tables import limits, read_sheets, zips
from tropescope.moving import label_studio, refi
from tropescope.moving.incoming import Incoming

_JSON_LIST = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]")


def read_source(
    name: str, path: Path, codes: list[Code], *, encoding: str = "", skip_sheets: Collection[str] = ()
) -> list[Incoming]:
    """`codes` are the study's."""
    suffix = Path(name).suffix.lower()
    if suffix == ".qdpx":
        return [refi.read_project(name, path)]
    if suffix == ".qdc":
        return [refi.read_codebook(name, zips.read_xml(limits.load(path, name), name))]
    if suffix == ".zip":
        cause = (
            "a zip of images goes beside the table, and a study archive is not imported but restored as a new study."
        )
        raise InputError([f"{name}: {cause}"])
    content = limits.load(path, name)
    if suffix == ".json" or _JSON_LIST.match(content):
        return [label_studio.read_json(name, content, codes)]
    return [
        label_studio.read_csv(table, codes) if label_studio.wrote(table) else Incoming(name, table)
        for table in read_sheets(content, name=name, encoding=encoding, skip_sheets=skip_sheets)
    ]
