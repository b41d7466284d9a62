"""Lists the imports that were made before there was a list, and works out which of them can be undone.

Their added rows point to their bulk write already. A study had one write at a time, so a revision belongs to the write
that was running when it was made. What they changed in stored images and prompts was not recorded.
"""

import hashlib
import json
from itertools import groupby
from typing import Any

from django.db import migrations
from django.db.models import Q

BLANK = "."
WORDING = ("question", "definition", "counts", "does_not_count", "no_person", "harm")
LABELS = {
    "images": {"added": "New images", "completed": "Images completed"},
    "prompts": {"added": "New prompts", "completed": "Prompts completed"},
    "ratings": {"new_answers": "New answers", "replaced_answers": "Answers corrected"},
}


def list_imports(apps: Any, schema_editor: Any) -> None:
    def rows(label: str) -> Any:
        return apps.get_model(label).objects.using(schema_editor.connection.alias)

    trace_codes(rows)
    actions = [f"{kind}.imported" for kind in (*LABELS, "codes")]
    for write in rows("studies.BulkWrite").filter(published=True, action__in=actions).order_by("heartbeat_at", "id"):
        kind = write.action.partition(".")[0]
        events = rows("studies.AuditEvent").filter(study=write.study_id, action=write.action)
        event = events.filter(at__gte=write.heartbeat_at).order_by("id").first()
        details = event.details if event else {}
        counts = [[label, details[key]] for key, label in LABELS.get(kind, {}).items() if details.get(key)]
        if kind == "ratings":
            traced = trace_ratings(rows, write) == details.get("new_answers", -1) + details.get("replaced_answers", 0)
        elif kind == "codes":
            traced, counts = True, [["New codes", len(details["codes"])]]
        else:
            traced = details.get("completed") == 0
        by = event.actor_id if event else None
        rows("studies.Import").create(
            study_id=write.study_id,
            write=write,
            kind=kind,
            counts=counts,
            by_id=by,
            at=write.heartbeat_at,
            traced=traced,
        )


def trace_codes(rows: Any) -> None:
    """Codes came with no bulk write, but the log names them. A restored study's log is of imports made elsewhere."""
    for event in rows("studies.AuditEvent").filter(action="codes.imported"):
        if rows("studies.AuditEvent").filter(study=event.study_id, action="study.restored", id__gt=event.id).exists():
            continue
        write = rows("studies.BulkWrite").create(study_id=event.study_id, action=event.action, published=True)
        rows("studies.BulkWrite").filter(pk=write.pk).update(started_at=event.at, heartbeat_at=event.at)
        edits = rows("studies.AuditEvent").filter(study=event.study_id, action="code.edited", id__gt=event.id)
        edited = {details.get("code") for details in edits.values_list("details", flat=True)}
        codes = rows("coding.Code").filter(version__study=event.study_id, version__number=event.details["version"])
        entries = [
            [key, "edited" if key in edited else hashlib.sha256(json.dumps(wording).encode()).hexdigest()[:16]]
            for key, *wording in codes.filter(key__in=event.details["codes"]).values_list("key", *WORDING)
        ]
        rows("studies.JournalPage").create(bulk_write=write, subject="codes", entries=entries)


def trace_ratings(rows: Any, write: Any) -> int:
    """Marks the write's revisions, and returns how many answers they add or change."""
    codes = rows("coding.Code").filter(version__study=write.study_id).order_by("position")
    meanings: dict[int, list[tuple[str, int]]] = {}
    for version, key, meaning in codes.values_list("version", "key", "meaning"):
        meanings.setdefault(version, []).append((key, meaning))
    ratings = rows("coding.Rating").filter(version__in=list(meanings))
    # A first revision may carry the time that its sheet gave.
    during = Q(created_at__gte=write.started_at, created_at__lte=write.heartbeat_at)
    own = Q(assignment__bulk_write=write) & (Q(revision=1) | Q(created_at__lte=write.heartbeat_at))
    ratings.filter(during | own, imported=True, bulk_write=None).update(bulk_write=write)

    touched = ratings.filter(assignment__in=ratings.filter(bulk_write=write).values("assignment"))
    revised = touched.order_by("assignment_id", "revision").values_list(
        "assignment", "bulk_write", "version", "answers"
    )
    count = 0
    for _, revisions in groupby(revised.iterator(), key=lambda row: row[0]):
        before: dict[tuple[str, int], str] = {}
        after: dict[tuple[str, int], str] = {}
        for _, made_by, version, packed in revisions:
            answers = dict(zip(meanings[version], packed, strict=True))
            if made_by == write.pk:
                after = answers
            elif not after:
                before = answers
        count += sum(letter not in (BLANK, before.get(meaning)) for meaning, letter in after.items())
    return count


class Migration(migrations.Migration):
    dependencies = [("coding", "0002_trace_imports"), ("studies", "0002_imports")]

    operations = [migrations.RunPython(list_imports, migrations.RunPython.noop)]
