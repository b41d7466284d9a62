"""The PI's view of images, with everything that coders are not told."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from coding import browsing, codec
from coding.assigning.changes import exclude_image, include_image
from coding.blinding import record_exposure, unblinding
from coding.discussion import adjudication, review
from coding.models import NO, Assignment, Batch, Rating
from coding.versions import current_version, published_versions
from coding.views.pictures import picture_response
from generation.models import Generator, Image, Round
from studies.access import pi_view
from studies.forms import errors_as_messages
from studies.models import Member, Study

THUMBNAIL_SIZE = 360
browser_warning = unblinding("the image browser")


class SearchForm(forms.Form):
    round = forms.ModelChoiceField(Round.objects.none(), required=False, empty_label="All")
    model = forms.ModelChoiceField(Generator.objects.none(), required=False, empty_label="All")
    condition = forms.ChoiceField(required=False)
    code = forms.ChoiceField(required=False)
    show = forms.ChoiceField(
        choices=[("", "All images"), ("disagree", "Disagreements"), ("excluded", "Excluded"), ("unrated", "Not coded")],
        required=False,
    )
    text = forms.CharField(label="Name or prompt", required=False, max_length=200)

    def __init__(self, study: Study, data: Any) -> None:
        super().__init__(data)
        self.codes = current_version(study).by_key
        conditions = sorted(set(study.prompts.exclude(condition="").values_list("condition", flat=True)))
        fields: dict[str, Any] = self.fields
        fields["round"].queryset, fields["model"].queryset = study.rounds.all(), study.generators.all()
        fields["condition"].choices = [("", "All"), *zip(conditions, conditions, strict=True)]
        fields["code"].choices = [("", "Any"), *((key, code.name) for key, code in self.codes.items() if code.active)]
        fields["import"] = forms.ModelChoiceField(
            study.imports.all(),
            required=False,
            widget=forms.HiddenInput,
            error_messages={"invalid_choice": "The study has no such import."},
        )

    def search(self) -> browsing.Search:
        data = dict(self.cleaned_data)
        return browsing.Search(code=self.codes.get(data.pop("code")), imported_by=data.pop("import"), **data)


@pi_view
@browser_warning
def browse(request: HttpRequest, member: Member) -> HttpResponse:
    form = SearchForm(member.study, request.GET)
    search = form.search() if form.is_valid() else None
    page = Paginator(browsing.find_images(member.study, search) if search else [], 24).get_page(request.GET.get("page"))
    if search and search.reveals_answers:
        record_exposure(member, page, "image browser")
    images = member.study.images.select_related("round", "model", "prompt").in_bulk(list(page))
    context = {"form": form, "page": page, "images": [images[pk] for pk in page], "search": search}
    context["asked"] = [
        (key, value) for key, value in request.GET.dict().items() if value and key not in ("image", "all")
    ]
    return render(request, "coding/browse.html", context | {"pictures": "pictures" in request.GET})


@pi_view
@browser_warning
def pair(request: HttpRequest, member: Member) -> HttpResponse:
    prompts = member.study.prompts.exclude(pair="").order_by("id")
    drawn = set(prompts.filter(Exists(Image.objects.filter(prompt=OuterRef("pk")))).values_list("pair", flat=True))
    pairs = {prompt.pair: prompt.text for prompt in reversed(prompts) if prompt.pair in drawn}
    chosen = request.GET.get("pair", "")
    conditions, rows = browsing.pair_grid(member.study, chosen) if chosen in pairs else ([], [])
    texts = {prompt.condition: prompt.text for prompt in prompts if prompt.pair == chosen}
    columns = [(condition, texts.get(condition, "")) for condition in conditions]
    context = {"pairs": sorted(pairs.items()), "chosen": chosen, "columns": columns, "rows": rows}
    return render(request, "coding/pair.html", context)


@pi_view
@browser_warning
def image_page(request: HttpRequest, member: Member, image_id: int) -> HttpResponse:
    image = get_object_or_404(member.study.images.select_related("file", "round", "model", "prompt"), pk=image_id)
    if request.method == "POST":
        with errors_as_messages(request):
            if "include" in request.POST:
                include_image(image, member)
            else:
                exclude_image(image, member, request.POST.get("reason", ""))
            messages.success(request, "The image is excluded." if image.excluded_at else "The image is included again.")
        return redirect(request.path)
    record_exposure(member, [image.pk], "image page")
    batch_ids = member.study.batches.filter(kind__in=Batch.RESULT_KINDS).values_list("id", flat=True)
    codes = current_version(member.study).by_key
    context = {
        "image": image,
        "answers": review.side_by_side(image, list(batch_ids)),
        "history": _history(image),
        "unrated": image.assignments.filter(state__in=[Assignment.State.OPEN, Assignment.State.SKIPPED]).select_related(
            "member", "batch"
        ),
        "decisions": [(codes[d.code_key], d) for d in image.decisions.select_related("author")],
        "dissents": [(codes[d.code_key], d) for d in image.dissents.select_related("author")],
        "comments": image.comments.select_related("author"),
        "handle": adjudication.handles([image.pk]).get(image.pk),
    }
    return render(request, "coding/image.html", context)


@pi_view
@browser_warning
def picture(request: HttpRequest, member: Member, image_id: int) -> HttpResponse:
    size = THUMBNAIL_SIZE if "small" in request.GET else member.study.image_size
    return picture_response(get_object_or_404(member.study.images, pk=image_id).file, size)


@pi_view
@browser_warning
def notes(request: HttpRequest, member: Member) -> HttpResponse:
    text = request.GET.get("text", "").replace("\x00", "")
    found = browsing.find_notes(member.study, text).select_related("assignment__image", "assignment__member")
    page = Paginator(found, 50).get_page(request.GET.get("page"))
    record_exposure(member, (rating.assignment.image_id for rating in page), "notes")
    return render(request, "coding/notes.html", {"page": page, "text": text})


def _history(image: Image) -> list[dict[str, Any]]:
    """Every revision in every batch, oldest first, with what it changed."""
    versions, earlier = published_versions(image.study), dict[Any, dict[str, str]]()
    ratings = Rating.objects.filter(assignment__in=image.assignments.all()).order_by("created_at", "revision")
    history = []
    for rating in ratings.select_related("assignment__member", "assignment__batch"):
        version = versions[rating.version_id]
        answers, before = codec.unpack(version, rating.answers), earlier.get(rating.assignment_id, {})
        changed = [
            code for code in version.all_codes if code.key in answers and answers[code.key] != before.get(code.key, NO)
        ]
        earlier[rating.assignment_id] = answers
        history.append(
            {"rating": rating, "version": version, "changes": [(code, answers[code.key]) for code in changed]}
        )
    return history
