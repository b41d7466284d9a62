from django.db import models

from studies.models.bulk import BulkWrite, Staged
from studies.models.study import Member, Study


class Import(models.Model):
    """One recorded act of bringing files in. The rows that it added point to its bulk write."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imports")
    write = models.OneToOneField(
        BulkWrite, models.SET_NULL, null=True, related_name="import_record", help_text="Empty once it is undone."
    )
    kind = models.CharField(max_length=60, help_text="What it brought, such as “images and ratings”.")
    source = models.TextField(blank=True, help_text="The names of the files.")
    counts = models.JSONField(default=list, help_text="Pairs of a label and a number, as the preview gave them.")
    by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField()
    undone_at = models.DateTimeField(null=True)
    traced = models.BooleanField(default=True, help_text="False if nothing says what it changed in stored rows.")
    left_behind = models.JSONField(
        default=dict, help_text="What its undo kept for later work. It goes when that work is undone too."
    )

    class Meta:
        ordering = ["id"]


class JournalPage(Staged):
    """Some of the changes that an import made to rows that already existed; see `studies.importing.journal`."""

    subject = models.CharField(max_length=50)
    entries = models.JSONField()
