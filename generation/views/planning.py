from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from generation.catalogue import load_catalogue
from generation.models import Round
from generation.prompts.pairing import pairing_warnings
from generation.runs.planning import check_model_names
from generation.runs.protocol import differences, outline_of_protocol
from generation.runs.starting import start_round
from generation.views.plan_form import ModelDetailsForm, PlanForm
from studies.access import pi_view
from studies.errors import UserError
from studies.forms import errors_on
from studies.models import Member


@pi_view
def new_round(request: HttpRequest, member: Member) -> HttpResponse:
    return _plan(request, member, None, extend=False)


@pi_view
def repeat_round(request: HttpRequest, member: Member, round_id: int) -> HttpResponse:
    return _plan(request, member, get_object_or_404(member.study.rounds, pk=round_id), extend=False)


@pi_view
def add_models(request: HttpRequest, member: Member, round_id: int) -> HttpResponse:
    return _plan(request, member, get_object_or_404(member.study.rounds, pk=round_id), extend=True)


def _plan(request: HttpRequest, member: Member, earlier: Round | None, *, extend: bool) -> HttpResponse:
    try:
        catalogue = load_catalogue()
    except UserError as error:
        messages.error(request, f"The list of models has a fault, which whoever runs this server can mend. {error}")
        return redirect("generation:rounds", member.study.slug)
    form = PlanForm(request.POST or None, member.study, catalogue, earlier, extend=extend)
    context = {"form": form, "earlier": earlier, "extend": extend, "currency": catalogue.currency}
    if not form.is_valid() or "back" in request.POST:
        return render(request, "generation/plan.html", context | {"has_prompts": any(form.pools.values())})

    details = [ModelDetailsForm(request.POST, form.usual_choice(preset)) for preset in form.chosen_presets()]
    protocol = form.protocol([one.choice() for one in details])
    with errors_on(form):
        check_model_names(protocol, earlier if extend else None)
    if "start" in request.POST and not form.errors and all(one.is_valid() for one in details):
        with errors_on(form):
            if request.POST["start"] != str(protocol.images):
                raise UserError("The prompts have changed since you saw this page. Check the numbers again.")
            name, date = form.cleaned_data["name"], form.cleaned_data["date"]
            round = start_round(member.study, member, name, protocol, date, None if extend else earlier)
            return redirect("generation:round", member.study.slug, round.pk)

    costs = [protocol.cost_of(model) for model in protocol.models]
    shown = {field.html_name for one in details for field in one}
    review = {
        "unticked_details": [(name, value) for name, value in form.typed_details() if name not in shown],
        "protocol": protocol,
        "rows": list(zip(details, costs, strict=True)),
        "cost": sum(cost for cost in costs if cost is not None),
        "priced": any(cost is not None for cost in costs),
        "unpriced": sum(model.preset.is_hosted and model.price is None for model in protocol.models),
        "warnings": pairing_warnings(protocol.prompts),
        "differences": differences(form.outline, outline_of_protocol(protocol)) if form.outline else [],
    }
    return render(request, "generation/review.html", context | review)
