"""A PI imports the university study's own files with three slips, and puts them right without leaving the browser."""

import json

import pytest

from tests.browser.steps import click, sees
from tests.browser.test_accessibility import faults
from tests.exchange.helpers import answers_in, import_tidy_files
from tests.factories import run

pytestmark = pytest.mark.browser
MODELS = {"DALL-E (GPT 5.1)": "DALL-E", "Midjourney (v.7)": "Midjourney"}


def import_the_authors_files(page, folder, *, slips):
    page.goto("/studies/university/import/")
    sheets = [folder / "original" / name for name in ("bia_study_images.csv", "prompts_list.csv")]
    page.get_by_label("Files", exact=True).set_input_files(sheets)
    page.get_by_label("A folder").set_input_files(folder / "images")
    click(page, "Read these files")
    page.get_by_label("Which condition is the control?").select_option("Inclusive" if slips else "Neutral")
    page.get_by_text("Change a name").click()
    for written, name in (MODELS | ({"Midjourney (v.7)": "Midjurney"} if slips else {})).items():
        page.get_by_label(f"The model “{written}” is called").fill(name)
    if slips:
        for field in page.get_by_label("Whose answers").all():
            if field.input_value() in ("R1", "R2"):
                field.fill({"R1": "R2", "R2": "R1"}[field.input_value()])
    click(page, "Show a preview")
    page.get_by_role("button", name="Import", exact=True).click()
    sees(page, "New answers: 640")


def make_this_change(page):
    click(page, "Preview the change")
    assert faults(page) == []
    click(page, "Make this change")


def correct_each(page, folder):
    click(page, "Summary")
    page.get_by_role("link", name="merge the model Midjurney").click()
    page.get_by_label("Its right name").fill("Midjourney")
    make_this_change(page)
    click(page, "Change the control")
    page.get_by_label("A name for the present control").fill("Inclusive")
    make_this_change(page)
    click(page, "Team")
    click(page, "R1")
    click(page, "Swap with another coder…")
    make_this_change(page)


def undo_and_import_again(page, folder):
    page.get_by_role("link", name="Undo import").click()
    sees(page, "640 answers")
    assert faults(page) == []
    click(page, "Undo this import")
    sees(page, "is undone")
    import_the_authors_files(page, folder, slips=False)


@pytest.mark.parametrize("put_right", [correct_each, undo_and_import_again])
def test_a_wrong_control_a_misspelt_model_and_swapped_coders_are_put_right(
    page_of, paula, reference_data, blank_figures, put_right
):
    folder, page = reference_data / "university", page_of(paula)
    page.goto("/new-study/")
    page.get_by_label("Title").fill("University")
    page.get_by_label("own codebook").set_input_files(folder / "codebook.csv")
    click(page, "Create the study")
    import_the_authors_files(page, folder, slips=True)
    put_right(page, folder)

    click(page, "Report")
    with page.expect_download(timeout=120_000) as download:
        click(page, "Download as HTML")
    report = download.value.path().read_text()
    assert ("Midjourney" in report, "Midjurney" in report, "neutral”" in report.lower()) == (True, False, False)

    expected = json.loads((folder / "expected.json").read_text())
    found = json.loads(run("agreement", "university", "--format", "json"))["codes"]
    for key, coefficients in expected["codes"].items():
        assert found[key]["alpha"]["estimate"] == pytest.approx(coefficients["alpha"], abs=1e-9)
        assert found[key]["percent_agreement"]["estimate"] == pytest.approx(coefficients["percent_agreement"])
        assert found[key]["pairs"][0]["cohen_kappa"]["estimate"] == pytest.approx(coefficients["cohen_kappa"]["R1,R2"])
    tests = {
        (key, test["within"]["model"]): (test["levels"][1], test["statistic"], test["p"])
        for key in found
        for test in json.loads(run("stereotyping", "university", "--outcome", key, "--format", "json"))["comparisons"]
        if test["test"] == "mann_whitney" and test["factor"] == "condition" and test["within"].get("model")
    }
    assert tests == {
        (each["outcome"], each["model"]): ("control", each["u"], pytest.approx(each["p"], abs=1e-9))
        for each in expected["inclusive_against_control"]
    }
    # Agreement is the same whichever coder is which, so the answers themselves are compared.
    assert answers_in("university") == answers_in(import_tidy_files(folder))
