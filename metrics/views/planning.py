"""How large a study needs to be. The page stores nothing."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from metrics.document import numbers
from metrics.document.blocks import Block
from metrics.findings.common import unit
from metrics.planning import findings
from metrics.planning.form import ASSUMPTIONS, DESIGN, GOALS, PlanningForm
from metrics.planning.goals import sizes_needed
from metrics.views import exhibits
from studies.access import pi_view
from studies.errors import UserError
from studies.models import Member

NO_CODES = "The codebook has no codes in use yet, so there is nothing to plan for."


@pi_view
def page(request: HttpRequest, member: Member) -> HttpResponseBase:
    form = PlanningForm(member, request.GET)
    if not form.records.codebook.active_codes:
        return render(request, "metrics/planning.html", {"nothing": NO_CODES})
    context: dict[str, Any] = {
        "design": [form[name] for name in DESIGN],
        "goals": [form[name] for name in GOALS],
        "round_name": form.round_name,
        "assumptions": [form[name] for name in ASSUMPTIONS],
        "assumptions_given": any(request.GET.get(name) for name in ASSUMPTIONS),
    }
    if not form.is_valid():
        return render(request, "metrics/planning.html", context, status=400)
    for name, (value, _) in form.assumed.items():
        form.fields[name].widget.attrs["placeholder"] = numbers.decimal(value)
    if margin := form.chosen_margin[0]:
        form.fields["margin"].widget.attrs["placeholder"] = f"{margin:g}"
    rows = [row for row in (list(sizes_needed(form)), findings.answers(form)) if row]
    context |= {"rows": rows, "unit": unit(form.outcome), "caution": findings.caution(form)}
    context |= exhibits.on_a_page(request, member, findings.details(form), "metrics:planning_file")
    return render(request, "metrics/planning.html", context)


@pi_view
def download(request: HttpRequest, member: Member, key: str, format: str) -> HttpResponseBase:
    def details() -> list[Block]:
        form = PlanningForm(member, request.GET)
        if not form.records.codebook.active_codes:
            raise UserError(NO_CODES)
        if not form.is_valid():
            raise UserError(" ".join(f"{field.label}: {error}" for field in form for error in field.errors))
        return findings.details(form)

    return exhibits.download(request, member, key, format, details)
