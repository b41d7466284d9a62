from django.db import models

from studies.models.study import Study


class Deletion(models.Model):
    """A study that nobody can reach any more, and whose rows are being removed; see `coding.study_deletion`."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="+")
    files = models.JSONField(default=list, help_text="Hashes of the image files that it used.")
