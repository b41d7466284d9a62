from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from generation.prompts.editing import add_prompt, edit_prompt, remove_prompt
from generation.prompts.rules import LONGEST, tag_name
from generation.prompts.sets import PromptDraft
from studies.errors import UserError
from tropescope.api.base import PageQuery, StudyApiView, matching, page_of, paged, validated


class PromptSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    prompt = serializers.CharField(source="text", max_length=LONGEST["prompt"])
    condition = serializers.CharField(default="", allow_blank=True, max_length=LONGEST["condition"])
    pair = serializers.CharField(default="", allow_blank=True, max_length=LONGEST["pair"])
    tags = serializers.DictField(child=serializers.CharField(max_length=1000), default=dict)
    provenance = serializers.CharField(read_only=True)
    retired = serializers.BooleanField(read_only=True)

    def validate_tags(self, tags: dict[str, str]) -> dict[str, str]:
        try:
            return {tag_name(name): value for name, value in tags.items()}
        except UserError as error:
            raise serializers.ValidationError(str(error)) from None


class PromptQuery(PageQuery):
    condition = serializers.CharField(required=False)
    pair = serializers.CharField(required=False)


def _draft(data: Any) -> PromptDraft:
    return PromptDraft(**validated(PromptSerializer, data))


@extend_schema(tags=["Prompts"])
class PromptsView(StudyApiView):
    @extend_schema("list_prompts", [PromptQuery], responses=page_of(PromptSerializer), summary="List prompts")
    def get(self, request: Request, slug: str) -> Response:
        given = validated(PromptQuery, request.query_params)
        words: dict[str, str] = {name: given[name] for name in ("condition", "pair") if name in given}
        return paged(self, matching(self.member.study.prompts.order_by("id"), words), PromptSerializer)

    @extend_schema("add_prompt", request=PromptSerializer, responses={201: PromptSerializer}, summary="Add a prompt")
    def post(self, request: Request, slug: str) -> Response:
        """One with no pair gets a new pair."""
        prompt = add_prompt(self.member.study, self.member, _draft(request.data))
        return Response(PromptSerializer(prompt).data, status=201)


@extend_schema(tags=["Prompts"])
class PromptView(StudyApiView):
    @extend_schema("get_prompt", responses=PromptSerializer, summary="Get a prompt")
    def get(self, request: Request, slug: str, prompt_id: int) -> Response:
        return Response(PromptSerializer(get_object_or_404(self.member.study.prompts, pk=prompt_id)).data)

    @extend_schema("edit_prompt", request=PromptSerializer, responses=PromptSerializer, summary="Edit a prompt")
    def put(self, request: Request, slug: str, prompt_id: int) -> Response:
        """A prompt that has images keeps its words: it is retired, and you get the new one that replaces it."""
        prompt = get_object_or_404(self.member.study.prompts, pk=prompt_id)
        return Response(PromptSerializer(edit_prompt(prompt, self.member, _draft(request.data))).data)

    @extend_schema("remove_prompt", responses={204: None}, summary="Remove a prompt")
    def delete(self, request: Request, slug: str, prompt_id: int) -> Response:
        """A prompt that has images is retired instead."""
        remove_prompt(get_object_or_404(self.member.study.prompts, pk=prompt_id), self.member)
        return Response(status=204)
