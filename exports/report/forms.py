from typing import Any

from django import forms
from django.http import QueryDict

from exports.report.sections import SECTIONS
from studies.models import Study
from studies.statements import FIELDS, STATEMENTS, last_change


class SectionsForm(forms.Form):
    sections = forms.MultipleChoiceField(
        choices=list(SECTIONS.items()),
        initial=list(SECTIONS),
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="The report names any results that you leave out. A section with nothing to say is not printed.",
    )
    # A browser sends nothing for boxes that are not ticked, and a request without this form wants every section.
    chosen = forms.BooleanField(widget=forms.HiddenInput, initial=True, required=False)

    @property
    def leave_out(self) -> list[str]:
        if not self["chosen"].data:
            return []
        return [key for key in SECTIONS if key not in self["sections"].data]


class StatementsForm(forms.ModelForm):
    reviewed_version = forms.TypedChoiceField(
        label="Which version they reviewed",
        help_text="It is kept only if you say who reviewed it. The Method says if the codebook has changed since.",
        coerce=int,
        empty_value=None,
        required=False,
    )
    seen = forms.IntegerField(widget=forms.HiddenInput)

    class Meta:
        model = Study
        fields = FIELDS
        widgets = {name: forms.Textarea({"rows": 3}) for name in STATEMENTS} | {
            "authors": forms.Textarea({"rows": 2}),
            "data_licence": forms.TextInput(),
        }
        labels = {
            "involvement": "How autistic and disabled people took part",
            "codebook_review": "Who reviewed the codebook",
        }
        help_texts = {
            "authors": "As they should stand under the title.",
            "ethics_approval": "The committee, its reference and the date, or why no approval was needed.",
            "funding": "Each funder and grant, or that there was none.",
            "data_licence": "For example, “CC BY 4.0”. A generator’s own terms may also apply to its images.",
            "involvement": "In design, prompts, coding or interpretation, and how they were paid. If none did, say so.",
            "codebook_review": "For example, “Three autistic advisers reviewed every definition, and reworded two.”",
        }

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        seen = last_change(study)  # first, so that it is never newer than the text
        super().__init__(data, instance=Study.objects.get(pk=study.pk), initial={"seen": seen})
        numbers = study.codebook_versions.exclude(published_at=None).values_list("number", flat=True)
        choices = [("", "Not recorded"), *((number, f"Version {number}") for number in numbers)]
        self.fields["reviewed_version"].choices = choices  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        given |= {name: given[name].replace("\r\n", "\n") for name in STATEMENTS if name in given}
        if not given.get("codebook_review"):
            given["reviewed_version"] = None
        return given
