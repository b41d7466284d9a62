from django.db import models

from studies.models.accounts import User
from studies.models.study import Member, Study


class AuditEvent(models.Model):
    """One write. It points to people and holds neither their names nor their answers, so that they can be erased.

    An event with no actor and no account came from the command line.
    """

    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="events")
    actor = models.ForeignKey(Member, models.RESTRICT, null=True, related_name="+")
    account = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=50)
    subject = models.ForeignKey(Member, models.RESTRICT, null=True, related_name="+")
    details = models.JSONField(default=dict)
    at = models.DateTimeField(auto_now_add=True)


class FormerName(models.Model):
    """What a coder was called before the event that renamed or merged them. Apart from the log, so it can be erased."""

    event = models.OneToOneField(AuditEvent, models.CASCADE, related_name="former_name")
    member = models.ForeignKey(Member, models.CASCADE, related_name="former_names")
    name = models.CharField(max_length=100)
