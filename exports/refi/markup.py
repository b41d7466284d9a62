"""How REFI-QDA's XML spells identifiers, times and text."""

import re
import uuid
from datetime import datetime
from functools import cache
from hashlib import sha1
from xml.etree.ElementTree import Element, tostring

from studies.models import Study

ORIGIN = "Tropescope"
DECLARATION = b'<?xml version="1.0" encoding="utf-8"?>\n'
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_VARIANT_DIGITS = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))


class Guids:
    """The same thing gets the same GUID in each export, so that a program can merge a later one."""

    def __init__(self, study: Study) -> None:
        self._namespace = uuid.uuid5(uuid.NAMESPACE_URL, f"{study.slug} {study.created_at.isoformat()}").bytes
        self.recurring = cache(self.of)  # for codes, variables and users

    def of(self, *what: object) -> str:
        """What `uuid.uuid5` gives, in a third of its time: a large study needs millions."""
        x = sha1(self._namespace + repr(what).encode(), usedforsecurity=False).hexdigest()
        return f"{x[:8]}-{x[8:12]}-5{x[13:16]}-{_VARIANT_DIGITS[x[16]]}{x[17:20]}-{x[20:32]}"


def origin(study: Study) -> str:
    return f"{ORIGIN} (simulated data)" if study.simulated else ORIGIN


def utc(time: datetime) -> str:
    return f"{time.isoformat()[:19]}Z"


def encoded(xml: Element | str) -> bytes:
    text = xml if isinstance(xml, str) else tostring(xml, encoding="unicode")
    return _NOT_IN_XML.sub("\ufffd", text).encode()
