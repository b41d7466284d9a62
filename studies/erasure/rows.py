from django.apps import apps

from studies.models import Member
from studies.personal_fields import TABLES, Erasure


def erase_rows(member: Member, asked: Erasure) -> None:
    """Delete or empty whatever `studies.personal_fields` ties to the member. Call it in a transaction."""
    for label, table in TABLES.items():
        if not table.whose:
            continue
        model = apps.get_model(label)
        rows = model._base_manager.filter(**{table.whose: member.pk})
        if table.deleted_by & asked:
            # delete() would fetch each row to look for what points to it, and those rows have gone already.
            rows._raw_delete(rows.db)
        elif names := table.emptied_by(asked):
            empty = {each.name: each.get_default() for each in model._meta.concrete_fields if each.name in names}
            rows.exclude(**empty).update(**empty)
