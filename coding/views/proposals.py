"""The PI's replies to the codes that coders propose."""

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from coding.codebooks import editing
from coding.models import Proposal
from studies.access import pi_view
from studies.models import Member


class ProposalForm(forms.Form):
    proposal = forms.IntegerField(min_value=1, max_value=2**62)
    status = forms.ChoiceField(choices=Proposal.Status.choices)
    reply = forms.CharField(required=False, max_length=2000)


@pi_view
def proposals(request: HttpRequest, member: Member) -> HttpResponse:
    in_study = Proposal.objects.filter(image__study=member.study).select_related("author")
    form = ProposalForm(request.POST or None)
    if form.is_valid():
        data = form.cleaned_data
        proposal = get_object_or_404(in_study, pk=data["proposal"])
        newly_accepted = proposal.status != data["status"] == Proposal.Status.ACCEPTED
        editing.answer_proposal(member, proposal, data["status"], data["reply"])
        if not newly_accepted:
            return redirect(request.path)
        return redirect(
            reverse("coding:new_code", args=[member.study.slug], query={"definition": proposal.text[:1000]})
        )
    page = Paginator(in_study.order_by("-status", "-id"), 50).get_page(request.GET.get("page"))
    return render(request, "coding/proposals.html", {"page": page})
