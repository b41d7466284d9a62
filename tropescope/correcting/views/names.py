"""Pages that rename, merge or delete a model, a round or a condition, and that change the control."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from generation.models import CONTROL
from generation.prompts.rules import LONGEST
from generation.prompts.sets import PromptDraft
from generation.views.prompts import PromptForm
from studies.access import pi_view
from studies.models import Member, Study
from tropescope.correcting.conditions import ChangeControl, conditions_of
from tropescope.correcting.deleting import DeleteCode, DeleteEmpty
from tropescope.correcting.prompts import CorrectPrompt
from tropescope.correcting.renaming import renaming
from tropescope.correcting.views.flow import Flow, NameField, asked


@pi_view
def rename(request: HttpRequest, member: Member, what: str) -> HttpResponse:
    study, known = member.study, _names(member.study, what)
    old = request.GET.get("old", "")
    form = forms.Form(asked(request), initial={"old": old, "new": request.GET.get("new", "")})
    # Any name is let through, so that one that has just been merged away gets a sentence that says so.
    form.fields["old"] = forms.CharField(label=what.capitalize(), widget=forms.Select(choices=_choices(known)))
    form.fields["new"] = NameField(
        known - {old},
        label="Its right name",
        max_length=LONGEST[what],
        help_text=f"If you give the name of another {what}, the two are merged.",
    )
    flow = Flow(
        f"Rename or merge a {what}",
        form,
        lambda values: renaming(study, what, values["old"], values["new"], merge=True),
        back=_summary(study),
        template="correcting/rename.html",
        context={"what": what},
    )
    return flow.respond(request, member)


@pi_view
def change_control(request: HttpRequest, member: Member) -> HttpResponse:
    study, conditions = member.study, conditions_of(member.study)
    others = conditions - {CONTROL}
    form = forms.Form(asked(request), initial={"condition": min(others) if len(others) == 1 else None})
    form.fields["condition"] = forms.CharField(
        label="Which condition is the control?", widget=forms.RadioSelect(choices=_choices(others))
    )
    if CONTROL in conditions:
        form.fields["former"] = NameField(
            [],
            label="A name for the present control",
            max_length=LONGEST["condition"],
            help_text="It becomes an ordinary condition, so say what its prompts name, such as “autism”.",
        )
    examples = [
        (condition, study.prompts.filter(condition=condition).exclude(text="").first())
        for condition in sorted(conditions, key=lambda each: (each != CONTROL, each))
    ]
    flow = Flow(
        "Change the control" if CONTROL in conditions else "Choose the control",
        form,
        lambda values: ChangeControl(study, values["condition"], values.get("former", "")),
        back=_summary(study),
        template="correcting/control.html",
        context={"has_choice": bool(others), "examples": [each for each in examples if each[1]]},
    )
    return flow.respond(request, member)


@pi_view
def correct_prompt(request: HttpRequest, member: Member, prompt_id: int) -> HttpResponse:
    study = member.study
    prompt = get_object_or_404(study.prompts, pk=prompt_id)
    flow = Flow(
        "Correct a prompt and its images",
        PromptForm(asked(request), initial=PromptForm.values_of(prompt)),
        lambda values: CorrectPrompt(study, prompt_id, PromptDraft(**values)),
        back=reverse("generation:edit_prompt", args=[study.slug, prompt_id]),
        done=reverse("generation:prompts", args=[study.slug]),
        template="correcting/images_tab.html",
    )
    flow.form.fields["pair"].help_text = "A short key that the prompt shares with its control."
    return flow.respond(request, member)


@pi_view
def delete_empty(request: HttpRequest, member: Member, what: str) -> HttpResponse:
    study, name = member.study, request.GET.get("name", "")
    if what not in ("model", "round"):
        raise Http404
    flow = Flow(
        f"Delete an empty {what}",
        forms.Form({}),
        lambda _: DeleteEmpty(study, what, name),
        back=_summary(study),
        template="correcting/images_tab.html",
    )
    return flow.respond(request, member)


@pi_view
def delete_code(request: HttpRequest, member: Member, key: str) -> HttpResponse:
    study = member.study
    flow = Flow(
        "Delete a code",
        forms.Form({}),
        lambda _: DeleteCode(study, key),
        back=reverse("coding:codebook", args=[study.slug]),
    )
    return flow.respond(request, member)


def _names(study: Study, what: str) -> set[str]:
    if what == "condition":
        return conditions_of(study)
    if what in ("model", "round"):
        rows: Any = study.generators if what == "model" else study.rounds
        return set(rows.values_list("name", flat=True))
    raise Http404


def _choices(names: set[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(names)]


def _summary(study: Study) -> str:
    return reverse("generation:images", args=[study.slug])
