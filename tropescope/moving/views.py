from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from exports.archive.restoring import restore_study
from generation.forms import SeveralFilesField
from studies.access import account, mark, pi_view, signed_in
from studies.errors import InputError, UserError
from studies.forms import errors_on
from studies.models import Member
from studies.summary import Summary
from studies.uploads import Upload, import_page, on_disk
from tropescope.moving.importing import move_in, why_no_answers
from tropescope.moving.mapping_form import describe_form, read_mapping
from tropescope.moving.translation import Translation


class FilesForm(forms.Form):
    tables = SeveralFilesField(
        label="Your sheets or exports", help_text="One file or several: CSV, TSV, xlsx, SPSS, JSON, .qdpx or .qdc."
    )
    pictures = SeveralFilesField(
        label="Image files",
        help_text="Optional. The image files that the sheets name, or a zip of them.",
        required=False,
    )


class ArchiveForm(forms.Form):
    archive = forms.FileField(help_text="The zip from a study’s Export page.")
    slug = forms.CharField(
        label="Short name", help_text="Optional. By default, the one that the study had.", max_length=60, required=False
    )


@dataclass
class MappingStep(Summary):
    form: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    checked: bool = False
    misses_answers: bool = False


def run_import(member: Member, upload: Upload, dry_run: bool) -> Summary:
    """A preview that finds faults returns to the mapping with them, so that the files need not be sent again."""
    translation = Translation(member.study, upload.files("tables"), read_mapping(upload.answers))
    pictures = upload.files("pictures")
    if not dry_run:
        return move_in(translation, member, pictures, progress=upload.progress)
    form = describe_form(translation, upload.answers)
    if upload.answers.get("step") != "check":
        return MappingStep(form=form)
    try:
        summary = move_in(translation, member, pictures, dry_run=True, progress=upload.progress)
    except UserError as error:
        return MappingStep(form=form, problems=error.problems if isinstance(error, InputError) else [str(error)])
    return MappingStep(**vars(summary), form=form, checked=True, misses_answers=bool(why_no_answers(translation)))


@pi_view
def import_files(request: HttpRequest, member: Member) -> HttpResponse:
    done = member.study.get_absolute_url()
    return import_page(
        request, member, form_class=FilesForm, run=run_import, template="moving/import.html", done_url=done
    )


def _restore(request: HttpRequest) -> HttpResponse:
    user = account(request)
    if not user.may_create_studies:
        raise PermissionDenied("Only a PI, or the person who runs this installation, can restore a study.")
    form = ArchiveForm(request.POST, request.FILES) if request.method == "POST" else ArchiveForm()
    if form.is_valid():
        with errors_on(form), on_disk([form.cleaned_data["archive"]]) as [(name, path)]:
            study, summary = restore_study(path, user, name=name, slug=form.cleaned_data["slug"])
            messages.success(request, " ".join(["The study is restored, and you are its PI.", *summary.warnings]))
            return redirect(study)
    return render(request, "moving/restore.html", {"form": form})


restore = mark(signed_in(_restore), "any_pi")
