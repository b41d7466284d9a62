import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from coding.versions import current_version
from tests.exchange.helpers import answers_in, as_bytes, workbook

CODEBOOK = "code,name,kind,values\nmood,Mood,ordinal,1|2|3|4|5\n"
PROMPTS = "prompt,condition,pair,setting\nA person,control,plain,none\nAn autistic person,autism,plain,none\n"
RATINGS = "image,prompt,coder,Mood\na,A person,Kim,2\nb,An autistic person,Kim,3\n"


def test_a_codebook_prompts_and_ratings_are_told_apart(study, import_page):
    page = import_page({"1.csv": RATINGS, "2.csv": PROMPTS, "3.csv": CODEBOOK, "4.csv": "Model,p\nFlux,0.3"})
    assert page.files == {
        "1.csv": "Ratings and details of images",
        "2.csv": "A table of prompts",
        "3.csv": "A codebook, with 1 code",
        "4.csv": "Nothing to import: it names no image and holds no prompts",
    }
    assert page.found == ["2 images", "2 prompts", "2 conditions", "1 coder", "1 new code"]
    page.finish()
    assert current_version(study).by_key["mood"].values == ["1", "2", "3", "4", "5"]
    assert set(study.images.values_list("name", "prompt__condition")) == {("a", "control"), ("b", "autism")}
    assert answers_in(study) == {("a", "Kim", "mood"): "2", ("b", "Kim", "mood"): "3"}


def test_a_codebook_alone_adds_its_codes(study, bring_in):
    bring_in({"codes.csv": CODEBOOK})
    assert current_version(study).by_key["mood"].kind == "ordinal"


def test_a_table_of_prompts_alone_keeps_its_tags(study, bring_in):
    bring_in({"prompts.csv": PROMPTS})
    assert list(study.prompts.order_by("condition").values_list("condition", "tags")) == [
        ("autism", {"setting": "none"}),
        ("control", {"setting": "none"}),
    ]


@pytest.mark.parametrize("unwanted", ["image,coder,puzzle\nz,Old,1", 'image,coder\n"z,1', b"\0\0\0\1"])
def test_one_of_several_files_can_be_left_out_even_if_it_cannot_be_read(study, import_page, unwanted):
    page = import_page({"new.csv": "image,coder,puzzle\na,Kim,1", "old.csv": unwanted})
    page.choose("Whether to read old.csv", "Leave it out").finish()
    assert answers_in(study) == {("a", "Kim", "puzzle"): "yes"}


def test_with_every_file_left_out_one_can_be_taken_back(study, import_page):
    page = import_page({"a.csv": "image,coder,puzzle\na,Kim,1", "b.csv": "image,coder,puzzle\nb,Kim,1"})
    page.choose("Whether to read a.csv", "Leave").choose("Whether to read b.csv", "Leave").press("Show a preview")
    assert "Every file is left out" in page.text
    page.choose("Whether to read b.csv", "Read").finish()
    assert answers_in(study) == {("b", "Kim", "puzzle"): "yes"}


def test_a_faulty_sheet_can_be_left_out(study, import_page):
    heading = ["image", "coder", "puzzle"]
    book = workbook(New=[heading, ["a", "Kim", 1]], Old=[[*heading, "puzzle"], ["z", "Kim", 1, 0]])
    import_page({"s.xlsx": as_bytes(book)}).choose("Whether to read Old", "Leave it out").finish()
    assert answers_in(study) == {("a", "Kim", "puzzle"): "yes"}


def test_a_guess_that_was_shown_holds_when_another_column_is_changed(study, import_page):
    page = import_page({"s.csv": "image,Kim_puzzle,Lee_puzzle\na,1,0"})
    page.choose("What Lee_puzzle is", "Do not read it").finish()
    assert answers_in(study) == {("a", "Kim", "puzzle"): "yes"}


def test_one_heading_can_mean_two_things_in_two_files(study, import_page):
    form = "Timestamp,Name,Model,Puzzle [a.png]\n3/14/2025 10:00:00,Kim,my laptop,Yes"
    import_page({"form.csv": form, "images.csv": "image,Model,Name\na.png,Flux,first try"}).finish()
    assert answers_in(study) == {("a.png", "Kim", "puzzle"): "yes"}
    assert study.images.get().model.name == "Flux"


def test_a_plain_sheet_raises_no_question(import_page):
    assert import_page({"s.csv": "image,coder,puzzle,blue\na,Kim,1,\nb,Kim,0,0"}).questions == []


def test_no_control_is_chosen_for_the_user(import_page):
    page = import_page({"s.csv": "image,condition\na,Neutral\nb,Autism"})
    assert page.chosen("Which condition is the control?") == "Choose"


@pytest.mark.parametrize("guesses", ["", "7", "[1, 2, 3]", "[[], [[[], 1]], []]", "[" * 5000])
def test_a_damaged_record_of_guesses_is_passed_over(paula, client_of, guesses):
    client, address = client_of(paula), "/studies/audit/import/"
    upload = client.post(address, {"tables": SimpleUploadedFile("s.csv", b"Bild,Model\na,Flux")}).context["upload"]
    posted = {"answer-guesses": guesses, "answer-use:bild": "image", "answer-step": "check"}
    assert "Check before importing" in client.post(address, posted | {"upload": upload, "preview": ""}).text


def test_the_api_takes_the_same_choices(study, paula, client_of, import_sheet):
    import_sheet({"s.csv": "image,model\na,Flux"})
    sheet = "image,model,coder,puzzle\na,Imagen,田中,1\na,Imagen,田中,0\na,Imagen,Final,1".encode("cp932")
    fields = {"encoding": "cp932", "correct": True, "repeats": "last", "consensus": ["leave-out"]}
    fields["files"] = SimpleUploadedFile("t.csv", sheet)
    assert client_of(paula).post("/api/v1/studies/audit/imports/sheets/", fields).status_code == 200
    assert answers_in(study) == {("a", "田中", "puzzle"): "no"}
    assert study.images.get().model.name == "Imagen"
