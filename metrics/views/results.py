from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone

from coding.answers import assignments_of, rated_assignments
from coding.blinding import unblinding
from coding.models import Assignment, Batch
from metrics.choices import PLAN_SETTINGS, Choices, main_outcome
from metrics.data.records import Records
from metrics.document.blocks import Block, Text
from metrics.measures.samples import only_samples_were_coded
from metrics.pages import PAGES, TO_BATCHES, Page
from metrics.views.exhibits import download, on_a_page
from studies.access import View, pi_view
from studies.errors import UserError
from studies.models import Member


def _show(request: HttpRequest, member: Member, page: str) -> HttpResponseBase:
    found = PAGES[page]
    choices, blocks, status = _choices(request, member, found), [], 200
    try:
        blocks = _findings(found, choices, member)
    except UserError:
        status = 400
    offered = choices.offered()
    settings = [field for field in offered if field.name in ("group", *PLAN_SETTINGS)]
    open_work = assignments_of(member.study).filter(state=Assignment.State.OPEN, batch__kind__in=Batch.RESULT_KINDS)
    context = {
        "page": found,
        "choices": choices,
        "filters": [field for field in offered if field not in settings],
        "settings": settings,
        "selection": choices.selection.describe() if status == 200 else [],
        **on_a_page(request, member, blocks, f"metrics:{page}_file"),
        "next_step": found.next_step if rated_assignments(member.study).exists() else TO_BATCHES,
        "open_assignments": open_work.count() if found.has_tests else 0,
        "sampled": found.has_tests and only_samples_were_coded(choices.records),
        "computed_at": timezone.now(),
    }
    return render(request, "metrics/results.html", context, status=status)


def _download(request: HttpRequest, member: Member, page: str, key: str, format: str) -> HttpResponseBase:
    found = PAGES[page]
    return download(request, member, key, format, lambda: _findings(found, _choices(request, member, found), member))


def _guarded(view: View, page: Page) -> View:
    return pi_view(unblinding("the results for single images")(view) if page.names_images else view)


def page_view(page: Page) -> View:
    return _guarded(_show, page)


def download_view(page: Page) -> View:
    return _guarded(_download, page)


def _choices(request: HttpRequest, member: Member, page: Page) -> Choices:
    records, given = Records(member.study), request.GET.copy()
    if "outcome" in page.fields:
        given.setdefault("outcome", main_outcome(records))
    return Choices(records, page.fields, given, keeps_control=page.has_tests)


def _findings(page: Page, choices: Choices, member: Member) -> list[Block]:
    if not choices.checked().records.codebook.active_codes:
        return [Text("The codebook has no codes in use yet, so there are no results.", "lead")]
    return page.findings(choices, member)
