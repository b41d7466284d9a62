import pytest

from tests.browser.steps import click, sees
from tests.exchange.helpers import answers_in
from tests.exchange.test_encodings import windows_zip

pytestmark = pytest.mark.browser


def import_in_encoding(page, path, encoding, shown):
    page.goto("/studies/audit/import/")
    page.get_by_label("Files", exact=True).set_input_files(path)
    click(page, "Read these files")
    sees(page, "text encoding")
    page.get_by_label("Encoding of the text").select_option(label=encoding)
    click(page, "Try again")
    click(page, "Show a preview")
    sees(page, f"Check that this looks right: “{shown}”")
    page.get_by_role("button", name="Import", exact=True).click()
    sees(page, "Imported.")


def test_a_pi_whose_sheet_is_refused_chooses_its_encoding(page_of, paula, saved):
    path = saved("sheet.csv", "image,coder,puzzle\n教室、子ども,kim,yes\n".encode("cp932"))
    import_in_encoding(page_of(paula), path, "Japanese (Shift JIS)", "教室、子ども")
    assert answers_in(paula.study) == {("教室、子ども", "kim", "puzzle"): "yes"}


def test_a_pi_whose_zip_is_refused_chooses_the_encoding_of_its_names(page_of, paula, tmp_path):
    path = windows_zip(tmp_path / "images.zip", "자폐_1.png".encode("cp949"))
    import_in_encoding(page_of(paula), path, "Korean (Windows)", "자폐_1.png")
    assert paula.study.images.get().name == "자폐_1.png"
