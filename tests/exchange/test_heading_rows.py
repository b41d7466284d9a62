"""Tables with several heading rows, sheets that are not the data, and dates with a zone."""

from datetime import UTC, datetime

import pytest

from studies.errors import InputError, UserError
from studies.tables import read_sheets, read_table
from studies.tables.dates import Dates
from tests.exchange.helpers import answers_in, as_bytes, workbook
from tests.factories import run

NAMES = "ResponseId,image,Q1\n"
QUESTIONS = "Response ID,image,Do you see a puzzle piece?\n"
IDS = '"{""ImportId"":""_recordId""}","{""ImportId"":""image""}","{""ImportId"":""QID1""}"\n'
RESPONSES = "R_1,a.png,Yes\nR_2,a.png,No\n"
TWO_CODERS = "a.png,1,0,1,1\nb.png,0,0,0,1\n"
RATINGS = [["image", "coder", "puzzle"], ["a.png", "Kim", 1], ["a.png", "Lee", 0]]
# As pandas writes the mean and spread of each code by model.
BY_MODEL = [["Model", "puzzle", "puzzle", "blue", "blue"], [None, "Mean", "Std", "Mean", "Std"], ["A", 0.5, 0.7, 1, 0]]
NO_TABLE = [["Model", "mean", "mean"], ["A", 0.5, 0.7], ["B", 0.5, 0.1]]


def only_table(text):
    (table,) = read_sheets(text.encode())
    return table


def values(table):
    return [list(row.cells.values()) for row in table]


@pytest.mark.parametrize(
    "text",
    [
        NAMES + QUESTIONS + IDS + RESPONSES,
        NAMES + QUESTIONS + RESPONSES,
        NAMES + QUESTIONS.replace("Response ID", "Antwort-ID") + RESPONSES,
        NAMES + QUESTIONS + IDS + "R_1,a.png,Yes\n" + NAMES + QUESTIONS + IDS + "R_2,a.png,No\n",
    ],
    ids=["three rows", "two rows", "in German", "two exports joined"],
)
def test_the_rows_under_qualtrics_names_are_headings_and_give_the_questions(text):
    table = only_table(text)
    assert values(table) == [["R_1", "a.png", "Yes"], ["R_2", "a.png", "No"]]
    assert (table.headings["q1"], table.labels["q1"]) == ("Q1", "Do you see a puzzle piece?")


def test_a_qualtrics_export_whose_extra_rows_were_deleted_keeps_its_first_response():
    assert len(values(only_table(NAMES + RESPONSES))) == 2


def test_surveymonkey_questions_head_each_of_their_columns():
    table = only_table("Respondent ID,Puzzle,,Remarks\n,a.png,b.png,Open-Ended Response\n11,Yes,No,none\n")
    assert list(table.headings.values()) == ["Respondent ID", "Puzzle [a.png]", "Puzzle [b.png]", "Remarks"]
    assert values(table) == [["11", "Yes", "No", "none"]]


@pytest.mark.parametrize(
    "headings",
    [
        "Image,Kim,,Lee,\n,Puzzle,Blue,Puzzle,Blue\n",
        "Image,Kim,Kim,Lee,Lee\n,Puzzle,Blue,Puzzle,Blue\n",
        "Image,Kim,Kim,Lee,Lee\nImage,Puzzle,Blue,Puzzle,Blue\n",
        ",Kim,,Lee,\nImage,Puzzle,Blue,Puzzle,Blue\n",
        ",Kim,Kim,Lee,Lee\n,Puzzle,Blue,Puzzle,Blue\nImage,,,,\n",
        "Our ratings,,,,\n\nImage,Kim,,Lee,\n,Puzzle,Blue,Puzzle,Blue\n",
    ],
)
def test_coders_over_codes_are_one_row_of_headings(headings):
    table = only_table(headings + TWO_CODERS)
    assert table.columns == ["image", "kim_puzzle", "kim_blue", "lee_puzzle", "lee_blue"]
    assert values(table) == [["a.png", "1", "0", "1", "1"], ["b.png", "0", "0", "0", "1"]]


def test_a_sheet_with_two_heading_rows_imports_each_coders_answers(study, saved):
    run("import_sheet", "audit", saved("sheet.csv", "Image,Kim,,Lee,\n,Puzzle,Blue,Puzzle,Blue\n" + TWO_CODERS))
    stored = answers_in(study)
    assert len(stored) == 8
    assert {key for key, value in stored.items() if value == "yes"} == {
        ("a.png", "Kim", "puzzle"),
        ("a.png", "Lee", "puzzle"),
        ("a.png", "Lee", "blue"),
        ("b.png", "Lee", "blue"),
    }


def test_a_first_row_of_data_is_not_taken_for_headings():
    assert values(only_table("image,coder,note\n,kim,odd\nb.png,lee,fine\n"))[0] == ["", "kim", "odd"]
    with pytest.raises(InputError, match="“stray” is in a column with no heading"):
        values(read_table(b"image,coder,\na.png,kim,stray\nb.png,lee,\n", required=["image"]))


def test_a_skipped_sheet_is_not_read_whatever_is_in_it():
    content = as_bytes(workbook(Ratings=RATINGS, Draft=[["image", "image"], ["a.png", "=1+1"]]))
    with pytest.raises(InputError, match="sheet “Draft”"):
        read_sheets(content)
    ratings, draft = read_sheets(content, skip_sheets=[" draft"])
    assert (len(values(ratings)), draft.sheet, draft.skipped, values(draft)) == (2, "Draft", True, [])


@pytest.mark.parametrize("title", ["Summary", "Sheet2"])
def test_a_summary_that_is_no_table_is_left_out_with_a_warning(title):
    (table,) = read_sheets(as_bytes(workbook(Ratings=RATINGS, **{title: NO_TABLE})))
    assert f"The sheet “{title}” is left out" in table.warnings[0]


@pytest.mark.parametrize("summary", [BY_MODEL, NO_TABLE], ids=["two heading rows", "no table"])
def test_ratings_import_from_beside_a_skipped_summary(study, saved, summary):
    path = saved("study.xlsx", as_bytes(workbook(Ratings=RATINGS, Summary=summary)))
    run("import_sheet", "audit", path, "--skip-sheet", "Summary")
    assert answers_in(study) == {("a.png", "Kim", "puzzle"): "yes", ("a.png", "Lee", "puzzle"): "no"}


@pytest.mark.parametrize(
    ("written", "hour"),
    [
        ("Tue Mar 04 10:12:33 PST 2025", 18),  # Mechanical Turk
        ("Tue Mar 04 10:12:33 PDT 2025", 17),
        ("2025/03/04 10:12:33 AM GMT+1", 9),  # Google Forms
        ("2025/03/04 10:12:33 AM EST", 15),
        ("Tue Mar 04 2025 10:12:33 GMT-0300 (Brasilia Standard Time)", 13),  # a browser
        ("2025-03-04 10:12:33 UTC", 10),
    ],
)
def test_a_date_that_names_its_zone(written, hour):
    assert Dates(list).read(written) == datetime(2025, 3, 4, hour, 12, 33, tzinfo=UTC)


def test_a_zone_that_could_be_several_is_not_guessed():
    with pytest.raises(UserError, match="the time zone “IST” is not known, or could be several"):
        Dates(list).read("Tue Mar 04 10:12:33 IST 2025")
