from dataclasses import asdict
from typing import Any

from django.utils.module_loading import import_string

from studies.errors import UserError
from studies.jobs.registry import register
from studies.jobs.work import Work
from studies.uploads import IMPORT_JOB, find_upload


@register(IMPORT_JOB)
def import_upload(work: Work) -> dict[str, Any]:
    """Previews or commits a large upload."""
    member, arguments = work.pi, work.arguments
    upload = find_upload(member, arguments["page"], arguments["upload"])
    if upload is None:
        raise UserError("The uploaded files have expired, or this worker does not share the server's data folder.")
    upload.progress = work.progress
    summary = import_string(arguments["importer"])(member, upload, arguments["dry_run"])
    if not arguments["dry_run"]:
        upload.discard()
    return asdict(summary) | {"counts": list(summary.counts.items())}  # PostgreSQL would reorder an object's keys
