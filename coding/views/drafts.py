from contextlib import suppress
from uuid import UUID

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from coding.models import Assignment, ErasedAssignment
from studies.access import public

MOST_AT_ONCE = 50


@public
@require_GET
@never_cache
def erased_assignments(request: HttpRequest) -> JsonResponse:
    """Which drafts a browser must drop. It takes no login, as erasure deletes that, and ids cannot be guessed."""
    asked = set()
    for text in request.GET.getlist("id")[:MOST_AT_ONCE]:
        with suppress(ValueError):
            asked.add(UUID(text))
    # An id that is merely unknown is not among them: its answers may be for another data folder on this address.
    deleted = ErasedAssignment.objects.filter(pk__in=asked)
    nameless = Assignment.objects.filter(pk__in=asked, member__identity_erased=True)
    erased = {*deleted.values_list("pk", flat=True), *nameless.values_list("pk", flat=True)}
    return JsonResponse({"erased": sorted(erased)})
