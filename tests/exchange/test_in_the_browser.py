import pytest

from tests.browser.steps import click, sees
from tests.browser.test_accessibility import faults
from tests.exchange.helpers import answers_in

pytestmark = pytest.mark.browser
SHEET = "Bild;Model;Variant;Kim_puzzle;Lee_puzzle;Farbe\na;SD (v1);Neutral;ja;nein;ja\nb;SD (v1);Autism;nein;nein;\n"


def test_a_pi_maps_a_sheet_mends_what_is_unclear_and_imports_it(page_of, paula, saved):
    page = page_of(paula)
    page.goto("/studies/audit/import/")
    page.get_by_label("Files", exact=True).set_input_files(saved("ours.csv", SHEET))
    click(page, "Read these files")
    page.get_by_label("What Bild is").select_option(label="The image’s name")
    page.get_by_label("What Farbe is").select_option(label="Blue colour")
    page.get_by_label("Whose answers Farbe holds").fill("Kim")
    page.get_by_text("Change a name").click()
    page.get_by_label("The model “SD (v1)” is called").fill("SD")
    page.get_by_label("Which condition is the control?").select_option("Neutral")
    click(page, "Show a preview")
    sees(page, "ours.csv, row 2: “ja” is not a value of puzzle")
    assert faults(page) == []
    page.get_by_label("“ja”").select_option("yes")
    page.get_by_label("“nein”").select_option("no")
    click(page, "Show a preview")
    sees(page, "Check before importing")
    assert faults(page) == []
    click(page, "Change how they are read")
    click(page, "Show a preview")
    assert not paula.study.images.exists()
    page.get_by_role("button", name="Import", exact=True).click()
    sees(page, "Imported.")
    assert answers_in(paula.study) == {
        ("a", "Kim", "puzzle"): "yes",
        ("a", "Kim", "blue"): "yes",
        ("a", "Lee", "puzzle"): "no",
        ("b", "Kim", "puzzle"): "no",
        ("b", "Lee", "puzzle"): "no",
    }
    assert set(paula.study.images.values_list("model__name", "prompt__condition")) == {
        ("SD", "control"),
        ("SD", "autism"),
    }
