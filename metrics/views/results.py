from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from coding.answers import assignments_of, rated_assignments
from coding.models import Assignment, Batch
from metrics.choices import PLAN_SETTINGS, Choices, main_outcome
from metrics.data.records import Records
from metrics.document.blocks import Block, Text
from metrics.measures.samples import only_samples_were_coded
from metrics.pages import PAGES, TO_BATCHES, Page
from metrics.views.sections import Section
from studies.access import View
from studies.models import Member


class Results(Section[Page, Choices]):
    namespace = "metrics"
    template = "metrics/results.html"
    pages = PAGES
    unblinds = "the results for single images"
    files_name_images = True

    def choices(self, request: HttpRequest, member: Member, page: Page) -> Choices:
        records, given = Records(member.study), request.GET.copy()
        if "outcome" in page.fields:
            given.setdefault("outcome", main_outcome(records))
        return Choices(records, page.fields, given, keeps_control=page.has_tests)

    def findings(self, page: Page, choices: Choices, member: Member) -> list[Block]:
        if not choices.checked().records.codebook.active_codes:
            return [Text("The codebook has no codes in use yet, so there are no results.", "lead")]
        return page.findings(choices, member)

    def context(self, request: HttpRequest, page: Page, choices: Choices, blocks: list[Block]) -> dict[str, Any]:
        study, offered = choices.records.study, choices.offered()
        settings = [field for field in offered if field.name in ("group", *PLAN_SETTINGS)]
        open_work = assignments_of(study).filter(state=Assignment.State.OPEN, batch__kind__in=Batch.RESULT_KINDS)
        return {
            "filters": [field for field in offered if field not in settings],
            "settings": settings,
            "next_step": page.next_step if rated_assignments(study).exists() else TO_BATCHES,
            "open_assignments": open_work.count() if page.has_tests else 0,
            "sampled": page.has_tests and only_samples_were_coded(choices.records),
            "computed_at": timezone.now(),
        }


RESULTS = Results()


def page_view(page: Page) -> View:
    return RESULTS.page_view(page)


def download_view(page: Page) -> View:
    return RESULTS.download_view(page)
