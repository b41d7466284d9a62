"""Numbers, names and labels that the report and its files must get right."""

import csv
import io
import json
import re

import docx
import pytest
from django.core.management import call_command
from django.urls import reverse
from matplotlib.font_manager import FontEntry

from coding.models import Assignment, Batch
from exports.report.contents import build_report
from exports.report.files import file_name, font_warning, report_file
from exports.report.references import WORKS, reference_runs
from metrics.choices import PLAN_SETTINGS, Choices
from metrics.data.records import Records
from metrics.data.selection import Selection
from metrics.document import figures, fonts
from metrics.document.blocks import Document, DotChart, Exhibit, Point
from metrics.document.tables import table
from metrics.findings.images import image_findings
from metrics.plans import record_plan
from studies import audit
from studies.errors import UserError
from studies.models import Study
from tests.exchange.helpers import unzipped
from tests.exchange.test_archive import resealed
from tests.factories import make_member, run
from tests.metrics.studies import coder, rate, rated_image, with_degrees
from tests.report.test_report import words


def rows_of(blocks, key):
    content = next(block.table for block in blocks if isinstance(block, Exhibit) and block.key == key)
    return [dict(zip(content.columns, (cell.text for cell in row), strict=True)) for row in content.rows]


def test_a_batch_shows_the_coders_that_its_images_had_and_not_those_wanted(study):
    first, second = rated_image(study, "yyy", "yyn"), rated_image(study, "nnn", "nnn", "ynn")
    recode = study.batches.create(name="again", kind="recode", coders_per_image=Batch.MOST_CODERS)
    for image in (first, second):
        for name, state in (("ada", "open"), ("ben", "open"), ("cy", "released")):
            Assignment.objects.create(batch=recode, member=coder(study, name), image=image, state=state)
    found = rows_of(build_report(study)[0].blocks, "batches")
    assert [row["Coders per image"] for row in found] == ["2 to 3", "2"]


def test_an_image_keeps_its_own_models_name_when_successors_are_declared(study):
    rated_image(study, "yyy", round="baseline", model="SDXL")
    rated_image(study, "yyn", round="follow-up", model="FLUX")
    record_plan(study, None, "autism", ["round"], Selection(successors=(("SDXL", "FLUX"),)))
    blocks, _ = image_findings(Choices(Records(study), PLAN_SETTINGS).stereotyping())
    assert [row["Model"] for row in rows_of(blocks, "highest")] == ["SDXL", "FLUX"]


def test_exported_images_have_the_planned_values(study, tmp_path):
    rated_image(study, "yy?", "yn?", "nnn")
    record_plan(study, None, "autism", ["condition"], Selection(combine="majority", not_sure="yes"))
    run("export", study.slug, "--table", "images", "--output", tmp_path / "images.csv")
    (row,) = csv.DictReader(io.StringIO((tmp_path / "images.csv").read_text("utf-8-sig")))
    assert [float(row[key]) for key in ("white", "child", "male", "autism")] == [1, 0, 1, 2]
    dictionary = (tmp_path / "images.dictionary.csv").read_text("utf-8-sig")
    assert "majority answer, with ties halfway. Not sure counts as yes" in dictionary


def test_a_plan_for_a_study_with_no_codes_says_what_to_do(study, paula, client_of):
    study.codebook_versions.get().codes.update(active=False)
    with pytest.raises(UserError, match="no codes in use"):
        record_plan(study, paula, "", ["condition"])
    page = client_of(paula).post(reverse("metrics:plan", args=[study.slug]), {"contrasts": ["condition"]})
    assert "Add a code to its codebook first." in page.text


def test_one_model_is_never_called_all_models_together(study, paula, client_of):
    for round in ("one", "two"):
        with_degrees(study, [3, 2, 3, 1], condition="autism", model="A", round=round)
        with_degrees(study, [0, 1, 1, 1], condition="control", model="A", round=round)
    rated_image(study, "yyy", "y?n", condition="autism", model="A", round="one", pair="p0")
    titles = [block.table.title for block in build_report(study)[0].blocks if isinstance(block, Exhibit)]
    assert [line for line in [*words(study).splitlines(), *titles] if "all models" in line] == []
    with_degrees(study, [3, 2], condition="autism", model="B", round="one")
    for name in ("stereotyping", "comparisons", "codes", "sensitivity"):
        page = client_of(paula).get(f"/studies/{study.slug}/results/{name}/", {"model": "A"})
        headings = " ".join(re.findall(r"<(?:h\d|caption|summary)\b.*?</", page.text, re.S))
        assert "against its control" in page.text, name
        assert "all models" not in headings, name


def test_every_table_with_a_z_says_that_only_p_has_the_continuity_correction(full):
    tables = [block.table for block in build_report(full)[0].blocks if isinstance(block, Exhibit)]
    notes = [each.note for each in tables if "z" in each.columns]
    assert len(notes) > 3
    assert all("Only p has the continuity correction" in note for note in notes)


def test_references_are_paragraphs_with_a_hanging_indent(full, blank_figures):
    document = build_report(full)[0]
    file = docx.Document(io.BytesIO(report_file(document, "docx")))
    (entry,) = (each for each in file.paragraphs if each.text.startswith("Holm, S."))
    assert entry.style.name == "Bibliography"
    assert entry.style.paragraph_format.first_line_indent < 0
    assert [run.text for run in entry.runs if run.italic] == ["Scandinavian Journal of Statistics, 6"]
    assert b"<i>Scandinavian Journal of Statistics, 6</i>(2)" in report_file(document, "html")


@pytest.mark.parametrize(
    ("work", "italic"),
    [
        ("Krippendorff, 2004", "Content analysis: An introduction to its methodology"),
        ("Efron & Tibshirani, 1993", "An introduction to the bootstrap"),
        ("Friedman & Dieng, 2023", "Transactions on Machine Learning Research"),
        ("Angelopoulos, Bates, et al., 2023", "Science, 382"),
    ],
)
def test_a_reference_has_its_journal_or_its_book_in_italics(work, italic):
    runs = reference_runs(WORKS[work])
    assert [piece for piece, is_italic in runs if is_italic] == [italic]
    assert "".join(piece for piece, _ in runs) == WORKS[work]


def test_a_snapshots_file_has_its_own_name_in_any_script():
    assert file_name("audit", "docx", "第一次 投稿") == "audit-report-第一次-投稿.docx"
    assert file_name("audit", "docx", "!!") == "audit-report-snapshot.docx"
    assert file_name("audit", "docx") == "audit-report.docx"


def test_a_label_takes_another_font_or_the_figure_says_that_none_has_it(monkeypatch):
    # Both come with Matplotlib. Only the second has this letter, and neither has Chinese.
    bundled = {name: fonts._families()[name] for name in ("DejaVu Sans", "STIXGeneral")}
    monkeypatch.setattr(fonts, "_families", lambda: bundled)
    monkeypatch.setattr(fonts, "_family_with", fonts._family_with.__wrapped__)
    chart = DotChart("标题", "Mean", [Point("𝒜 通义", 1)])
    assert fonts.fonts_for(chart) == (["DejaVu Sans", "STIXGeneral"], "义通")
    notices = []
    monkeypatch.setattr(figures.Figure, "suptitle", lambda self, text, **style: notices.append(text))
    assert "通义" in figures.draw(chart, "svg", simulated=False).decode()
    assert notices == []
    figures.draw(chart, "png", simulated=False)
    assert notices == [fonts.BOXES]
    document = Document("Title", "", False, [Exhibit("means", table("Means", [], []), chart)])
    assert "No installed font has “义通”" in font_warning(document, "docx")


def test_a_font_that_comes_only_in_a_medium_weight_is_used(monkeypatch):
    medium = FontEntry(fname=fonts._families()["STIXGeneral"], name="Medium only", weight=500)
    monkeypatch.setattr(fonts.font_manager.fontManager, "ttflist", [medium])
    assert list(fonts._families.__wrapped__()) == ["Medium only"]


def restored(path, name):
    warnings = io.StringIO()
    call_command("import_study", str(path), "--name", name, stdout=io.StringIO(), stderr=warnings)
    return Study.objects.get(slug=name), warnings.getvalue()


def test_an_archive_without_names_or_groups_keeps_what_the_method_says_of_the_team(study, paula, tmp_path):
    rate(paula, rated_image(study, "yyy"), "yyn")
    for investigator in (paula, make_member(study, "pia", "pi")):
        audit.record(study, investigator, "unblinding.accepted")
    study.batches.update(group_mix={"autistic": 1})
    study.snapshots.create(name="By group", document={}, ratings=2, has_groups=True)
    run("export", study.slug, "--output", tmp_path / "first.zip")
    assert b"and so is 1 snapshot of the report" in unzipped(tmp_path / "first.zip")["README.md"]
    copy, warnings = restored(tmp_path / "first.zip", "copy")
    assert "left out 1 snapshot with results by coder group" in warnings
    run("export", copy.slug, "--output", tmp_path / "second.zip")
    second_copy, warnings = restored(tmp_path / "second.zip", "second-copy")
    assert "snapshot" not in warnings
    for each in (study, copy, second_copy):
        text = words(each)
        for fact in ("include 1 principal investigator", "2 investigators chose to unblind", "a set mix of coders"):
            assert fact in text
    assert not copy.members.filter(role="pi").exists()


def test_an_earlier_archive_says_what_it_cannot_show(study, paula, tmp_path):
    rate(paula, rated_image(study, "yyy"), "yyn")
    run("export", study.slug, "--output", path := tmp_path / "archive.zip")
    entries = unzipped(path)
    about = json.loads(entries["archive.json"])
    del about["team"], about["snapshots_left_out"]
    path.write_bytes(resealed(entries | {"archive.json": json.dumps(about).encode()}))
    copy, warnings = restored(path, "copy")
    assert "If the study had a snapshot with results by coder group" in warnings
    assert "does not show whether a principal investigator coded" in words(copy)
