"""An archive under neutral names, and one without the files of excluded images."""

import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command
from PIL import ExifTags
from PIL import Image as Pillow
from PIL.PngImagePlugin import PngInfo

from coding.assigning.changes import exclude_image
from coding.models import Decision
from exports.archive.neutral_names import NeutralNames
from exports.archive.pictures import without_words
from exports.archive.restoring import restore_study
from generation import files
from metrics.document import blocks
from metrics.document.storage import from_json, to_json
from metrics.measures.models import Embedding
from studies import audit
from studies.jobs.models import Job
from studies.models import Study
from tests.exchange.helpers import results, unzipped
from tests.exchange.rich_study import rich_study
from tests.exchange.test_archive import EVERYTHING, OUTCOMES, recompute
from tests.factories import make_image, picture, run

pytestmark = pytest.mark.django_db
USER = "kim_quartz"
JOB = "0b5e1c9a-1111-4222-8333-{:012}"


def midjourney_name(number):
    return f"{USER}_a_photo_of_an_autistic_person_{JOB.format(number)}_2.png"


def signed_png():
    text = PngInfo()
    text.add_text("Author", USER)
    text.add_text("Description", f"a photo of an autistic person Job ID: {JOB.format(0)}")
    text.add_itxt("XML:com.adobe.xmp", f"<dc:creator>{USER}</dc:creator>")
    return picture(pnginfo=text)


def pixels(content):
    with Pillow.open(io.BytesIO(content)) as opened:
        return opened.size, opened.tobytes()


@pytest.fixture
def midjourney_study():
    """It has the user's name wherever an image's name or file can go."""
    study = rich_study(without_tags=["set=s1"])
    images = list(study.images.exclude(file=None).order_by("name"))
    for number, image in enumerate(images):
        signed = files.store(signed_png())
        Embedding.objects.filter(file=image.file).update(file=signed)
        image.name, image.file_name = midjourney_name(number), f"{USER} downloads/{midjourney_name(number)}"
        image.embedded = {"tool": "Midjourney", "name_words": f"{USER}_a_photo", "job": JOB.format(number)}
        image.file = signed
        image.save()
    make_image(study, f"renamed by {USER}")
    exclude_image(images[1], None, f"The same as {images[0].name}, and as {images[2].name[:30]}…")
    audit.record(study, None, "image.excluded", image=f"{USER} removed since")
    Decision.objects.update(reason=f"See {images[0].file_name}.")
    cells = [[blocks.Cell("1"), blocks.Cell(f"renamed by {USER}")]]
    rows = [[1, f"renamed by {USER}"]]
    table = blocks.Table("Examples", ["Cluster", "Image"], [True, False], cells, "", {}, ["cluster", "image"], rows)
    study.snapshots.filter(name="plain").update(document=to_json(table))
    return study


@pytest.mark.parametrize("flags", [(), EVERYTHING])
def test_no_byte_of_a_neutral_archive_holds_the_user_name_or_a_job_id(midjourney_study, tmp_path, flags):
    def holding(*more):
        run("export", "rich", "--output", tmp_path / "a.zip", *flags, *more)
        entries = unzipped(tmp_path / "a.zip").items()
        secrets = (b"kim_", b"quartz", JOB[:8].encode())
        return {name for name, content in entries for secret in secrets if secret in name.encode() + content}

    assert {"tables/ratings.csv", "records/log.jsonl", "records/snapshots.jsonl", "results.json"} <= holding()
    assert holding("--neutral-names") == set()


def test_a_neutral_archive_recomputes_and_restores_with_the_same_results_and_pixels(midjourney_study, tmp_path):
    run("export", "rich", "--output", path := tmp_path / "a.zip", *EVERYTHING, "--neutral-names")
    assert recompute(path).returncode == 0
    run("import_study", path, "--name", "copy")
    assert results("copy", *OUTCOMES) == results("rich", *OUTCOMES)

    copy = Study.objects.get(slug="copy")
    pairs = list(zip(midjourney_study.images.order_by("name"), copy.images.order_by("name"), strict=True))
    assert [new.name for _, new in pairs] == [f"image-{number:04}" for number in range(1, 27)]
    for old, new in (pair for pair in pairs if pair[0].file):
        assert pixels(files.original(new.file)) == pixels(files.original(old.file))
        assert (new.file == old.file) == old.name.startswith("renamed")
    assert Embedding.objects.filter(instrument__study=copy, file__images__study=copy).count() == 1
    assert copy.images.get(name="image-0002").exclusion_reason == "The same as image-0001, and as [name 1]"
    assert Decision.objects.filter(image__study=copy).first().reason == "See image-0001."
    table = from_json(copy.snapshots.get(name="plain").document)
    assert (table.rows[0][1].text, table.csv_rows) == ("image-0026", [[1, "image-0026"]])


def test_a_name_that_is_also_an_answer_or_part_of_a_word_changes_only_where_it_names_an_image(study):
    for name in ("1", "1.png", "control"):
        make_image(study, name)
    names = NeutralNames(study)
    row = names.row(["image", "value", "condition", "note"], ["1", "1", "control", "1.png, not 11.png or no_people"])
    assert row == ["image-0001", "1", "control", "image-0002, not 11.png or no_people"]


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "PNG"])
def test_a_picture_loses_its_exif_and_stays_upright(format):
    exif = Pillow.Exif()
    exif[ExifTags.Base.Artist], exif[ExifTags.Base.Orientation] = USER, 6
    content = picture((48, 32), format, exif=exif)
    file, published = without_words(files.inspect(content), content)
    assert USER.encode() in content and USER.encode() not in published
    assert (file.sha256, file.width, file.height) == (files.inspect(published).sha256, 32, 48)


def shipped(entries):
    return {name.rpartition("/")[2][:64] for name in entries if name.endswith(".png")}


def test_the_files_of_excluded_images_can_stay_out(study, tmp_path):
    kept, gone, part = (make_image(study, name) for name in ("kept", "gone", "other part"))
    twin = make_image(study, "twin", content=files.original(kept.file))
    grid = files.store(picture())
    study.images.filter(pk__in=[gone.pk, part.pk]).update(grid_file=grid)
    for image in (gone, twin):
        exclude_image(image, None, "Wrong model")

    run("export", "audit", "--output", path := tmp_path / "a.zip", "--images")
    assert shipped(unzipped(path)) == {kept.file_id, gone.file_id, part.file_id, grid.pk}
    run("export", "audit", "--output", path, "--images", "--no-excluded-files")
    entries = unzipped(path)
    assert shipped(entries) == {kept.file_id, part.file_id}
    described = [json.loads(line) for line in entries["images/metadata.jsonl"].splitlines()]
    assert all(f"images/{each['file_name']}" in entries for each in described)
    assert "gone" in [
        row["image"] for row in csv.DictReader(entries["tables/images.csv"].decode("utf-8-sig").splitlines())
    ]
    assert b"excluded images are left out" in entries["README.md"]

    copy, summary = restore_study(path, None, slug="copy")
    assert any("come back without a picture" in warning for warning in summary.warnings)
    restored = copy.images.get(file=None)
    assert (restored.name, restored.exclusion_reason) == ("gone", "Wrong model")


def test_the_page_leaves_excluded_files_out_and_the_api_keeps_them_unless_asked(study, paula, client_of):
    def started(response):
        assert response.status_code in (202, 302)
        arguments = Job.objects.latest("pk").arguments
        return arguments["excluded_files"], arguments["neutral_names"]

    client, page, api = client_of(paula), "/studies/audit/export/", "/api/v1/studies/audit/exports/"
    asked = {"format": "archive", "images": True}
    assert started(client.post(page, asked | {"form": "archive"})) == (False, False)
    both = {"excluded_files": True, "neutral_names": True}
    assert started(client.post(page, asked | both | {"form": "archive"})) == (True, True)
    assert started(client.post(api, asked, "application/json")) == (True, False)
    neutral = {"excluded_files": False, "neutral_names": True}
    assert started(client.post(api, asked | neutral, "application/json")) == (False, True)
    assert client.post(api, neutral | {"format": "qdpx"}, "application/json").status_code == 400


def test_midjourney_names_tick_the_option_on_the_page_and_bring_a_warning_from_the_command(
    study, paula, client_of, tmp_path
):
    def offered():
        ticked = client_of(paula).get("/studies/audit/export/").context["forms"]["archive"]["neutral_names"].value()
        warnings = io.StringIO()
        call_command("export", "audit", "--output", tmp_path / "a.zip", stdout=io.StringIO(), stderr=warnings)
        return bool(ticked), "--neutral-names" in warnings.getvalue()

    make_image(study, "1.png")
    assert offered() == (False, False)
    make_image(study, midjourney_name(1))
    assert offered() == (True, True)


def test_a_format_that_would_keep_the_names_refuses_the_option(study, tmp_path):
    with pytest.raises(CommandError, match="--neutral-names is for an archive"):
        run("export", "audit", "--output", tmp_path / "a.csv", "--neutral-names")
