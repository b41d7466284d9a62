from typing import Any

from django.db import migrations


def read_sources_from_the_log(apps: Any, schema_editor: Any) -> None:
    """The log says who made links, but not which were used, so each counts."""
    database = schema_editor.connection.alias
    users = apps.get_model("studies", "User").objects.using(database)
    links = apps.get_model("studies", "AuditEvent").objects.using(database)
    links = links.filter(action="password_link.made")
    links = links.exclude(actor=None).exclude(subject__user=None).exclude(actor__user__is_operator=True)
    issuers: dict[int, set[int | None]] = {}
    for user, issuer in links.values_list("subject__user", "actor__user"):
        if issuer != user:
            issuers.setdefault(user, set()).add(issuer)
    for user, theirs in issuers.items():
        only_one = theirs.pop() if len(theirs) == 1 else None
        users.filter(pk=user).update(password_from_pi=True, password_link_by=only_one)


class Migration(migrations.Migration):
    dependencies = [("studies", "0004_password_sources_and_join_links")]

    operations = [migrations.RunPython(read_sources_from_the_log, migrations.RunPython.noop)]
