"""The list of imports, as programs read it."""

from typing import Any

from studies.models import Import


def describe_import(record: Import) -> dict[str, Any]:
    return {
        "id": record.pk,
        "kind": record.kind,
        "source": record.source,
        "at": record.at.isoformat(),
        "undone": record.undone_at is not None,
    }
