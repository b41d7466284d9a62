from datetime import datetime
from functools import lru_cache

from django.db.models import QuerySet

from coding.models import CodebookVersion
from studies.models import Study
from studies.prepared import prepared


def current_version(study: Study) -> CodebookVersion:
    return study.codebook_versions.exclude(published_at=None).latest("number")


def version_to_ask(study: Study) -> CodebookVersion:
    """The current version, with its codes already loaded. Requests share it, so it must not be changed."""
    [newest] = _newest_published(study.pk)
    return _loaded(newest.pk, newest.published_at)


@prepared
def _newest_published(study_id: int) -> QuerySet[CodebookVersion]:
    # A staged version has the number 0, so it is never the newest.
    versions = CodebookVersion.including_staged.filter(study=study_id, published_at__isnull=False)
    return versions.order_by("-number")[:1]


@lru_cache(maxsize=64)
def _loaded(version_id: int, published_at: datetime | None) -> CodebookVersion:
    # Whatever changes a published version renews its time, which also tells it from one that had its id before
    # a restore.
    return CodebookVersion.objects.prefetch_related("codes__examples").get(pk=version_id)


def published_versions(study: Study) -> dict[int, CodebookVersion]:
    """By id, oldest first, with their codes loaded."""
    versions = study.codebook_versions.exclude(published_at=None).prefetch_related("codes")
    return {version.pk: version for version in versions}
