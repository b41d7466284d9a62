from django.db import transaction

from studies import audit
from studies.models import Study


@transaction.atomic
def set_hidden(study: Study, actor: audit.Actor, hidden: bool) -> None:
    """Only the home page changes. A coder must still be able to send their answers, and to withdraw."""
    if Study.objects.filter(pk=study.pk, hidden=not hidden).update(hidden=hidden):
        audit.record(study, actor, "study.hidden" if hidden else "study.shown")
