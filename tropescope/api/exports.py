from typing import Any

from django.http import Http404, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from exports.tables import TABLES
from exports.views import stream_csv, stream_dictionary
from exports.writing import FORMATS, Export, start_export
from tropescope.api.base import UNBLIND, FileApiView, StudyApiView, validated
from tropescope.api.jobs import JobSerializer

TABLE = OpenApiParameter("table", location="path", enum=list(TABLES))
CSV = {(200, "text/csv"): OpenApiTypes.STR}
WHAT = "the exports"


class DisclosureSerializer(serializers.Serializer):
    names = serializers.BooleanField(default=False, help_text="Coders’ names in place of pseudonyms.")
    groups = serializers.BooleanField(default=False, help_text="Add each coder’s groups.")
    notes = serializers.BooleanField(default=False, help_text="Add the coders’ notes.")


class ExportSerializer(DisclosureSerializer):
    format = serializers.ChoiceField(FORMATS)
    table = serializers.ChoiceField(list(TABLES), default="ratings", help_text="For csv, xlsx, sav and parquet.")
    images = serializers.BooleanField(default=False, help_text="Put the image files in an archive.")
    excluded_files = serializers.BooleanField(default=True, help_text="With `images`, those of excluded images too.")
    neutral_names = serializers.BooleanField(
        default=False, help_text="Number an archive’s images, since their own names can hold a Midjourney user name."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # Ignoring these would publish what the caller meant to hold back.
        if attrs["format"] != "archive" and (attrs["neutral_names"] or not attrs["excluded_files"]):
            raise serializers.ValidationError("neutral_names and excluded_files are only for the format archive.")
        return attrs


@extend_schema(tags=["Exports"])
class ExportsView(StudyApiView):
    @extend_schema("start_export", [UNBLIND], ExportSerializer, {202: JobSerializer}, summary="Start an export")
    def post(self, request: Request, slug: str) -> Response:
        """Ask for the job until its state is `done`, then download its `file_url`."""
        export = Export(**validated(ExportSerializer, request.data))
        if export.shows_images:
            self.unblind(WHAT)
        return Response(JobSerializer(start_export(self.member, export), context={"member": self.member}).data, 202)


@extend_schema(tags=["Exports"])
class TableView(FileApiView):
    @extend_schema("get_table", [TABLE, DisclosureSerializer, UNBLIND], responses=CSV, summary="Stream a table as CSV")
    def get(self, request: Request, slug: str, table: str) -> HttpResponseBase:
        if table not in TABLES:
            raise Http404
        export = Export("csv", table, **validated(DisclosureSerializer, request.query_params))
        if export.shows_images:
            self.unblind(WHAT)
        return stream_csv(self.member, export)


@extend_schema(tags=["Exports"])
class DictionaryView(FileApiView):
    @extend_schema("get_dictionary", [TABLE], responses=CSV, summary="Get a table’s data dictionary")
    def get(self, request: Request, slug: str, table: str) -> HttpResponseBase:
        if table not in TABLES:
            raise Http404
        return stream_dictionary(self.member, table)
