import math
from collections.abc import Callable, Iterator
from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase, QueryDict

from studies.odd_input import MOST_CHARACTERS, MOST_QUERY_CHARACTERS, fault_in
from studies.text import quoted
from tropescope.views.errors import unusable

LARGEST_ID = 2**63 - 1
# A chosen folder's paths, and the guesses at a sheet's columns, each come as one field. A form's limit bounds them.
LONG_FIELDS = {"folder_paths", "answer-guesses"}


class RefuseOddRequests:
    """Checks the address and every form field. The API's parsers and serializers check its bodies."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if fault := next(_faults(request), ""):
            return unusable(request, f"{fault}. Nothing was saved.")
        return self.get_response(request)

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: dict[str, Any]) -> None:
        for name, value in kwargs.items():
            if name.endswith("_id") and str(value).isdecimal() and float(str(value)) > LARGEST_ID:
                raise Http404


def _faults(request: HttpRequest) -> Iterator[str]:
    if fault := fault_in(request.path, MOST_QUERY_CHARACTERS):
        yield f"The address {fault}"
    yield from _faults_in_fields(request.GET, MOST_QUERY_CHARACTERS)
    if request.method == "POST" and not request.path.startswith("/api/v1/"):
        yield from _faults_in_fields(request.POST, MOST_CHARACTERS)


def _faults_in_fields(fields: QueryDict, most_characters: int) -> Iterator[str]:
    for name, values in fields.lists():
        if fault := fault_in(name, MOST_QUERY_CHARACTERS):
            yield f"A field's name {fault}"
        for value in values:
            if fault := fault_in(value, math.inf if name in LONG_FIELDS else most_characters):
                yield f"The field {quoted(name)} {fault}"
