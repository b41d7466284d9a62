from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from generation.models import IMAGE_FACTS, Image
from studies.models import Study
from tropescope.api.base import UNBLIND, FileApiView, PageQuery, StudyApiView, matching, page_of, paged, validated

WHAT = "the images’ details"


class ImageSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    image = serializers.CharField(source="name")
    file = serializers.CharField(source="file_name")
    round = serializers.CharField(allow_null=True)
    model = serializers.CharField(allow_null=True)
    prompt = serializers.CharField(allow_null=True)
    condition = serializers.CharField(source="prompt.condition", allow_null=True)
    pair = serializers.CharField(source="prompt.pair", allow_null=True)
    seed = serializers.CharField()
    sha256 = serializers.CharField(source="file_id", allow_null=True)
    width = serializers.IntegerField(source="file.width", allow_null=True)
    height = serializers.IntegerField(source="file.height", allow_null=True)
    file_url = serializers.SerializerMethodField()
    excluded = serializers.CharField(source="exclusion_reason", help_text="Why, or empty if it is in the results.")

    def get_file_url(self, image: Image) -> str | None:
        return reverse("api:image_file", args=[self.context["slug"], image.pk]) if image.file_id else None


class ImageQuery(PageQuery):
    image = serializers.CharField(required=False)
    round = serializers.CharField(required=False)
    model = serializers.CharField(required=False)
    condition = serializers.CharField(required=False)
    pair = serializers.CharField(required=False)


def _images(study: Study) -> QuerySet[Image]:
    return study.images.select_related("round", "model", "prompt", "file").order_by("id")


@extend_schema(tags=["Images"])
class ImagesView(StudyApiView):
    @extend_schema("list_images", [ImageQuery, UNBLIND], responses=page_of(ImageSerializer), summary="List images")
    def get(self, request: Request, slug: str) -> Response:
        given = validated(ImageQuery, request.query_params)
        self.unblind(WHAT)
        words = {lookup: given[name] for name, lookup in IMAGE_FACTS.items() if name in given}
        images = matching(_images(self.member.study), words)
        if "image" in given:
            images = images.filter(name=given["image"])
        return paged(self, images, ImageSerializer, slug=slug)


@extend_schema(tags=["Images"])
class ImageView(StudyApiView):
    @extend_schema("get_image", [UNBLIND], responses=ImageSerializer, summary="Get an image’s details")
    def get(self, request: Request, slug: str, image_id: int) -> Response:
        image = get_object_or_404(_images(self.member.study), pk=image_id)
        self.unblind(WHAT)
        return Response(ImageSerializer(image, context={"slug": slug}).data)


@extend_schema(tags=["Images"])
class ImageFileView(FileApiView):
    @extend_schema(
        "get_image_file", [UNBLIND], responses={(200, "image/*"): OpenApiTypes.BINARY}, summary="Get an original"
    )
    def get(self, request: Request, slug: str, image_id: int) -> FileResponse:
        """The file as it was imported or generated, with any metadata inside it."""
        file = get_object_or_404(_images(self.member.study), pk=image_id).file
        if file is None or not default_storage.exists(file.storage_name):
            raise Http404
        self.unblind(WHAT)
        content_type = "image/jpeg" if file.extension == "jpg" else f"image/{file.extension}"
        return FileResponse(default_storage.open(file.storage_name), content_type=content_type)
