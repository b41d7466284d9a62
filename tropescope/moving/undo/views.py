"""The page that previews an undo and carries it out."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from coding.blinding import record_exposure, unblinding
from studies.access import pi_view
from studies.errors import UserError
from studies.jobs import control
from studies.models import Import, Member
from tropescope.moving.undo import preview_undo, undo_import
from tropescope.moving.undo.answers import describe_replaced, replaced_by
from tropescope.tasks import UNDO_JOB

# An import of more images and answers than this takes too long to remove within a request.
LARGE = 20_000


@pi_view
@unblinding("the undoing of an import")
def undo_page(request: HttpRequest, member: Member, import_id: int) -> HttpResponse:
    study = member.study
    record = get_object_or_404(study.imports, pk=import_id)
    imports = reverse("moving:import", args=[study.slug])
    if record.write is None:
        messages.info(request, f"Import {record.pk} has already been undone.")
        return redirect(imports)
    context: dict[str, Any] = {"record": record}
    if request.method == "POST" and _size(record) > LARGE:
        title = f"Undoing import {record.pk}"
        return redirect(control.start(study, member, UNDO_JOB, title, {"import": record.pk}, page=imports))
    if request.method == "POST":
        try:
            undo_import(record, member)
        except UserError as error:
            messages.error(request, str(error).partition("\n")[0])
            return redirect(request.path)
        messages.success(request, f"Import {record.pk} is undone.")
        return redirect(imports)
    context["outcome"] = outcome = preview_undo(record)
    context["has_images"] = study.images.filter(bulk_write=record.write).exists()
    if not outcome.obstacles:
        context["page"] = page = Paginator(replaced_by(record.write), 25).get_page(request.GET.get("page"))
        record_exposure(member, (assignment.image_id for assignment in page), "undoing an import")
        context["replaced"] = describe_replaced(record.write, study, list(page))
    return render(request, "moving/undo.html", context)


def _size(record: Import) -> int:
    return sum(count * (10 if "files" in label else 1) for label, count in record.counts if "already" not in label)
