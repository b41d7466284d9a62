"""The codes that an import brings with it.

They are staged in a hidden copy of the codebook, so that the import's ratings can be packed for it beforehand.
"""

import hashlib
import json
from collections.abc import Sequence
from copy import copy
from typing import Any

from django.utils import timezone

from coding.codebooks.editing import copy_codes, draft_of, is_in_use
from coding.codebooks.rules import faults
from coding.models import Assignment, Code, CodebookVersion
from coding.versions import current_version
from studies import audit
from studies.bulk import Writer
from studies.errors import Problems, UserError
from studies.importing import journal
from studies.importing.pipeline import Part, run_import
from studies.models import Member, Study
from studies.summary import Summary
from studies.text import quoted

# The journal's subjects: a code's key with the digest of its wording; and when the replaced version was published.
ADDED_CODES, REPLACED_VERSION = "codes", "codebook version"


def check_codes(study: Study, codes: Sequence[Code]) -> None:
    if codes and draft_of(study):
        raise UserError("This import adds codes, but the codebook has a draft. Publish or discard the draft first.")
    problems, stored = Problems(), current_version(study).all_codes
    for index, code in enumerate(codes):
        for fault in faults(code, [*stored, *codes[:index]]):
            problems.add(f"The new code {quoted(code.name)}", fault)
    problems.raise_if_any()


def add_codes(study: Study, actor: audit.Actor, codes: Sequence[Code]) -> None:
    """Once anyone has been given an image, this publishes the codebook's next version."""
    run_import(study, actor, "a program", lambda _: [CodesPart(study, actor, codes)])


def wording_digest(code: Code) -> str:
    """Shows whether anyone has written to the code since it was imported."""
    return hashlib.sha256(json.dumps([getattr(code, name) for name in Code.WORDING]).encode()).hexdigest()[:16]


class CodesPart(Part):
    kind = "codes"

    def __init__(self, study: Study, actor: audit.Actor, codes: Sequence[Code]) -> None:
        check_codes(study, codes)
        self._study, self.codes = study, list(codes)
        self._previous = current_version(study)
        # Until someone has been given an image, the codebook changes without a new version.
        self.takes_its_place = not is_in_use(study)
        self.version = CodebookVersion(study=study, number=0, published_at=timezone.now())
        if self.takes_its_place:
            self.version.note, self.version.published_by_id = self._previous.note, self._previous.published_by_id
        else:
            self.version.note = "Codes added by an import."
            self.version.published_by = actor if isinstance(actor, Member) else None
        self.summary = Summary({"New codes": len(codes)}, changes=bool(codes))

    def stage(self, write: Writer) -> None:
        write.insert(CodebookVersion, [self.version])
        with write.staging():
            copy_codes(self._previous, self.version)
            added = [copy(code) for code in self.codes]
            for position, code in enumerate(added, len(self._previous.all_codes)):
                code.version, code.position = self.version, position
            Code.objects.bulk_create(added)
        journal.note(write, ADDED_CODES, ([code.key, wording_digest(code)] for code in self.codes))
        if self.takes_its_place:
            times = {"old": str(self._previous.published_at), "new": str(self.version.published_at)}
            journal.note(write, REPLACED_VERSION, [times])

    def publish(self, write: Writer) -> None:
        Study.objects.select_for_update().get(pk=self._study.pk)
        now = current_version(self._study)
        others = Assignment.objects.filter(batch__study=self._study).exclude(bulk_write=write.record)
        same = (now.pk, now.published_at) == (self._previous.pk, self._previous.published_at)
        if not same or draft_of(self._study) or (self.takes_its_place and others.exists()):
            raise UserError("Someone changed the codebook during the import. Nothing was saved; try again.")
        if self.takes_its_place:
            now.delete()
        self.version.number = self._previous.number + (not self.takes_its_place)
        self.version.save(update_fields=["number"])

    def details(self) -> dict[str, Any]:
        return {"codes": [code.key for code in self.codes], "version": self.version.number}
