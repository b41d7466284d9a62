from itertools import islice
from pathlib import Path

from django import forms
from django.conf import settings
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from generation import files
from generation.forms import SeveralFilesField, SeveralFilesInput
from generation.importing import import_images, read_manifest
from generation.likely_slips import likely_slips
from generation.rounds import count_images, without_condition
from studies.access import pi_view
from studies.models import Member
from studies.suffixes import IMAGE_SUFFIXES
from studies.summary import Summary
from studies.tables import TABLE_SUFFIXES
from studies.uploads import Upload, import_page


class ImportImagesForm(forms.Form):
    images = SeveralFilesField(
        label="Image files or a zip",
        required=False,
        allow_empty_file=True,
        widget=SeveralFilesInput({"accept": ",".join([*IMAGE_SUFFIXES, ".zip"])}),
    )
    folder = SeveralFilesField(
        label="Or a whole folder",
        required=False,
        allow_empty_file=True,
        widget=SeveralFilesInput({"webkitdirectory": True}),
    )
    # Django drops the folders from an uploaded name, so the page's script sends them here.
    folder_paths = forms.CharField(required=False, widget=forms.HiddenInput)
    manifest = forms.FileField(
        required=False,
        help_text="Optional. A CSV or Excel table that gives each image's round, model and prompt.",
        widget=forms.FileInput({"accept": ",".join(TABLE_SUFFIXES)}),
    )
    round = forms.CharField(
        required=False,
        max_length=100,
        help_text="For all images that the manifest gives no round, such as “baseline”.",
        widget=forms.TextInput({"list": "rounds"}),
    )
    model = forms.CharField(
        required=False,
        max_length=200,
        help_text="For all images that the manifest gives no model, such as “Midjourney”.",
        widget=forms.TextInput({"list": "models"}),
    )
    grids = forms.ChoiceField(
        label="Is each file a grid of four images?",
        required=False,
        initial="",
        choices=[("", "No"), ("split", "Yes: split each into four images"), ("keep", "Yes: keep each as one image")],
        widget=forms.RadioSelect,
    )
    name_prefix = forms.CharField(
        label="Prefix for each image’s name",
        required=False,
        max_length=100,
        help_text="Needed only if the files have the same names as images already in the study. Example: follow-up/",
    )
    allow_missing = forms.BooleanField(label="Import manifest rows even if their file is missing", required=False)


@pi_view
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    totals = member.study.images.aggregate(
        images=Count("id"), without_file=Count("id", Q(file=None)), excluded=Count("excluded_at")
    )
    totals["without_condition"] = without_condition(member.study).filter(excluded_at=None).count()
    tables = count_images(member.study)
    drawn = {model.name for table in tables for model in table.models if model.total}
    context = {
        "totals": totals,
        "tables": tables,
        "slips": list(islice(likely_slips(tables), 3)),
        "conditions": {condition for table in tables for condition in table.conditions} - {""},
        "empty_models": member.study.generators.exclude(name__in=drawn).exclude(round_models__run__isnull=False),
    }
    return render(request, "generation/images.html", context)


@pi_view
def upload_images(request: HttpRequest, member: Member) -> HttpResponse:
    return import_page(
        request,
        member,
        form_class=ImportImagesForm,
        run=import_upload,
        template="generation/import_images.html",
        done_url=reverse("generation:images", args=[member.study.slug]),
        context={
            "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES - 1,
            "megabytes": files.MAX_BYTES // 1024**2,
            "megapixels": files.MAX_PIXELS // 10**6,
        },
    )


def import_upload(member: Member, upload: Upload, dry_run: bool) -> Summary:
    manifests = [read_manifest(path.read_bytes(), name) for name, path in upload.files("manifest")]
    return import_images(
        member.study,
        member,
        upload.files("images") + _with_folders(upload),
        manifest=manifests[0] if manifests else None,
        **{name: upload.options[name] for name in ("round", "model", "grids", "allow_missing")},
        prefix=upload.options["name_prefix"],
        answers=upload.answers,
        dry_run=dry_run,
        progress=upload.progress,
    )


def _with_folders(upload: Upload) -> list[tuple[str, Path]]:
    """The chosen folder's files by their paths inside it, or by bare name if the browser sent no paths."""
    return [(path.partition("/")[2] or path, kept) for path, kept in upload.in_folder()]
