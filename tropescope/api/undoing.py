from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from studies.models import Import
from tropescope.api.base import PageQuery, StudyApiView, page_of, paged, validated
from tropescope.moving.undo import preview_undo, refuse_if_blocked, undo_import


class ImportSerializer(serializers.ModelSerializer):
    undone = serializers.SerializerMethodField()

    class Meta:
        model = Import
        fields = read_only_fields = ["id", "kind", "source", "at", "undone"]

    def get_undone(self, record: Import) -> bool:
        return record.undone_at is not None


class UndoSerializer(serializers.Serializer):
    dry_run = serializers.BooleanField(default=False)


class UndoOutcomeSerializer(serializers.Serializer):
    goes = serializers.ListField(child=serializers.CharField())
    restored = serializers.ListField(child=serializers.CharField())
    stays = serializers.ListField(child=serializers.CharField())


@extend_schema(tags=["Imports"])
class ImportsView(StudyApiView):
    @extend_schema("list_imports", [PageQuery], responses=page_of(ImportSerializer), summary="List imports")
    def get(self, request: Request, slug: str) -> Response:
        return paged(self, self.member.study.imports.all(), ImportSerializer)


@extend_schema(tags=["Imports"])
class UndoView(StudyApiView):
    @extend_schema("undo_import", request=UndoSerializer, responses=UndoOutcomeSerializer, summary="Undo an import")
    def post(self, request: Request, slug: str, import_id: int) -> Response:
        """If someone’s later work stands in the way, the reply is 400 and names it."""
        record = get_object_or_404(self.member.study.imports, pk=import_id)
        dry_run = validated(UndoSerializer, request.data)["dry_run"]
        outcome = preview_undo(record) if dry_run else undo_import(record, self.member)
        refuse_if_blocked(record, outcome.obstacles)
        return Response(UndoOutcomeSerializer(outcome).data)
