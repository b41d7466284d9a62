"""Exports of survey tools, by command and on the Import page."""

import pytest
from django.core.management import CommandError

from coding.models import Rating
from coding.versions import current_version
from tests.exchange.helpers import answers_in
from tests.factories import make_image

FOUR = {
    ("a.png", "Kim", "puzzle"): "yes",
    ("b.png", "Kim", "puzzle"): "no",
    ("a.png", "Lee", "puzzle"): "no",
    ("b.png", "Lee", "puzzle"): "no",
}
GOOGLE = "Timestamp,Name,Puzzle [a.png],Puzzle [b.png]\n3/14/2025 10:00:00,Kim,Yes,No\n3/15/2025 11:00:00,Lee,No,No\n"


def qualtrics(headings, labels, *rows):
    ids = ",".join(f'"{{""ImportId"":""{heading}""}}"' for heading in headings.split(","))
    return "\n".join([headings, labels, ids, *rows])


ROW_PER_RATER = {
    "google": GOOGLE,
    "google, a grid for each image": GOOGLE.replace("Puzzle [a.png]", "a.png [Puzzle]").replace(
        "Puzzle [b.png]", "b.png [Puzzle]"
    ),
    "qualtrics matrix": qualtrics(
        "StartDate,Status,RecordedDate,ResponseId,Q1,Q2_1,Q2_2",
        "Start Date,Response Type,Recorded Date,Response ID,Your name,Puzzle - a.png,Puzzle - b.png",
        "2025-03-14 09:00:00,Survey Preview,2025-03-14 09:01:00,R_0,Paula,Yes,Yes",
        "2025-03-14 10:00:00,IP Address,2025-03-14 10:01:00,R_1,Kim,Yes,No",
        "2025-03-15 10:00:00,IP Address,2025-03-15 10:01:00,R_2,Lee,No,No",
    ),
    "qualtrics loop": qualtrics(
        "ResponseId,Q1,1_Q2,2_Q2",
        "Response ID,Your name,a.png - Puzzle,b.png - Puzzle",
        "R_1,Kim,Yes,No",
        "R_2,Lee,No,No",
    ),
    "limesurvey": (
        "Response ID,Date submitted,Last page,Start language,Seed,Your name,Puzzle [a.png],Puzzle [b.png]\n"
        "1,2025-03-14 10:00:00,1,en,1234,Kim,Yes,No\n2,2025-03-15 10:00:00,1,en,987,Lee,No,No\n"
    ),
    "limesurvey with codes": (
        "id. Response ID,submitdate. Date submitted,lastpage. Last page,seed. Seed,Q0. Your name,"
        "Q1[SQ001]. Puzzle [a.png],Q1[SQ002]. Puzzle [b.png]\n"
        "1,2025-03-14 10:00:00,1,1234,Kim,Yes,No\n2,2025-03-15 10:00:00,1,987,Lee,No,No\n"
    ),
}


@pytest.mark.parametrize("tool", ROW_PER_RATER)
def test_a_row_for_each_rater_needs_no_choice(study, bring_in, tool):
    bring_in({"form.csv": ROW_PER_RATER[tool]})
    assert answers_in(study) == FOUR
    assert list(study.images.order_by("name").values_list("name", "seed")) == [("a.png", ""), ("b.png", "")]


def test_a_pattern_reads_headings_that_cannot_be_guessed(study, bring_in):
    sheet = "Rater,1 ~ puzzle,2 ~ puzzle,1 ~ Comment\nKim,1,0,dark\nLee,0,0,"
    bring_in({"form.csv": sheet}, ["--pattern", "{image} ~ {code}"], {"A pattern": "{image} ~ {code}"})
    names = {"a.png": "1", "b.png": "2"}
    assert answers_in(study) == {(names[image], *rest): value for (image, *rest), value in FOUR.items()}
    assert list(Rating.objects.exclude(note="").values_list("note", flat=True)) == ["dark"]


def test_a_faulty_pattern_can_be_mended(study, import_sheet, import_page):
    with pytest.raises(CommandError, match="only once each"):
        import_sheet({"form.csv": GOOGLE}, "--pattern", "{image} {image}")
    page = import_page({"form.csv": GOOGLE}).choose("A pattern", "{code}").press("Show a preview")
    assert "A pattern needs" in page.text
    page.choose("A pattern", "{code} [{image}]").finish()
    assert answers_in(study) == FOUR


def test_a_question_is_mapped_once_for_all_its_images(study, bring_in):
    sheet = GOOGLE.replace("Puzzle", "Any jigsaw?")
    bring_in({"form.csv": sheet}, ["--column", "Any jigsaw?=puzzle"], {"What Any jigsaw? [each image] is": "Puzzle"})
    assert answers_in(study) == FOUR


def test_a_flag_can_name_the_image_of_a_column(study, import_sheet):
    sheet = GOOGLE.replace("Puzzle [a.png],Puzzle [b.png]", "Q1_1,Q1_2")
    import_sheet({"form.csv": sheet}, "--column", "Q1_1=puzzle[a.png]", "--column", "Q1_2=puzzle[b.png]")
    assert answers_in(study) == FOUR


def test_an_anonymous_form_has_a_coder_for_each_row(study, bring_in):
    sheet = GOOGLE.replace("Name,", "").replace("Kim,", "").replace("Lee,", "")
    bring_in({"form.csv": sheet}, ["--coder-from", "row"], {"Whose answers are these?": "Each row"})
    rows = {"Kim": "form, row 2", "Lee": "form, row 3"}
    assert answers_in(study) == {(image, rows[coder], code): value for (image, coder, code), value in FOUR.items()}


def test_qualtrics_heading_rows_are_no_answers(study, bring_in):
    sheet = qualtrics("ResponseId,image,Q1", "Response ID,image,Is there a kite?", "R_1,a.png,Yes", "R_2,a.png,No")
    bring_in({"survey.csv": sheet})
    code = current_version(study).all_codes[-1]
    assert (code.name, code.kind) == ("Is there a kite?", "yes_no")
    assert answers_in(study) == {("a.png", "R_1", code.key): "yes", ("a.png", "R_2", code.key): "no"}


def test_mechanical_turk_rows_that_were_rejected_are_left_out(study, bring_in):
    make_image(study, "a.png", content=False)
    sheet = (
        "HITId,WorkerId,AssignmentStatus,SubmitTime,Input.image_url,Answer.puzzle\n"
        "H1,W1,Approved,Tue Mar 04 10:12:33 PST 2025,https://example.org/set/a.png,yes\n"
        "H1,W2,Rejected,Tue Mar 04 10:14:33 PST 2025,https://example.org/set/a.png,no\n"
    )
    assert "1 row is rejected, and left out: row 3" in bring_in({"batch.csv": sheet})
    assert answers_in(study) == {("a.png", "W1", "puzzle"): "yes"}
    assert not study.members.filter(name="W2").exists()


def test_a_long_list_of_new_coders_says_how_many_it_leaves_out(study, bring_in):
    said = bring_in({"s.csv": "image,coder,child\n" + "".join(f"a.png,V{number},yes\n" for number in range(1, 26))})
    assert "V20 and 5 more" in said
    assert len(answers_in(study)) == 25


@pytest.mark.parametrize(("keep", "value"), [("first", "yes"), ("last", "no")])
@pytest.mark.parametrize(
    "sheet",
    [
        "image,coder,puzzle,note\na.png,Kim,yes,was yes\na.png,Kim,no,was no",
        "image,coder,puzzle,note,timestamp\na.png,Kim,no,was no,2026-03-04 10:09\n"
        "a.png,Kim,yes,was yes,2026-03-04 10:00",
        "Timestamp,Name,Puzzle [a.png],Note [a.png]\n3/14/2025 10:00:00,Kim,Yes,was yes\n"
        "3/14/2025 11:00:00,kim,No,was no",
    ],
    ids=["by order", "by time", "a form sent twice"],
)
def test_of_two_answers_the_first_or_last_is_kept_with_its_note(study, bring_in, sheet, keep, value):
    said = bring_in({"log.csv": sheet}, ["--repeats", keep], {"Where a coder answered twice": f"The {keep}"})
    assert "leaves out 1 answer that differed" in said
    assert answers_in(study) == {("a.png", "Kim", "puzzle"): value}
    assert Rating.objects.get().note == f"was {value}"


def test_two_answers_are_never_chosen_between_unasked(study, import_sheet, import_page):
    files = {"log.csv": "image,coder,puzzle\na.png,Kim,yes\na.png,Kim,no"}
    with pytest.raises(CommandError, match="--repeats first, or --repeats last"):
        import_sheet(files)
    assert "choose to keep each coder’s first or last answer." in import_page(files).press("Show a preview").text
    assert not study.images.exists()
