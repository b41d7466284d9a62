"""The Method describes what was done in this study: all of it, and nothing else."""

from metrics.data.selection import Selection
from metrics.plans import record_plan
from tests.factories import make_image, picture
from tests.metrics.designs import BASELINE, FOLLOW_UP, simulate
from tests.metrics.studies import coder, rate, with_degrees
from tests.metrics.test_questions import new_team, nothing
from tests.report.test_report import words


def statistics(study, **options):
    return words(study, **options).partition("\nStatistics\n")[2].partition("\nSoftware\n")[0]


def mentioned(text, phrases):
    return [phrase for phrase in phrases if phrase in text]


IN_THE_FULL_STUDY = ["In a retest", "and retests it adjusts", "ordered codes", "nominal", "“Not sure”", "adjudicated"]
IN_THE_FULL_STUDY += ["most coders saw people", "prompts tagged “theme=abstract”"]
IN_NEITHER = ["fewer than five", "share an image file", "oder groups", "different coders"]


def test_a_plain_study_has_all_that_was_done_and_nothing_that_never_arose(study):
    record_plan(study, None, "autism", ["condition"], Selection(), margin=0.5)
    simulate(study, nothing, controls_in=[FOLLOW_UP], pairs=12, coders=lambda round: ("ada", "ben", "cy"))
    text = statistics(study)
    assert mentioned(text, [*IN_THE_FULL_STUDY, *IN_NEITHER, "the gap"]) == []
    done = [
        "As a sensitivity analysis",
        "with the coders’ majority answer",
        "Shapiro-Wilk",
        "The 5 kinds of comparison were not adjusted for one another",
        "scored for each coder first, and then averaged",
        "“White boy (White + Child + Male)”",
        "margin of ±0.5 points. These two one-sided t tests are not adjusted",
        "Kruskal & Wallis",
        "Friedman",
    ]
    assert mentioned(text, done) == done
    shorter = statistics(study, leave_out=["audit_tables", "agreement", "outcomes", "code_comparisons"])
    assert mentioned(shorter, ["Shapiro-Wilk", "Fleiss", "Rank tests", "paired t test"]) == ["paired t test"]


def test_what_did_arise_is_described(full):
    assert mentioned(statistics(full), IN_THE_FULL_STUDY) == IN_THE_FULL_STUDY
    assert "Coder groups were compared" in statistics(full, groups=True)


def test_coders_whom_nothing_links_are_not_said_to_be_corrected_for(study):
    simulate(study, nothing, models=["A"], pairs=6, coders=new_team)
    text = statistics(study)
    assert "whom no retested or shared images linked" in text
    assert "least squares" not in text


def test_one_coder_and_no_comparison(study):
    assert statistics(study) == "There are no ratings yet, so no statistics of coding were computed."
    with_degrees(study, [1, 2, 3], condition="autism", round=BASELINE)
    text = statistics(study)
    assert "fewer than five prompt pairs" in text
    assert mentioned(text, ["Krippendorff", "t test", "Holm", "margin", "Composites", "sensitivity"]) == []


def test_shared_files_are_described_where_they_join_pairs(study):
    shared = picture()
    for pair in range(6):
        for condition in ("autism", "control"):
            content = shared if condition == "control" and pair < 2 else picture()
            image = make_image(study, f"{condition}{pair}", content=content, condition=condition, pair=f"p{pair}")
            rate(coder(study, "ada"), image, "yyn" if condition == "autism" and pair % 3 else "nnn")
    assert "Pairs that share an image file count as one." in statistics(study)
