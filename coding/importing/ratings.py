from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.db import connection
from django.utils import timezone

from coding.assigning import queues
from coding.importing.layout import BLANK, Layout
from coding.importing.merging import Merge, Target
from coding.importing.parsing import IMAGE_COLUMNS, Entry, RatingsFile
from coding.models import Assignment, Batch, Code, Rating
from studies import audit
from studies.bulk import Writer, bulk_write
from studies.errors import UserError
from studies.models import Member, Study
from studies.summary import Summary
from studies.tables import Table
from studies.text import counted, listed, quoted

REQUIRED_COLUMNS = ("image", "coder")
_RATING_FIELDS = [field for field in Rating._meta.concrete_fields if not field.primary_key]


def import_ratings(
    study: Study,
    actor: audit.Actor,
    table: Table,
    *,
    batch_name: str | None = None,
    replace: bool = False,
    dry_run: bool = False,
) -> Summary:
    """Add a table's answers, whole or not at all. With `replace`, one that differs from the stored one corrects it."""
    with bulk_write(study, "ratings.imported") as write:
        merge = _merge(RatingsFile(study, table, Layout(study), batch_name), replace, write.keep_alive)
        summary = _summary(merge)
        if summary.changes and not dry_run:
            _store(write, actor, merge)
        return summary


def check_ratings(
    study: Study, table: Table, images: Sequence[str], codes: Sequence[Code], *, batch_name: str | None, replace: bool
) -> Summary:
    """What `import_ratings` would do once the study also has these images and codes."""
    return _summary(_merge(RatingsFile(study, table, Layout(study, codes), batch_name, images), replace, lambda: None))


def _merge(file: RatingsFile, replace: bool, keep_alive: Callable[[], None]) -> Merge:
    file.read(keep_alive)
    merge = Merge(file, replace=replace)
    for entry in file.entries.values():
        keep_alive()
        merge.add(entry)
    file.problems.raise_if_any()
    return merge


def _store(write: Writer, actor: audit.Actor, merge: Merge) -> None:
    file = merge.file
    new = [target for target in merge.changed if not target.stored]
    write.insert(Member, file.new_members)
    write.insert(Batch, {target.batch.name: target.batch for target in new if target.batch.pk is None}.values())
    write.insert(Assignment, (_assignment(merge, target) for target in new))
    write.insert(Rating, (rating for target in new for rating in _revisions(merge, target)))
    stored = [target for target in merge.changed if target.stored]
    updates = [_as_update(merge, target) for target in stored]
    revisions = [_as_insert(rating) for target in stored for rating in _revisions(merge, target)]
    # A file's name often holds its coder's, which the log must not keep.
    with write.publishing(actor, new_answers=merge.new, replaced_answers=merge.replaced):
        if stored:
            _revise(updates, revisions)
        queues.recount(_entry(target).member.pk for target in stored)
        if file.simulated:
            Study.objects.filter(pk=file.study.pk).update(simulated=True)


def _as_update(merge: Merge, target: Target) -> list[Any]:
    after, key = _assignment(merge, target), Assignment._meta.pk.get_db_prep_value(target.id, connection)
    return [Assignment.State.RATED.value, after.revision, after.independent_revision, key, target.revision]


def _as_insert(rating: Rating) -> list[Any]:
    return [field.get_db_prep_value(getattr(rating, field.attname), connection) for field in _RATING_FIELDS]


def _revise(updates: list[list[Any]], revisions: list[list[Any]]) -> None:
    """Plain SQL with values made beforehand, because this holds the write lock for all of a study's assignments."""
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {Assignment._meta.db_table} SET state = %s, revision = %s, independent_revision = %s"
            " WHERE id = %s AND revision = %s",
            updates,
        )
        if cursor.rowcount != len(updates):
            raise UserError("A coder saved one of these images during the import. Nothing was saved; try again.")
        columns, places = ", ".join(str(f.column) for f in _RATING_FIELDS), ", ".join(["%s"] * len(_RATING_FIELDS))
        cursor.executemany(f"INSERT INTO {Rating._meta.db_table} ({columns}) VALUES ({places})", revisions)


def _entry(target: Target) -> Entry:
    assert target.changed_by is not None
    return target.changed_by


def _rows(merge: Merge, target: Target) -> list[tuple[bytearray, bool]]:
    """The revisions to add, each with whether it is independent."""
    entry = _entry(target)
    blind = target.independent_revision == target.revision and (entry.image, entry.member.name) not in merge.exposed
    if entry.earlier is None:
        return [(target.answers, blind)]
    if target.revision == 0 and any(letter != BLANK for letter in entry.earlier):
        return [(entry.earlier, True), (target.answers, False)]
    return [(target.answers, False)]


def _assignment(merge: Merge, target: Target) -> Assignment:
    entry, rows = _entry(target), _rows(merge, target)
    recoded = [
        code.key for code, letter in zip(merge.file.layout.codes, target.answers, strict=True) if letter != BLANK
    ]
    return Assignment(
        id=target.id,
        batch_id=target.batch.pk,
        member_id=entry.member.pk,
        image_id=entry.image,
        state=Assignment.State.RATED,
        code_keys=recoded if target.batch.kind == Batch.Kind.RECODE else None,
        revision=target.revision + len(rows),
        independent_revision=target.revision + 1 if rows[0][1] else target.independent_revision,
    )


def _revisions(merge: Merge, target: Target) -> Iterator[Rating]:
    entry, layout = _entry(target), merge.file.layout
    version = layout.version_for(target.answers, entry.version_number)
    assert version is not None
    for number, (answers, _) in enumerate(_rows(merge, target), target.revision + 1):
        yield Rating(
            assignment_id=target.id,
            revision=number,
            version_id=version.pk,
            answers=layout.pack(version, answers),
            note=entry.note or target.note,
            imported=True,
            created_at=(not target.revision and entry.saved_at) or timezone.now(),
        )


def _summary(merge: Merge) -> Summary:
    file = merge.file
    counts = {"New answers": merge.new, "Answers already stored": merge.unchanged, "New coders": len(file.new_members)}
    if merge.replaced:
        counts["Answers corrected"] = merge.replaced
    warnings = list(file.table.warnings)
    if facts := [column for column in IMAGE_COLUMNS if column in file.table.headings]:
        warnings.append(f"Importing ratings does not read {listed(facts)}. The mapping step (import_sheet) does.")
    if file.unread:
        warnings.append(f"These columns hold no answers, and are not read: {listed(map(quoted, file.unread))}.")
    if file.new_members:
        names = listed(member.name for member in file.new_members[:20])
        warnings.append(f"These names match no member, and are added as coders with no login: {names}.")
    if seen := sum((_entry(target).image, _entry(target).member.name) in merge.exposed for target in merge.changed):
        warnings.append(f"Left out of agreement, as the coder has seen others' answers: {counted(seen, 'rating')}.")
    if file.simulated:
        warnings.append("The file's ratings are marked as simulated, so the whole study is marked as simulated.")
    if file.mentions_exclusions:
        warnings.append(
            "The file marks some images as excluded. Importing ratings excludes none: do that under Browse."
        )
    return Summary(counts, warnings, ["Image", "Coder", "Code", "Value"], file.sample, bool(merge.changed))
