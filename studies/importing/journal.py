"""What an import changed in rows that already existed, kept so that it can be undone.

The rows that it added need no entry, since they point to its bulk write. An entry holds ids and labels, and never a
person's name, answer or note.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from studies.bulk import Writer, chunks
from studies.models import BulkWrite, JournalPage, Study

ENTRIES_ON_A_PAGE = 1000


def note(write: Writer, subject: str, entries: Iterable[Any]) -> None:
    """Each entry must be fit for JSON."""
    for page in chunks(entries, ENTRIES_ON_A_PAGE):
        write.insert(JournalPage, [JournalPage(subject=subject, entries=page)])


def read(record: BulkWrite, subject: str) -> Iterator[Any]:
    pages = JournalPage.objects.filter(bulk_write=record, subject=subject).order_by("id")
    for page in list(pages.values_list("id", flat=True)):
        yield from JournalPage.objects.get(pk=page).entries


def forget(study: Study, subject: str, goes: Callable[[Any], bool]) -> None:
    """For an erasure: take these entries out of the journal of every import."""
    for page in JournalPage.objects.filter(bulk_write__study=study, subject=subject):
        kept = [entry for entry in page.entries if not goes(entry)]
        if kept != page.entries:
            JournalPage.objects.filter(pk=page.pk).update(entries=kept)
