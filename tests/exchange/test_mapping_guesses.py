import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from coding.versions import current_version
from studies.errors import InputError
from tests.exchange.helpers import answers_in, as_bytes, workbook, zipped
from tests.factories import make_image, picture, run
from tropescope.moving.importing import move_in
from tropescope.moving.mapping import Mapping
from tropescope.moving.mapping_form import describe_form, read_mapping
from tropescope.moving.translation import Translation

pytestmark = pytest.mark.django_db
DESIGN = "image,variant,model\na,Neutral,SD 1\nb,Neutral,SD 1\nc,Blind,SD 1"


@pytest.fixture
def read(study, saved):
    return lambda sheet, answers={}: Translation(study, [("s.csv", saved("s.csv", sheet))], read_mapping(answers))


@pytest.fixture
def preview(paula, client_of):
    """Sends the mapping form back as it was drawn."""
    client = client_of(paula)

    def show(content):
        page = client.post("/studies/audit/import/", {"tables": SimpleUploadedFile("s.csv", content)})
        form = page.context["summary"].form
        posted = {f"answer-{field['name']}": field["value"] for group in form["groups"] for field in group["fields"]}
        for column in form["columns"]:
            posted |= {f"answer-use:{column['key']}": column["use"], f"answer-by:{column['key']}": column["coder"]}
        step = {"upload": page.context["upload"], "preview": "", "answer-step": "check"}
        return client.post("/studies/audit/import/", posted | step, follow=True)

    return show


def test_the_authors_sheet_needs_no_choices_and_can_be_imported_again(study, university, preview):
    sheet = university / "original/bia_study_images.csv"
    counts = preview(sheet.read_bytes()).context["summary"].counts
    assert (counts["New codes"], counts["New answers"]) == (5, 640)
    run("import_sheet", "audit", sheet, "--control", "Neutral")
    page = preview(sheet.read_bytes())
    assert "The study already holds all of this" in page.text


@pytest.mark.parametrize(
    ("headings", "coders"),
    [
        ("R1_Mood,R2_Mood,Mean_mood,x", ["R1", "R2", "Mean", ""]),
        ("mood_A,mood_B,hat_A,hat_B", ["A", "B", "A", "B"]),
        ("Mood (Kim),Mood (Lee),Hat (Kim),Hat (Lee)", ["Kim", "Lee", "Kim", "Lee"]),
        ("Rater 1 mood,Rater 2 mood,x,y", ["Rater 1", "Rater 2", "", ""]),
        ("Kim_puzzle,Lee_puzzle,Kim_hat,x", ["Kim", "Lee", "Kim", ""]),
        ("Start level,End level,x,y", ["", "", "", ""]),
    ],
)
def test_coders_are_found_in_the_headings_of_new_codes(read, headings, coders):
    _, *uses = read(f"Picture no.,{headings}\na,1,0,1,0").sheets[0].uses.values()
    assert [(use.coder, use.holds_answers) for use in uses] == [(coder, bool(coder)) for coder in coders]


def test_a_preview_says_when_it_reads_no_answers(preview):
    page = preview(b"image,Mood\na,1\nb,4")
    assert "These columns look like answers: “Mood”" in page.text
    assert "Import without answers" in page.text
    assert "Check before importing" not in page.text
    assert "Check before importing" in preview(b"image,remark\na,too dark\nb,cropped").text


def test_a_file_column_that_matches_nothing_gives_way_to_the_images_name(study, saved):
    sheet = saved("s.csv", "image,file\na,old/1.png\nb,c.png\nc,old/3.png\nd,")
    pictures = saved("p.zip", zipped({f"{name}.png": picture() for name in "abcd"}))
    summary = move_in(Translation(study, [("s.csv", sheet)], Mapping()), None, pictures)
    assert dict(study.images.exclude(file=None).values_list("name", "file_name")) == {
        "a": "a.png",
        "b": "c.png",
        "d": "d.png",
    }
    assert any(warning.startswith("For 2 images, the file column") for warning in summary.warnings)


def test_the_control_is_recalled_and_a_conflict_is_said_once(study, saved, read):
    run("import_sheet", "audit", saved("s.csv", DESIGN), "--control", "neutral")
    summary = move_in(read(f"{DESIGN}\nd,neutral,SD 1"), None)
    assert "“Neutral” is read as the control" in summary.warnings[0]
    assert study.images.get(name="d").prompt.condition == "control"
    for answers, advice in [({"control": ""}, "which condition is the control"), ({"word:model:SD 1": "X"}, "called")]:
        with pytest.raises(InputError, match=advice) as refusal:
            move_in(read(DESIGN, answers), None)
        assert len(refusal.value.problems) == 1


@pytest.mark.parametrize(
    "sheet",
    ["thing,coder,puzzle\na,k,1", "image,puzzle\na,1", "image,coder,puzzle\nb,k,1", DESIGN, "image,hat\na,1"],
)
def test_only_a_command_is_told_of_flags(study, saved, preview, sheet):
    make_image(study, "a", content=False)
    summary = preview(sheet.encode()).context["summary"]
    said = summary.problems + summary.warnings + [question["text"] for question in summary.questions]
    assert said
    assert not re.search(r"--\w", " ".join(said))


def test_a_command_is_told_its_flag(study, saved):
    with pytest.raises(CommandError, match=r"\(--coder\)"):
        run("import_sheet", "audit", saved("s.csv", "image,puzzle\na,1"))


def test_the_form_asks_once_about_each_word(read):
    translation = read("Picture no.,coder,puzzle\na,Kim,Ja\nb,kim,ja")
    names = [field["name"] for group in describe_form(translation, {})["groups"] for field in group["fields"]]
    assert [name for name in names if name.startswith("word:")] == ["word:answer:Ja", "word:coder:Kim"]
    assert translation.sheets[0].has_images


def test_a_sheet_of_which_nothing_is_read_is_left_out(study, saved):
    book = workbook(**{"Read me": [["About"], ["Our study"]], "Data": [["image", "coder", "puzzle"], ["a", "k", 1]]})
    summary = move_in(Translation(study, [("s.xlsx", saved("s.xlsx", as_bytes(book)))], Mapping()), None)
    assert "“Read me” is left out" in summary.warnings[0]
    assert answers_in(study) == {("a", "k", "puzzle"): "yes"}


def test_an_ambiguous_name_is_reported_once(study, read):
    for name in ("x/a.png", "y/a.png"):
        make_image(study, name, content=False)
    with pytest.raises(InputError, match="could be") as refusal:
        move_in(read("image,coder,puzzle\na.png,k,1\na.png,l,0"), None)
    assert len(refusal.value.problems) == 1


@pytest.mark.parametrize(
    ("answers", "kind", "values"), [("1 3 NA", "ordinal", ["1", "2", "3"]), ("yes no NaN", "yes_no", [])]
)
def test_a_word_for_a_gap_does_not_become_a_value_of_a_new_code(study, saved, answers, kind, values):
    rows = "".join(f"{number}.png,kim,{answer}\n" for number, answer in enumerate(answers.split()))
    path, gap = saved("s.csv", f"Bild,coder,mood\n{rows}"), answers.split()[-1]
    with pytest.raises(CommandError, match=f"row 4: “{gap}” is not a value of mood"):
        run("import_sheet", "audit", path, "--add-codes")
    run("import_sheet", "audit", path, "--add-codes", "--missing", gap)
    code = current_version(study).by_key["mood"]
    assert (code.kind, code.values) == (kind, values)
    assert [image for image, _, _ in answers_in(study)] == ["0.png", "1.png"]
