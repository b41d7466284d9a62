from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from coding.answers import assignments_of
from coding.models import Assignment
from coding.study_deletion import finish_deletions, start_deletion
from studies.access import pi_view
from studies.forms import errors_on
from studies.jobs.models import Job
from studies.models import Member, Study
from studies.text import quoted

# A small study has gone when the next page opens. `serve` removes the rest of a large one in the background.
SECONDS_IN_THE_REQUEST = 3


class ConfirmForm(forms.Form):
    confirm = forms.CharField(widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}))

    def __init__(self, request: HttpRequest, study: Study) -> None:
        super().__init__(request.POST or None, label_suffix="")
        self.study = study
        self.fields["confirm"].label = f"Type its short name, {study.slug}"

    def clean_confirm(self) -> None:
        if self.cleaned_data["confirm"] != self.study.slug:
            raise forms.ValidationError(f"That is not {quoted(self.study.slug)}, so nothing was deleted.")


@pi_view
def delete_study(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    form = ConfirmForm(request, study)
    if form.is_valid():
        with errors_on(form):
            start_deletion(study, member.user)
            finished = finish_deletions(SECONDS_IN_THE_REQUEST)
            rest = "" if finished else " Its files are being removed in the background."
            messages.success(request, f"{quoted(study.title)} is deleted.{rest}")
            return redirect("home")
    context = {
        "form": form,
        "images": study.images.count(),
        "ratings": assignments_of(study).filter(state=Assignment.State.RATED).count(),
        "others": study.members.filter(left_at=None).exclude(user=None).exclude(pk=member.pk).count(),
        "jobs": study.jobs.filter(state__in=Job.ACTIVE),
    }
    return render(request, "studies/delete.html", context)
