from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from coding.blinding import unblinding
from metrics.data.records import Records
from metrics.document.blocks import Block
from metrics.measures import computing, store, texts
from metrics.measures.findings.clusters import examples_of
from metrics.measures.forms import ComputeForm, TextsForm
from metrics.measures.freshness import changes_since
from metrics.measures.models import Instrument
from metrics.measures.pages import FROM_THE_PLAN, PAGES, MeasureChoices, Page
from metrics.measures.scores import account_of, scorings_of
from metrics.views import exhibits
from metrics.vision.base import libraries_installed
from studies.access import View, pi_view
from studies.errors import UserError
from studies.forms import errors_as_messages, errors_on
from studies.jobs.models import Job
from studies.models import Member

UNREADABLE_ON_A_PAGE = 100


@pi_view
def index(request: HttpRequest, member: Member) -> HttpResponseBase:
    study = member.study
    form = ComputeForm(study, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            return redirect(_start(member, form.order))
    scorings = list(scorings_of(study))
    changes = changes_since(scorings, Records(study), probes=True)
    scored = {each.instrument_id: (each, changed) for each, changed in zip(scorings, changes, strict=True)}
    instruments = list(study.instruments.select_related("cropped_by"))
    context = {
        "form": form,
        "images": store.measurable_images(study).count(),
        "fileless": study.images.filter(excluded_at=None, file=None).count(),
        "instruments": [(each, _files_seen(each), *scored.get(each.pk, (None, []))) for each in instruments],
        "scored": bool(scorings),
        "can_compute": libraries_installed(),
        "unreadable": len(computing.unreadable_images(instruments)),
        "job": study.jobs.filter(kind=store.JOB).first(),
    }
    return render(request, "measures/index.html", context, status=400 if form.errors else 200)


def _files_seen(instrument: Instrument) -> int:
    described = instrument.descriptions.values("file").distinct()
    return instrument.embeddings.count() + instrument.detections.count() + described.count()


def _start(member: Member, order: computing.Order) -> Job:
    return computing.start_job(member.study, member, order, reverse("measures:index", args=[member.study.slug]))


@pi_view
@require_POST
def rescore(request: HttpRequest, member: Member) -> HttpResponseBase:
    with errors_as_messages(request):
        return redirect(_start(member, computing.Order(encoders=())))
    return redirect("measures:index", member.study.slug)


@pi_view
def edit_texts(request: HttpRequest, member: Member) -> HttpResponseBase:
    form = TextsForm(member.study, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            texts.save_texts(member.study, member, form.entered)
            messages.success(request, "The texts are saved.")
            return redirect("measures:index", member.study.slug)
    return render(request, "measures/texts.html", {"form": form}, status=400 if form.errors else 200)


@pi_view
def remove(request: HttpRequest, member: Member, instrument_id: int) -> HttpResponseBase:
    instrument = get_object_or_404(member.study.instruments, pk=instrument_id)
    if request.method == "POST":
        with errors_as_messages(request):
            store.remove_instrument(instrument, member)
            messages.success(request, f"The results of {instrument} are removed.")
        return redirect("measures:index", member.study.slug)
    return render(request, "measures/remove.html", {"instrument": instrument, "account": account_of(instrument)})


@pi_view
@unblinding("the names of images that could not be read")
def unreadable(request: HttpRequest, member: Member) -> HttpResponseBase:
    found = computing.unreadable_images(list(member.study.instruments.all()))
    page = Paginator(found, UNREADABLE_ON_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "measures/unreadable.html", {"page": page})


def _findings(page: Page, choices: MeasureChoices) -> list[Block]:
    return page.blocks(choices) if choices.scorings and choices.checked() else []


def _show(request: HttpRequest, member: Member, page: str) -> HttpResponseBase:
    found = PAGES[page]
    if not scorings_of(member.study).exists():
        return render(request, "measures/results.html", {"page": found})
    choices = MeasureChoices(Records(member.study), found, request.GET)
    offered = [field for field in choices.offered() if field.name not in FROM_THE_PLAN]
    context: dict[str, Any] = {"page": found, "choices": choices, "filters": offered, "next_step": found.next_step}
    try:
        blocks = _findings(found, choices)
    except UserError as error:
        return render(request, "measures/results.html", context | {"error": str(error)}, status=400)
    context |= exhibits.on_a_page(request, member, blocks, f"measures:{page}_file")
    context["selection"] = choices.selection.describe() if blocks else []
    if blocks and "encoder" in found.fields:
        context |= _about_the_scores(request, found, choices)
    return render(request, "measures/results.html", context)


def _about_the_scores(request: HttpRequest, page: Page, choices: MeasureChoices) -> dict[str, Any]:
    scores = choices.scores
    (changes,) = changes_since([scores.scoring], choices.records, probes=page.uses_probes)
    about = {"scoring": scores.scoring, "account": account_of(scores.instrument), "changes": changes}
    if page.names_images and scores.has("cluster") and scores.scored.any():
        about |= {"has_examples": True, "examples": examples_of(scores) if "pictures" in request.GET else None}
    return about


def _download(request: HttpRequest, member: Member, page: str, key: str, format: str) -> HttpResponseBase:
    def findings() -> list[Block]:
        return _findings(PAGES[page], MeasureChoices(Records(member.study), PAGES[page], request.GET))

    return exhibits.download(request, member, key, format, findings)


def page_view(page: Page) -> View:
    return pi_view(unblinding("the clusters and their example images")(_show) if page.names_images else _show)


download_view = pi_view(_download)
