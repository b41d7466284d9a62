"""What the PI records about a study reaches the report and the archive, and no further than it should."""

import io
import json

import docx
import pytest
from django.core.management import call_command
from django.urls import reverse

from coding import team
from exports.report.contents import build_report
from exports.report.files import report_file
from exports.report.snapshots import freeze, frozen_report
from studies import statements
from studies.models import Study
from tests.exchange.helpers import unzipped
from tests.factories import make_image, make_member, run
from tests.metrics.studies import redefine
from tests.report.test_report import words

GIVEN = {
    "authors": "Paula Test,\r\nKim Lee",
    "ethics_approval": "Approved as <b>TEST-1</b>.",
    "funding": "No funding.\r\n\r\n# Not a heading",
    "data_licence": "CC BY 4.0",
    "involvement": "Two autistic co-researchers coded images.",
    "codebook_review": "Kim Lee reviewed every definition.",
    "reviewed_version": "1",
}


@pytest.fixture
def page(study):
    return reverse("report:index", args=[study.slug])


@pytest.fixture
def save(study, paula, client_of, page):
    client = client_of(paula)

    def post(**changes):
        return client.post(page, {**GIVEN, "seen": statements.last_change(study), **changes}, follow=True)

    return post


def test_the_method_quotes_the_statements_and_names_those_that_are_missing(study, save):
    assert "has not recorded its authors, ethics approval, funding, data licence, community" in words(study)
    assert "Not recorded yet:</strong> funding." in save(funding="").text
    assert "The team has not recorded its funding." in words(study)
    assert "All are recorded" in save().text
    text = words(study)
    for name in ("ethics_approval", "data_licence", "involvement", "codebook_review"):
        assert GIVEN[name] in text
    assert "No funding.\n# Not a heading" in text
    assert "has not recorded" not in text


def test_the_authors_stand_under_the_title_and_text_stays_text(study, save, blank_figures):
    save()
    document = build_report(study)[0]
    html, file = report_file(document, "html").decode(), docx.Document(io.BytesIO(report_file(document, "docx")))
    assert "<p>Paula Test; Kim Lee</p>" in html
    assert "&lt;b&gt;TEST-1" in html
    assert file.paragraphs[1].text == file.core_properties.author == "Paula Test; Kim Lee"
    save(authors="Many Authors, " * 100)
    assert report_file(build_report(study)[0], "docx")


def test_the_method_says_if_the_codebook_changed_after_its_review(study, save):
    save()
    assert "That review was of version 1, which the results use." in words(study)
    redefine(study, "white")
    assert "That review was of version 1; the results use version 2." in words(study)
    assert "3 is not one of the available choices" in save(reviewed_version="3").text
    save(codebook_review="")
    assert "That review" not in words(study)


def test_model_written_text_is_called_unreviewed_once_and_only_before_this_study(study, save):
    assert "reviewed it" not in words(study)
    make_image(study, "one", prompt="A person", content=False)
    study.prompts.update(provenance="reconstructed")
    study.codebook_versions.get().codes.update(provenance="reconstructed")
    save()
    text = words(study)
    assert text.count("no autistic or disabled person") == 1
    assert "had reviewed it before this study.\nKim Lee reviewed every definition." in text


def test_the_log_has_what_changed_and_none_of_the_words(study, save, paula):
    save()
    save()
    save(funding="A grant.")
    first, second = study.events.filter(action=statements.SAVED, actor=paula).order_by("id")
    assert second.details == {"changed": ["funding"]}
    assert "Kim" not in json.dumps(first.details)


def test_an_old_form_or_a_long_text_saves_nothing_and_keeps_what_was_typed(study, save):
    save()
    for refused, why in ((save(funding="Old", seen=0), "changed after you"), (save(funding="Old" * 2000), "at most")):
        assert why in refused.text
        assert refused.context["statements"]["funding"].value().startswith("Old")
    assert Study.objects.get(pk=study.pk).funding.startswith("No funding")


def test_a_coder_cannot_record_them(study, client_of, page):
    assert client_of(make_member(study, "kim")).post(page, {**GIVEN, "seen": 0}).status_code == 403
    assert not Study.objects.get(pk=study.pk).authors


def test_the_datasheet_quotes_them_and_a_restored_study_has_them(study, save, tmp_path):
    save(data_licence="")
    run("export", study.slug, "--output", tmp_path / "archive.zip")
    sheet = unzipped(tmp_path / "archive.zip")["README.md"].decode()
    assert "- **Authors:** Paula Test; Kim Lee\n- **Ethics approval:** Approved as \\<b\\>TEST-1" in sheet
    assert "- **Funding:** No funding. # Not a heading\n" in sheet
    assert "every definition. That review was of version 1" in sheet
    assert "has not recorded its data licence." in sheet
    run("import_study", tmp_path / "archive.zip", "--name", "copy")
    original, copy = Study.objects.filter(slug__in=[study.slug, "copy"]).values(*statements.FIELDS)
    assert original == copy


def test_erasing_a_name_takes_it_out_of_the_statements_and_tells_the_pi(study, save, paula, client_of, page, tmp_path):
    kim = make_member(study, "kim.lee")
    freeze(study, paula, "Before any statement")
    save()
    frozen, seen = freeze(study, paula, "Submitted"), statements.last_change(study)
    team.leave(kim, paula, erase_identity=True)
    assert "Kim" not in repr(build_report(study)[0])
    assert "[name erased] reviewed every definition." in words(study)
    assert "Nothing was saved" in save(seen=seen).text
    assert "Kim Lee" in frozen_report(study.snapshots.get(pk=frozen.pk)).authors

    warnings = io.StringIO()
    call_command("export", study.slug, "--output", str(tmp_path / "a.zip"), stdout=io.StringIO(), stderr=warnings)
    pages = (client_of(paula).get(each).text for each in (page, reverse("exports:index", args=[study.slug])))
    for text in (warnings.getvalue(), *pages):
        assert "It may remain in another spelling" in text
        assert "Read “Submitted”, and delete" in text
    frozen.delete()
    unchanged = Study.objects.values(*statements.FIELDS).get(pk=study.pk)
    assert "was erased" not in save(**unchanged).text
    freeze(study, paula, "After reading them")
    assert not statements.erasure_warnings(study)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("Ada", "ADA, of Canada, and Adam", "[name erased], of Canada, and Adam"),
        ("王芳", "由王芳审阅", "由[name erased]审阅"),
        ("A", "A panel", "A panel"),
        ("(.*)", "A panel", "A panel"),
    ],
)
def test_erasure_takes_out_whole_names_only(study, paula, name, before, after):
    statements.save_statements(study, paula, {"involvement": before}, seen=0)
    member = study.members.create(name=name, pseudonym="coder-x", role="coder")
    team.leave(member, paula, erase_identity=True)
    assert Study.objects.get(pk=study.pk).involvement == after


def test_erasing_answers_alone_leaves_the_statements(study, save, paula):
    save()
    team.leave(make_member(study, "kim.lee"), paula, erase_ratings=True)
    assert "Kim Lee reviewed" in words(study)
    assert not statements.erasure_warnings(study)
