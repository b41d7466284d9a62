"""Workbooks and sheets as teams keep them, by command and on the Import page."""

import pytest
from django.core.management import CommandError

from coding.models import Decision
from coding.versions import current_version
from tests.exchange.helpers import answers_in, as_bytes, workbook, zipped
from tests.factories import picture, run

SAME = "Where a name repeats"


def book(**sheets):
    return as_bytes(workbook(**{name: [row.split(",") for row in text.split()] for name, text in sheets.items()}))


def design(study):
    return set(study.images.values_list("name", "model__name"))


def coders(study):
    return {coder for _, coder, _ in answers_in(study)}


BY_MODEL = {("Flux/1.png", "Kim", "puzzle"): "yes", ("Midjourney/1.png", "Kim", "puzzle"): "no"}
KIM = (["--coder", "Kim"], {"The coder": "Kim"})


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"s.csv": "image,model,coder,puzzle\n1.png,Flux,Kim,1\n1.png,Midjourney,Kim,0"}, ()),
        ({"s.xlsx": book(Flux="Image,Coder,Puzzle 1.png,Kim,1", Midjourney="Image,Coder,Puzzle 1.png,Kim,0")}, ()),
        ({"s.xlsx": book(Flux="Image,Puzzle 1.png,1", Midjourney="Image,Puzzle 1.png,0")}, KIM),
        ({"Flux.csv": "Image,Puzzle\n1.png,1", "Midjourney.csv": "Image,Puzzle\n1.png,0"}, KIM),
    ],
    ids=["a column", "sheets", "sheets with no coder", "files"],
)
def test_names_that_repeat_under_each_model_are_different_images(study, bring_in, files, said):
    bring_in(files, *said)
    assert answers_in(study) == BY_MODEL
    assert design(study) == {("Flux/1.png", "Flux"), ("Midjourney/1.png", "Midjourney")}


def test_columns_for_each_model_are_not_coders(study, import_sheet, import_page):
    files = {"s.csv": "Image,Flux puzzle,Midjourney puzzle\n1.png,1,0"}
    page = import_page(files).choose(SAME, "Different").press("Update this page")
    page.choose("The coder", "Kim").finish()
    assert answers_in(study) == BY_MODEL
    assert "Nothing to change" in import_sheet(files, "--coder", "Kim", "--image-name", "{model}/{image}")


def test_each_models_image_finds_its_own_file(study, import_page):
    pictures = zipped({"Flux/1.png": picture(), "Midjourney/1.png": picture()})
    sheets = book(Flux="Image,Coder,Puzzle 1.png,Kim,1", Midjourney="Image,Coder,Puzzle 1.png,Kim,0")
    import_page({"s.xlsx": sheets, "images.zip": pictures}).finish()
    assert answers_in(study) == BY_MODEL
    assert len(set(study.images.exclude(file=None).values_list("file", flat=True))) == 2


@pytest.mark.parametrize("second", ["1", "0"], ids=["equal answers", "answers that differ"])
def test_sheets_that_share_names_are_never_merged_unasked(study, import_sheet, import_page, second):
    files = {"s.xlsx": book(Red="Image,Coder,Puzzle 1.png,Kim,1", Green=f"Image,Coder,Puzzle 1.png,Kim,{second}")}
    with pytest.raises(CommandError, match=r'different images \(--image-name "{sheet}/{image}"\)'):
        import_sheet(files)
    page = import_page(files).press("Show a preview")
    assert "Say whether these are different images or the same ones." in page.text
    assert not study.images.exists()


def test_a_sheets_name_can_tell_images_apart(study, bring_in):
    files = {"s.xlsx": book(Red="Image,Coder,Puzzle 1.png,Kim,1", Green="Image,Coder,Puzzle 1.png,Kim,0")}
    bring_in(files, ["--image-name", "{sheet}/{image}"], {SAME: "Different images"})
    assert answers_in(study) == {("Red/1.png", "Kim", "puzzle"): "yes", ("Green/1.png", "Kim", "puzzle"): "no"}


def test_sheets_can_be_about_the_same_images(study, bring_in):
    files = {"s.xlsx": book(Red="Image,Coder,Puzzle 1.png,Kim,1", Green="Image,Coder,Puzzle 1.png,Kim,1")}
    bring_in(files, ["--image-name", "{image}"], {SAME: "The same image"})
    assert answers_in(study) == {("1.png", "Kim", "puzzle"): "yes"}


def test_a_later_import_can_bring_another_models_images_of_the_same_names(study, import_sheet, bring_in):
    import_sheet({"a.csv": "image,model,coder,puzzle\n1.png,Flux,Kim,1"})
    files = {"b.csv": "image,model,coder,puzzle\n1.png,Imagen,Kim,0"}
    with pytest.raises(CommandError, match="If these are other images, name each with its model"):
        import_sheet(files)
    bring_in(files, ["--image-name", "{model}/{image}"], {SAME: "Different images"})
    assert answers_in(study) == {("1.png", "Kim", "puzzle"): "yes", ("Imagen/1.png", "Kim", "puzzle"): "no"}


def test_a_file_named_after_a_model_does_not_join_images_of_no_known_model_unsaid(import_sheet, import_page):
    import_sheet({"Flux.csv": "image,coder,puzzle\n1.png,Kim,1"})
    files = {"Midjourney.csv": "image,coder,puzzle\n1.png,Kim,1"}
    assert "whose model is not known" in import_sheet(files, "--dry-run")
    page = import_page(files).choose(SAME, "Different images").finish()
    assert "Midjourney/1.png" in page.preview


def team_files(layout, name):
    """Kim and Lee differ on b, and the team says yes."""
    given = {"Kim": "100", "Lee": "110", name: "110"}
    answers = {coder: dict(zip("abc", values, strict=True)) for coder, values in given.items()}
    sheets = {coder: "Image,Puzzle " + " ".join(map(",".join, each.items())) for coder, each in answers.items()}
    if layout == "sheets":
        return {"s.xlsx": book(**sheets)}
    if layout == "files":
        return {f"{coder}.csv": text.replace(" ", "\n") for coder, text in sheets.items()}
    if layout == "rows":
        rows = (f"{image},{coder},{value}" for coder, each in answers.items() for image, value in each.items())
        return {"s.csv": "\n".join(["Image,Coder,Puzzle", *rows])}
    rows = (",".join([image, *(each[image] for each in answers.values())]) for image in "abc")
    return {"s.csv": "\n".join([",".join(["Image", *(f"Puzzle ({coder})" for coder in answers)]), *rows])}


TEAM = [("sheets", "Consensus"), ("files", "Final"), ("rows", "Agreed"), ("columns", "Mean"), ("columns", "Final")]


@pytest.mark.parametrize(("layout", "name"), TEAM)
def test_the_teams_answers_are_no_coders(study, bring_in, layout, name):
    assert f"The answers of “{name}” are left out" in bring_in(team_files(layout, name))
    assert coders(study) == {"Kim", "Lee"}
    assert not Decision.objects.exists()


@pytest.mark.parametrize(("layout", "name"), TEAM)
def test_the_teams_answers_can_be_decisions(study, bring_in, layout, name):
    choices = {f"What are the answers of “{name}”?": "The team’s decisions"}
    bring_in(team_files(layout, name), ["--consensus", "decisions"], choices)
    assert coders(study) == {"Kim", "Lee"}
    decisions = Decision.objects.filter(superseded=False)
    assert list(decisions.values_list("image__name", "code_key", "value")) == [("b", "puzzle", "yes")]
    assert "0.444" in run("agreement", "audit", "--format", "json")  # alpha, of the two coders


def test_a_mean_between_two_values_decides_nothing(study, bring_in):
    files = {"s.csv": "image,R1_mood,R2_mood,Mean_mood\na,1,2,1.5\nb,3,3,3\nc,1,3,2"}
    said = bring_in(files, ["--consensus", "decisions"], {"What are the answers": "The team’s decisions"})
    assert "1 answer of the team lies between a code’s values" in said
    assert current_version(study).by_key["mood"].values == ["1", "2", "3"]
    assert list(Decision.objects.values_list("image__name", "value")) == [("c", "2")]


@pytest.mark.parametrize(("choice", "names", "decisions"), [("decisions", 2, 1), ("coder", 3, 0), ("leave-out", 2, 0)])
def test_import_ratings_reads_the_teams_answers_as_told(study, import_sheet, saved, choice, names, decisions):
    import_sheet({"images.csv": "image\na\nb\nc"})
    run("import_ratings", "audit", saved("r.csv", team_files("rows", "Final")["s.csv"]), "--consensus", choice)
    assert (len(coders(study)), Decision.objects.count()) == (names, decisions)


@pytest.mark.parametrize(("different", "message"), [(1, "its only answer is “v0”"), (150, "150 different answers")])
def test_a_new_code_whose_values_cannot_be_told_says_why(import_sheet, different, message):
    rows = "".join(f"{number},Kim,v{number % different}\n" for number in range(150))
    with pytest.raises(CommandError, match=message):
        import_sheet({"s.csv": f"image,coder,Mood\n{rows}"}, "--add-codes")


def test_a_coder_can_be_called_final(study, bring_in):
    bring_in(team_files("sheets", "Final"), ["--consensus", "Final=coder"], {"What are the answers": "One more coder"})
    assert coders(study) == {"Kim", "Lee", "Final"}


@pytest.mark.parametrize(("heading", "code"), [("Kite", "kite"), ("Puzzle", "puzzle")], ids=["new", "the study's"])
@pytest.mark.parametrize("mark", ["X", "✓"])
def test_a_mark_means_yes_once_the_user_says_so(study, bring_in, heading, code, mark):
    files = {"s.csv": f"Image,Rater,{heading}\na.png,Kim,{mark}\nb.png,Kim,"}
    choices = {f"What does “{mark}” mean?": "Yes", "What does an empty cell mean?": "No"}
    bring_in(files, ["--add-codes", "--yes", mark, "--empty", "no"], choices)
    assert answers_in(study) == {("a.png", "Kim", code): "yes", ("b.png", "Kim", code): "no"}
    assert current_version(study).by_key[code].kind == "yes_no"


def test_marks_are_asked_about(study, import_sheet, import_page):
    files = {"s.csv": "Image,Rater,Kite\na.png,Kim,X\nb.png,Kim,"}
    with pytest.raises(CommandError, match=r"does an empty cell mean no\? If so, say so \(--yes X --empty no\)"):
        import_sheet(files, "--add-codes")
    page = import_page(files)
    assert page.questions == ["What does “X” mean?", "What does an empty cell mean?"]
    assert "Say whether an empty cell means no" in page.choose("What does “X”", "Yes").press("Show a preview").text


@pytest.mark.parametrize("is_told", [False, True])
def test_a_summary_sheet_does_not_stop_an_import(study, bring_in, is_told):
    files = {
        "s.xlsx": book(Ratings="image,coder,puzzle a,Kim,1 a,Lee,0", Summary="Model,Score,Score ,mean,sd A,0.5,0.7")
    }
    bring_in(files, *[["--skip-sheet", "Summary"], {"Whether to read Summary": "Leave it out"}] * is_told)
    assert answers_in(study) == {("a", "Kim", "puzzle"): "yes", ("a", "Lee", "puzzle"): "no"}


def test_a_coder_can_be_left_out(study, bring_in):
    files = {"s.csv": "image,coder,puzzle\na,Kim,1\na,Pilot,0"}
    bring_in(files, ["--skip-coder", "pilot"], {"The answers of “Pilot”": "Leave out"})
    assert coders(study) == {"Kim"}


def test_an_encoding_can_be_chosen(study, import_sheet, import_page):
    files = {"s.csv": "image,coder,puzzle\nb,Élève,1".encode("mac_roman")}
    page = import_page(files).choose("Encoding", "Western European (Mac)").press("Try again")
    assert "Élève" in page.text
    page.finish()
    import_sheet({"t.csv": "image,coder,puzzle\nb,田中,1".encode("cp932")}, "--encoding", "cp932")
    assert coders(study) == {"Élève", "田中"}


def test_a_sheet_corrects_an_images_model_only_when_told(study, import_sheet, bring_in):
    import_sheet({"s.csv": "image,model\na,Flux\nb,Flux"})
    files = {"t.csv": "image,model\na,Imagen"}
    with pytest.raises(CommandError, match=r"choose to correct it \(--correct\)"):
        import_sheet(files)
    bring_in(files, ["--correct"], {"Correct what the study holds about these images?": "Yes"})
    assert design(study) == {("a", "Imagen"), ("b", "Flux")}
