from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from coding.importing import REQUIRED_COLUMNS, import_ratings
from studies.access import pi_view
from studies.models import Member
from studies.summary import Summary
from studies.tables import read_table
from studies.uploads import Importer, Upload, import_page


class RatingsForm(forms.Form):
    ratings = forms.FileField(label="Table of ratings", help_text="A sheet, or an export from Label Studio.")
    batch = forms.CharField(
        max_length=100, required=False, help_text="Optional. By default, the file’s own batch column, or “main”."
    )
    replace = forms.BooleanField(
        label="Replace stored answers that differ",
        help_text="Each becomes a correction, and the earlier answer stays in the history.",
        required=False,
    )


def _run(member: Member, upload: Upload, dry_run: bool) -> Summary:
    ((name, path),) = upload.files("ratings")
    table = read_table(path, name=name, required=REQUIRED_COLUMNS)
    batch, replace = upload.options["batch"] or None, upload.options["replace"]
    return import_ratings(member.study, member, table, batch_name=batch, replace=replace, dry_run=dry_run)


@pi_view
def import_ratings_page(request: HttpRequest, member: Member) -> HttpResponse:
    """For tables in Tropescope's layout. The site's own page also takes other tools' exports, which are read above."""
    return ratings_page(request, member, _run)


def ratings_page(request: HttpRequest, member: Member, run: Importer) -> HttpResponse:
    done = reverse("study", args=[member.study.slug])
    template = "coding/import_ratings.html"
    return import_page(request, member, form_class=RatingsForm, run=run, template=template, done_url=done)
