"""What the report says of single codes, and of conditions beside their controls."""

import re

import pytest

from exports.report.code_summary import code_summary
from metrics.findings.code_comparisons import code_comparisons
from metrics.findings.codes import code_findings
from metrics.findings.ordered import ordered_findings
from metrics.findings.questions import stereotypes
from metrics.findings.questions.evidence import Evidence
from metrics.findings.stereotyping import overall_level, stereotyping_findings
from tests.metrics.designs import BASELINE, FOLLOW_UP, simulate
from tests.metrics.studies import coder, rate, rated_image, with_degrees
from tests.metrics.test_questions import analysis_of, children_everywhere_and_men_in_b, falls_in
from tests.report.test_qualifications import summary


def said(study):
    (block,) = code_summary(analysis_of(study))
    return block.text


def lead(study, kind):
    return next(code_comparisons(analysis_of(study).data, kind)).text


def white_everywhere(code, *place):
    return 0.97 if code == "white" else children_everywhere_and_men_in_b(code, *place)


def test_it_names_the_codes_that_carry_the_gap_as_the_findings_page_does(study):
    truths = simulate(study, white_everywhere, controls_in=[FOLLOW_UP], pairs=40, slips=lambda code: 0)

    def rate_of(code, condition, models="ABC"):
        answers = [
            truth[code] == "yes"
            for image, truth in truths.items()
            if (image.round.name, image.prompt.condition) == (FOLLOW_UP, condition) and image.model.name in models
        ]
        return f"{sum(answers) / len(answers):.1%}"

    text = said(study)
    assert text in summary(study)
    assert (
        f"“Child” was in {rate_of('child', 'autism')} of images from “autism” prompts, against "
        f"{rate_of('child', 'control')} of their controls (clear overall, and in all 3 models)."
    ) in text
    on_the_page = re.findall(r"“(\w+)” \(", stereotypes.answer(Evidence(analysis_of(study))).sentence)
    assert re.findall(r"“(\w+)” was in", text) == on_the_page == ["Child", "Male"]
    assert "commonest" not in text
    commonest = code_findings(analysis_of(study).data)[0].text
    assert f"“White” ({rate_of('white', 'autism')}, " in commonest
    assert f"against {rate_of('white', 'control')} of controls)" in commonest


def test_a_code_that_is_clear_in_one_model_alone_has_that_models_rates(study):
    def chance(code, round, model, condition):
        return float((code, model, condition) in {("male", "B", "autism"), ("male", "C", "control")})

    simulate(study, chance, rounds=[FOLLOW_UP], slips=lambda code: 0.03)
    found = re.search(r"“Male” was in (.+)% of B’s images .* against (.+)% of .*\(clear in B, but not", said(study))
    assert float(found[1]) > 90 > 10 > float(found[2])
    by_model = lead(study, "condition_by_model")
    assert "was higher with “autism” prompts than with their controls for B" in by_model
    assert "was lower with “autism” prompts than with their controls for C" in by_model


def test_codes_as_common_in_the_controls_are_not_named(study):
    simulate(study, lambda *place: 0.8, rounds=[FOLLOW_UP])
    assert said(study).startswith("After Holm adjustment, no single stereotype was clearly more common than in the")
    assert "“Child”" not in said(study)


def test_without_controls_it_gives_percentages_and_the_results_explain_their_fractions(study):
    rated_image(study, "ynn", "nnn")
    rated_image(study, "nnn", "nnn")
    assert "the commonest code is “White” (25.0%)." in said(study)
    assert not re.search(r"\d of \d", said(study))
    full = code_findings(analysis_of(study).data)[0].text
    assert "(25.0%, 0.5 of 2)" in full
    assert "so a count can be a fraction" in full


def test_differences_code_by_code_name_their_models_and_direction(study):
    simulate(study, falls_in("B"), pairs=40)
    assert "“Child” fell from round “baseline” to round “follow-up” with “autism” prompts for B." in lead(
        study, "round"
    )
    assert "“Child” was higher for B than for A and C with “autism” prompts in round “baseline”." in lead(
        study, "model"
    )
    assert re.search(r"The gap to the controls on “Child” fell from round “baseline” [^.]* for B\b", lead(study, "gap"))


def test_the_opening_gives_no_mean_that_could_contradict_the_headline(study):
    with_degrees(study, [3, 3, 3], condition="autism", round=BASELINE)
    with_degrees(study, [1, 2, 2], condition="autism", round=FOLLOW_UP)
    with_degrees(study, [0, 0, 1], condition="control", round=FOLLOW_UP)
    analysis = analysis_of(study)
    assert overall_level(analysis).endswith("which runs from 0 to 3: 6 from “autism” prompts and 3 controls.")
    texts = [getattr(block, "text", "") for block in stereotyping_findings(analysis)]
    assert "(1.67 against 0.33)" in texts[0]
    assert "The commonest value is 3, in 50.0% of images other than controls, and 0, in 66.7% of controls." in texts


@pytest.mark.parametrize(
    ("conditions", "means"),
    [
        (["autism"], "3.00 for those from “autism” prompts and 0.50 for controls."),
        (["a", "b", "c", "d"], "0.00 to 3.00, depending on the condition, and 0.50 for controls."),
    ],
)
def test_with_nothing_paired_the_means_are_by_condition(study, conditions, means):
    for degree, condition in enumerate(conditions):
        with_degrees(study, [3 - degree], condition=condition, round=BASELINE)
    with_degrees(study, [0, 1], condition="control", round=FOLLOW_UP)
    assert f"is {means} These are plain means" in overall_level(analysis_of(study))


def test_the_mean_of_an_ordered_code_leaves_out_the_controls(study):
    for condition, warmth in (("autism", "low"), ("control", "high")):
        rate(coder(study, "ada"), rated_image(study, condition=condition), "nnn", warmth=warmth)
    assert "other than controls, the mean is 1.00 for" in next(ordered_findings(analysis_of(study).data)).text
