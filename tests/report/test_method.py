"""Who coded, and what changed while they did."""

import pytest

from coding.codebooks import editing
from exports.report.contents import build_report
from tests.metrics.studies import coder, exclude, rate, rated_image
from tests.report.test_report import words
from tests.report.test_true_words import rows_of


def test_the_method_gives_the_codebooks_history(study, paula):
    for _ in range(3):
        rated_image(study, "yyy", "yyn")
    assert "It is the only version on record." in words(study)
    editing.save_code(paula, "headphones", {"name": "Headphones"}, new=True)
    editing.save_code(paula, "warmth", {"active": False})
    editing.save_code(paula, "male", {"definition": "Clearer."})
    editing.publish(paula, "Coders kept\nseeing them.")
    rated_image(study, "nnn")
    editing.save_code(paula, "child", {"definition": "Under twelve."}, redefined=True)
    editing.publish(paula, "")
    rated_image(study, "nnn")
    text = words(study)
    assert "The codebook changed 2 times" in text
    assert (
        "after 6 ratings) reworded “Male”; retired “Warmth”; added “Headphones”. "
        "The team’s note: “Coders kept seeing them.”"
    ) in text
    assert "after 7 ratings) redefined “Child”." in text
    assert "Not all of the 5 coded images were coded for a new or redefined code: 1 for “Child” and none for" in text


@pytest.mark.parametrize(
    ("later", "sentence"),
    [
        (["ada", "ben"], "The same 2 coders rated images in both rounds."),
        (["ada", "cy"], "Round “two” was rated by 2 coders, 1 of whom also rated round “one”."),
        (["cy", "di"], "Round “two” was rated by 2 coders, none of whom also rated round “one”."),
        (["cy"], "Round “two” was rated by 1 coder, who did not rate round “one”."),
    ],
)
def test_the_method_says_who_coded_which_round(study, later, sentence):
    rated_image(study, "yyy", "yyn", round="one")
    image = rated_image(study, round="two")
    for name in later:
        rate(coder(study, name), image, "nnn")
    assert sentence in words(study)


def test_a_coders_count_in_a_round_leaves_out_recodes_retests_and_excluded_images(study):
    first, second, third = (rated_image(study, "yyy", round="one") for _ in range(3))
    rated_image(study, "yyy", "nnn", round="two")
    rate(coder(study, "ada"), first, "---", kind="recode", warmth="low")
    rate(coder(study, "ben"), second, "yyy", kind="retest")
    exclude(third)
    found = {
        row["Coder"]: (row["one"], row["two"]) for row in rows_of(build_report(study)[0].blocks, "coders-by-round")
    }
    assert found == {coder(study, "ada").pseudonym: ("2", "1"), coder(study, "ben").pseudonym: ("0", "1")}


def test_the_method_names_the_coders_groups_only_when_asked(study):
    coder(study, "ada", ["autistic"])
    rated_image(study, "yyy", "yyn")
    assert "A self-described group is on record for 1 coder; this report names no group." in words(study)
    assert "as follows: 1 as “autistic”." in words(study, groups=True)
