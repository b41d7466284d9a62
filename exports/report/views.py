from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from coding.answers import rated_assignments
from exports.report import snapshots, tasks
from exports.report.contents import build_report
from exports.report.files import CONTENT_TYPES, file_name, report_file
from metrics.document.blocks import Document
from metrics.findings.groups import SMALL_GROUP
from metrics.plans import current_plan
from studies.access import pi_view
from studies.forms import errors_as_messages, errors_on
from studies.models import Member

GROUPS_HELP = (
    f"Groups are sensitive. With fewer than {SMALL_GROUP} coders in a group, readers may work out who they are."
)
UNKNOWN_FORMAT = "A report's format is html, docx or zip."


class SnapshotForm(forms.Form):
    name = forms.CharField(max_length=snapshots.LONGEST_NAME, help_text="For example, “First submission”.")
    groups = forms.BooleanField(label="Keep results by coder group in it", required=False, help_text=GROUPS_HELP)


@pi_view
def index(request: HttpRequest, member: Member) -> HttpResponseBase:
    study, form = member.study, SnapshotForm(request.POST if request.method == "POST" else None)
    has_groups = any(study.members.values_list("groups", flat=True))
    if form.is_valid():
        with errors_on(form):
            name, groups = snapshots.check_name(study, form.cleaned_data["name"]), form.cleaned_data["groups"]
            if tasks.is_large(study):
                return redirect(tasks.start_freezing(member, name, groups=groups))
            frozen = snapshots.freeze(study, member, name, groups=groups)
            messages.success(request, f"The snapshot “{frozen.name}” is frozen.")
            return redirect("report:index", study.slug)
    if not has_groups:
        del form.fields["groups"]
    context = {
        "form": form,
        "groups_help": GROUPS_HELP if has_groups else "",
        "plan": current_plan(study),
        "has_ratings": rated_assignments(study).exists(),
        "snapshots": study.snapshots.defer("document"),
    }
    return render(request, "report/index.html", context)


@pi_view
def download(request: HttpRequest, member: Member) -> HttpResponseBase:
    given = request.POST or request.GET
    format = given.get("format", "html")
    if format not in CONTENT_TYPES:
        return HttpResponseBadRequest(UNKNOWN_FORMAT)
    groups = given.get("groups") == "on"
    if request.method == "POST" and tasks.is_large(member.study):
        return redirect(tasks.start_report(member, format, groups=groups))
    with errors_as_messages(request):
        document, _ = build_report(member.study, groups=groups)
        return _attachment(document, file_name(member.study.slug, format), format)
    return redirect("report:index", member.study.slug)


@pi_view
def download_snapshot(request: HttpRequest, member: Member, snapshot_id: int) -> HttpResponseBase:
    snapshot, format = get_object_or_404(member.study.snapshots, pk=snapshot_id), request.GET.get("format", "html")
    if format not in CONTENT_TYPES:
        return HttpResponseBadRequest(UNKNOWN_FORMAT)
    name = file_name(member.study.slug, format, snapshot.name)
    return _attachment(snapshots.frozen_report(snapshot), name, format)


@pi_view
def delete_snapshot(request: HttpRequest, member: Member, snapshot_id: int) -> HttpResponseBase:
    snapshot = get_object_or_404(member.study.snapshots.defer("document"), pk=snapshot_id)
    if request.method != "POST":
        return render(request, "report/delete_snapshot.html", {"snapshot": snapshot})
    snapshots.delete_snapshot(snapshot, member)
    messages.success(request, f"The snapshot “{snapshot.name}” is deleted.")
    return redirect("report:index", member.study.slug)


def _attachment(document: Document, name: str, format: str) -> HttpResponse:
    headers = {"Content-Disposition": str(content_disposition_header(True, name))}
    return HttpResponse(report_file(document, format), content_type=CONTENT_TYPES[format], headers=headers)
