"""The one page of every correction: a form, then its preview, then a button that confirms that preview.

A preview writes nothing, so it is a GET. Its address holds all that was chosen, and the confirmation is sent to it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from studies.forms import errors_on
from studies.models import Member
from tropescope.correcting.correction import Correction, Doubt, correct

MOST_CHANGES_SHOWN = 30


class NameField(forms.CharField):
    """Offers the study's own names, and takes any other."""

    class Input(forms.TextInput):
        template_name = "correcting/name_input.html"
        known: Iterable[str] = ()

        def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
            attrs = (attrs or {}) | {"list": f"{name}-names", "autocomplete": "off"}
            return super().get_context(name, value, attrs) | {"known": self.known}

    def __init__(self, known: Iterable[str], **options: Any) -> None:
        widget = self.Input()
        widget.known = sorted(known)
        super().__init__(widget=widget, **options)


def asked(request: HttpRequest) -> QueryDict | None:
    """A form's data. Until a preview is asked for, the address only suggests values."""
    return request.GET if "preview" in request.GET else None


@dataclass
class Flow:
    title: str
    form: forms.Form
    plan: Callable[[dict[str, Any]], Correction]  # from the form's values
    back: str  # where the PI came from
    done: str = ""  # where they go afterwards, if that is somewhere else
    template: str = "correcting/correction.html"
    context: dict[str, Any] = field(default_factory=dict)
    carry_out: Callable[..., Correction] = correct

    def respond(self, request: HttpRequest, member: Member) -> HttpResponse:
        preview = None
        if self.form.is_valid():
            values = dict(self.form.cleaned_data)
            if "seen" in request.POST:
                with errors_on(self.form):
                    made = self.carry_out(member.study, member, lambda: self.plan(values), seen=request.POST["seen"])
                    messages.success(request, made.summary)
                    return redirect(self.done or self.back)
            failure = list(self.form.non_field_errors())
            self.form.errors.clear()
            with errors_on(self.form):
                preview = self.plan(values)
                for cause in failure:  # it can be tried again, from this newer preview
                    messages.error(request, str(cause))
        own = {"preview", *(each.html_name for each in self.form)}
        context = {
            "flow": self,
            "form": self.form,
            "preview": preview,
            "changes": preview.changes[:MOST_CHANGES_SHOWN] if preview else [],
            "doubts": [(doubt, self._instead(request, doubt)) for doubt in preview.doubts] if preview else [],
            "carried": [(key, value) for key, each in request.GET.lists() if key not in own for value in each],
        }
        return render(request, self.template, context | self.context)

    def _instead(self, request: HttpRequest, doubt: Doubt) -> str:
        """The address of the preview that has the study's name in place of the typed one."""
        query = request.GET.copy()
        typed = (each for each in self.form if isinstance(each.field, NameField))
        for each in typed:
            if self.form.cleaned_data[each.name] == doubt.typed:
                query[each.html_name] = doubt.likely
        return f"?{query.urlencode()}" if query != request.GET else ""
