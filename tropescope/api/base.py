"""What these views share: pages, validation, and the guard for a PI who also codes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, inline_serializer
from rest_framework import exceptions, pagination, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from coding.blinding import open_assignments
from studies import audit
from studies.api import ApiView, PiApiView
from studies.tables.cells import word_key
from studies.text import counted

UNBLIND = OpenApiParameter("unblind", bool, description="Needed if you still have images to code. The log records it.")


class Pages(pagination.PageNumberPagination):
    page_size, page_size_query_param, max_page_size = 100, "page_size", 1000


class PageQuery(serializers.Serializer):
    page = serializers.IntegerField(required=False, min_value=1, max_value=10**9)
    page_size = serializers.IntegerField(required=False, min_value=1, max_value=1000, help_text="100 by default.")


class SummarySerializer(serializers.Serializer):
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="By a label such as “New images”.")
    warnings = serializers.ListField(child=serializers.CharField())
    changes = serializers.BooleanField(help_text="False if the study already held all of it.")


class StillCoding(exceptions.APIException):
    status_code = 409


def page_of(item: type[serializers.BaseSerializer[Any]]) -> serializers.Serializer[Any]:
    return inline_serializer(
        f"{item.__name__.removesuffix('Serializer')}Page",
        {
            "count": serializers.IntegerField(),
            "next": serializers.URLField(allow_null=True),
            "previous": serializers.URLField(allow_null=True),
            "results": item(many=True),
        },
    )


def validated(serializer: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    checked = serializer(data=data)
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)


def paged(
    view: ApiView,
    rows: Any,
    item: type[serializers.BaseSerializer[Any]],
    before_showing: Callable[[Sequence[Any]], object] = len,
    **context: object,
) -> Response:
    validated(PageQuery, view.request.query_params)
    pages = Pages()
    page: list[Any] = pages.paginate_queryset(rows, view.request) or []
    before_showing(page)
    return pages.get_paginated_response(item(page, many=True, context=context).data)


def matching(rows: QuerySet[Any], words: Mapping[str, str]) -> QuerySet[Any]:
    """The rows that have each lookup's word, whatever its case or spacing unless the study spells one exactly so."""
    wanted = {}
    for lookup, word in words.items():
        known = set(rows.order_by().values_list(lookup, flat=True).distinct()) - {None}
        alike = [word] if word in known else [name for name in known if word_key(name) == word_key(word)]
        wanted[f"{lookup}__in"] = alike
    return rows.filter(**wanted)


class SignedInApiView(ApiView):
    access_rule = "signed_in"


class StudyApiView(PiApiView):
    def unblind(self, what: str) -> None:
        """Call this before showing how single images were made or answered."""
        if count := open_assignments(self.member).count():
            if self.request.query_params.get("unblind", "").lower() not in ("true", "1"):
                waiting = counted(count, "image")
                raise StillCoding(
                    f"You have {waiting} to code, and {what} would unblind you. To go on, add unblind=true."
                )
            audit.record(self.member.study, self.member, "unblinding.accepted", opened=what, open_assignments=count)


class FileApiView(StudyApiView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # A client that accepts only the file's own type must not be refused for want of JSON.
        return super().perform_content_negotiation(request, force=True)
