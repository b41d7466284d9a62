import csv
import html
import io
import re
import zipfile

import docx
import pytest
from django.core.management import CommandError
from django.urls import reverse
from django.utils import timezone

from coding.models import Assignment, Batch
from exports.report import tasks
from exports.report.contents import build_report
from exports.report.layout import lay_out
from generation.models import Generator, Round, RoundModel, Run
from metrics.document.blocks import Bullets, Text
from metrics.plans import record_plan
from studies import audit
from studies.jobs.running import work_on
from tests.factories import run
from tests.metrics.studies import coder, exclude, rate, rated_image, redefine, results


@pytest.fixture
def written(tmp_path):
    def write(study, suffix, *options):
        run("report", study.slug, "--output", tmp_path / f"report.{suffix}", *options)
        return (tmp_path / f"report.{suffix}").read_bytes()

    return write


def words(study, **options):
    """All that a report prints, without drawing it."""
    found = []
    for part in lay_out(build_report(study, **options)[0]).parts:
        found += part.items if isinstance(part, Bullets) else [getattr(part, "text", "")]
        found += [cell.text for row in part.table.rows for cell in row] if part.kind == "table" else []
    return "\n".join(found)


def test_the_method_is_written_from_the_studys_records(full, paula):
    baseline, batch = Round.objects.get(name="baseline"), Batch.objects.get(name="main")
    Round.objects.filter(pk=baseline.pk).update(date="2024-04-02")
    RoundModel.objects.update_or_create(
        round=baseline, model=Generator.objects.get(name="A"), defaults={"version": "v3.5", "settings": {"steps": 28}}
    )
    Batch.objects.filter(pk=batch.pk).update(seed=20240402, coders_per_image=3)
    first, second, third = full.images.order_by("id")[:3]
    exclude(first, "The file was blank")
    Assignment.objects.create(batch=batch, member=paula, image=second, state="skipped")
    Assignment.objects.create(batch=batch, member=paula, image=third)
    rate(coder(full, "ben"), second, "yyy", independent=False)
    audit.record(full, paula, "unblinding.accepted")
    record_plan(full, paula, "autism", ["condition"], notes="We expect a gap.")
    redefine(full, "warmth")
    text = words(full)
    for fact in (
        *("72 images from 3 models (A, B and C) in 2 rounds", "2 April 2024", "v3.5", "steps: 28", "20240402"),
        *("12 prompts (6 “autism” and 6 “control”)", "version 2 of the codebook", "The team redefined “Warmth”"),
        *("213 ratings of 71 images by 3 coders", "skipped an image 1 time", "1 assignment still open"),
        *("metadata withheld", "1 investigator chose to unblind", "made or changed 1 rating after seeing"),
        *(
            "settled 1 disagreement",
            "The file was blank",
            "Notes: We expect a gap.",
            "a rating is all of their answers",
        ),
    ):
        assert fact in text
    assert re.search(r"Tropescope \d+\.\d+\S* on Python 3\.\d+", text)


def test_imported_ratings_are_not_called_blind(study):
    image = rated_image(study, "yyy")
    image.assignments.get().ratings.update(imported=True)
    assert "do not show whether those coders were blind" in words(study)
    assert "metadata withheld" not in words(study)


def test_coders_are_pseudonymous_and_groups_appear_only_when_asked_for(full):
    plain, with_groups = (repr(build_report(full, groups=groups)[0]) for groups in (False, True))
    assert not re.search(r"\b(ada|ben|cy|paula)\b", with_groups)
    assert coder(full, "ada").pseudonym in plain
    assert not re.search("autistic|expert", plain)
    assert "Small groups can identify people: “autistic” has 1 coder" in with_groups


def test_the_text_points_to_every_numbered_figure_and_table(full):
    layout = lay_out(build_report(full, groups=True)[0])
    text = " ".join(part.text for part in layout.parts if isinstance(part, Text))
    appendix = ("codebook.csv", "prompts.csv")
    for part in [*layout.figures, *(table for table in layout.tables if not table.file_name.endswith(appendix))]:
        assert re.search(rf"{part.label}\b", text), part.label


def test_the_html_report_needs_no_other_file_and_is_the_same_each_time(full, written):
    report = written(full, "html")
    assert all(re.match("data:|#", link) for link in re.findall(r'(?:src|href)="([^"]*)"', report.decode()))
    assert report.count(b'src="data:image/svg+xml') > 5
    assert b"<script" not in report
    assert written(full, "html") == report


def test_the_word_report_has_real_tables_and_keeps_awkward_text(full, written):
    full.title, full.simulated = "<b>A & B\x0b$x^$", True
    full.save()
    Generator.objects.filter(name="A").update(name="$x^$\x01 <i>")
    file = docx.Document(io.BytesIO(written(full, "docx")))
    assert file.paragraphs[0].text == "<b>A & B $x^$"
    assert "Simulated data" in file.sections[0].header.paragraphs[0].text
    captions = [paragraph.text for paragraph in file.paragraphs if paragraph.style.name == "Caption"]
    assert len(file.tables) == sum(caption.startswith("Table") for caption in captions) > 10
    assert len(file.inline_shapes) == sum(caption.startswith("Figure") for caption in captions) > 5
    agreement = next(table for table in file.tables if "α" in [cell.text for cell in table.rows[0].cells])
    alpha = results("agreement", full)["codes"]["white"]["alpha"]["estimate"]
    assert agreement.cell(2, 2).text.startswith(f"{alpha:.3f}".removeprefix("0"))


def test_the_zip_has_each_figure_twice_and_each_table(study, written):
    for letters in ("yyy", "ynn", "nnn"):
        rated_image(study, letters, "yyn")
    with zipfile.ZipFile(io.BytesIO(written(study, "zip"))) as archive:
        assert {"figure-01-agreement.svg", "figure-01-agreement.png", "captions.txt"} <= set(archive.namelist())
        (name,) = (name for name in archive.namelist() if re.fullmatch(r"table-\d+-means\.csv", name))
        (row,) = csv.DictReader(io.StringIO(archive.read(name).decode("utf-8-sig")))
    assert float(row["Mean"]) == results("stereotyping", study)["groups"][0]["mean"]["estimate"]


def test_a_snapshot_gives_the_same_report_after_coding_has_gone_on(study, written):
    image = rated_image(study, "yyy", "ynn")
    submitted = written(study, "html", "--freeze", "First submission")
    rate(coder(study, "ben"), image, "nnn")
    rated_image(study, "nnn", "nnn")
    redefine(study, "white")
    assert written(study, "html", "--snapshot", "First submission") == submitted
    assert b"2 ratings of 1 image" in submitted
    assert b"4 ratings of 2 images" in written(study, "html")
    assert not re.search(r"\b(ada|ben)\b", str(study.snapshots.get().document))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("report.pdf", [], "must end in .html, .docx or .zip"),
        ("missing/report.html", ["--freeze", "Second"], "its folder does not exist"),
        ("report.html", ["--snapshot", "Second"], "There is no snapshot “Second”. Snapshots: “First”"),
        ("report.html", ["--snapshot", "First", "--groups"], "frozen without results by coder group"),
        ("report.html", ["--freeze", "First"], "already a snapshot “First”"),
        ("report.html", ["--freeze", " "], "A snapshot needs a name"),
    ],
)
def test_a_mistake_names_its_cause_and_leaves_nothing_behind(study, tmp_path, name, options, message):
    run("report", study.slug, "--output", tmp_path / "first.html", "--freeze", "First")
    with pytest.raises(CommandError, match=message):
        run("report", study.slug, "--output", tmp_path / name, *options)
    assert [path.name for path in tmp_path.iterdir()] == ["first.html"]
    assert study.snapshots.count() == 1


def test_a_pi_downloads_freezes_and_deletes_in_the_browser(study, paula, client_of):
    client, index = client_of(paula), reverse("report:index", args=[study.slug])
    report = client.post(reverse("report:download", args=[study.slug]), {"format": "docx"})
    assert report["Content-Disposition"] == 'attachment; filename="audit-report.docx"'
    assert client.get(reverse("report:download", args=[study.slug]), {"format": "pdf"}).status_code == 400

    page = client.post(index, {"name": "Draft <1>"}, follow=True)
    (link,) = re.findall(r'href="([^"]*format=html)"', page.text)
    assert "snapshot “Draft <1>”" in html.unescape(client.get(link).text)
    assert "already a snapshot" in client.post(index, {"name": "Draft <1>"}).text

    delete = reverse("report:delete_snapshot", args=[study.slug, study.snapshots.get().pk])
    assert "Delete it for good" in client.get(delete).text
    assert study.snapshots.exists()
    client.post(delete)
    assert client.get(link).status_code == 404
    assert study.events.filter(action__in=["snapshot.frozen", "snapshot.deleted"], actor=paula).count() == 2


def test_another_studys_pi_cannot_reach_a_snapshot_through_their_own_study(study, paula, otto, client_of):
    client_of(paula).post(reverse("report:index", args=[study.slug]), {"name": "Ours"})
    for view in ("report:snapshot", "report:delete_snapshot"):
        assert client_of(otto).post(reverse(view, args=[otto.study.slug, study.snapshots.get().pk])).status_code == 404


def test_refusals_are_reported_and_named_among_what_was_left_out(full):
    made = RoundModel.objects.get_or_create(round=full.rounds.first(), model=full.generators.get(name="A"))[0]
    generated = Run.objects.create(
        round_model=made, provider="diffusers", source="/home/kim/sd", images_per_prompt=5, seed=77
    )
    prompt = full.prompts.filter(condition="autism").first()
    for number, state in enumerate(["generated", "generated", "refused", "filtered", "failed"]):
        generated.items.create(prompt=prompt, number=number, seed=1, turn=0, state=state, finished_at=timezone.now())
    text = words(full)
    assert "refused or filtered 2 of 4 answered requests (50.0%)" in text
    assert "local folder sd (diffusers)" in text
    assert "kim" not in text
    assert results("stereotyping", full)["left_out"][0].startswith("2 “autism” requests that A refused or filtered.")
    assert "refused" not in str(results("stereotyping", full, "--model", "B")["left_out"])


def test_a_large_studys_report_and_snapshot_are_made_as_jobs(study, paula, client_of, monkeypatch):
    monkeypatch.setattr(tasks, "LARGE_STUDY_IMAGES", 1)
    rated_image(study, "yyy", "ynn")
    client = client_of(paula)
    client.post(reverse("report:download", args=[study.slug]), {"format": "html"})
    client.post(reverse("report:index", args=[study.slug]), {"name": "Large"})
    assert not study.snapshots.exists()
    for job in study.jobs.all():
        work_on(job.pk)
    assert study.snapshots.get().name == "Large"
    made = client.get(reverse("jobs:download", args=[study.slug, study.jobs.get(kind="report").pk]))
    assert b"2 ratings of 1 image" in b"".join(made.streaming_content)
