"""The Summary agrees with its tests, and carries what could overturn them."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.made_up_records import MadeUpRecords, crossed
from coding.models import Batch
from exports.report.summary import outcome_summary
from metrics.choices import PLAN_SETTINGS, Choices
from metrics.data.records import Records
from metrics.data.selection import Selection
from metrics.plans import record_plan
from metrics.results import stereotyping_json
from tests.factories import make_image, make_images, picture
from tests.metrics.studies import coder, rate, rate_many, results, spelled_out, with_degrees
from tests.metrics.test_properties import SEEDED

NUMBER = r"(−?\d+\.\d\d)"


def opening(analysis):
    return "\n".join(block.text for block in outcome_summary(analysis))


def of_study(study):
    return opening(Choices(Records(study), PLAN_SETTINGS).stereotyping())


@settings(max_examples=60, **SEEDED)
@given(seed=st.integers(0, 10**6), rounds=st.integers(1, 3), models=st.integers(1, 4), images=st.integers(1, 4))
def test_its_means_differ_by_exactly_its_tests_difference_in_unbalanced_designs(
    db, study, seed, rounds, models, images
):
    """Cells lose from none to all of their images, and rounds, models and pairs differ more than conditions do."""
    rng = np.random.default_rng(seed)
    design = crossed(rounds=rounds, models=models, conditions=["autism", "deaf", "control"], pairs=12, images=images)
    cell = tuple(factor.of_image for factor in design.factors.values())
    level = rng.uniform(0.1, 0.6, (rounds, models))[cell[:2]] + rng.uniform(0, 0.3, 12)[design.pairs]
    kept = rng.random(len(design)) < rng.choice([0, 0.3, 0.7, 1], (rounds, models, 3), p=[0.1, 0.3, 0.3, 0.3])[cell]
    kept |= (cell[0] == rounds - 1) & (cell[1] == 0) & (design.pairs < 5)
    records = MadeUpRecords(design.subset(kept))
    records.study = study
    records.rate("ada", rng.random((kept.sum(), 10)) < level[kept, None])
    analysis = records.analysis()

    stated = re.findall(rf"\({NUMBER} against {NUMBER}; difference {NUMBER}", opening(analysis))
    assert stated
    for ours, theirs, difference in ([float(each.replace("−", "-")) for each in found] for found in stated):
        assert ours - theirs == pytest.approx(difference, abs=0.0101)  # Each is rounded to two decimals.

    found = stereotyping_json(analysis)
    pooled = [t for t in found["comparisons"] if (t["factor"], t["test"]) == ("condition", "paired_t")]
    pooled = [test for test in pooled if "model" not in test["within"]]
    for headline, test in zip(found["headline"], pooled, strict=True):
        assert (headline["round"], headline["condition"]) == (test["within"]["round"], test["levels"][0])
        assert headline["difference"] == test["difference"]
        if (difference := test["difference"]["estimate"]) is not None:
            gap = headline["mean"]["estimate"] - headline["control_mean"]["estimate"]
            assert gap == pytest.approx(difference, abs=1e-12)


def test_with_controls_in_the_follow_up_alone_the_baseline_does_not_raise_the_condition(study):
    with_degrees(study, [3, 3, 3, 3], round="baseline", condition="autism")
    with_degrees(study, [1, 0, 1, 1], round="follow-up", condition="autism")
    with_degrees(study, [1, 2, 2, 1], round="follow-up", condition="control")
    text = of_study(study)
    assert "In round “follow-up”, images from “autism” prompts scored 0.75 points lower than their controls" in text
    assert "(0.75 against 1.50; difference −0.75" in text
    assert text.count("exploratory") == 1
    assert text.startswith("In this study, 1 coder rated images in 2 rounds, made with “autism” prompts and their")
    assert "cannot show whether the gap between them changed" in text


def test_a_margin_that_was_set_after_coding_is_dated_by_itself(study):
    record_plan(study, None, "autism", ["condition"])
    with_degrees(study, [3, 2, 3], condition="autism")
    with_degrees(study, [2, 2, 3], condition="control")
    record_plan(study, None, "autism", ["condition"], notes="We added a margin.", margin=2)
    dates = "planned before any rating entered the results. Its margin was set later, when the study had 6 ratings."
    assert dates in of_study(study)


def test_pairs_that_share_a_file_count_as_one(study):
    with_degrees(study, [3, 2, 3, 3, 1, 2], condition="autism")
    files = [picture() for _ in range(3)]
    for pair, (file, letters) in enumerate([(0, "nnn")] * 3 + [(1, "ynn")] * 2 + [(2, "yyn")]):
        image = make_image(study, f"control-{pair}", condition="control", pair=f"p{pair}", content=files[file])
        rate(coder(study, "ada"), image, letters)
    test = results("stereotyping", study)["comparisons"][0]
    assert (test["pairs"], test["df"]) == (6, 2)
    assert test["difference"]["estimate"] == pytest.approx(np.mean([8 / 3, 1, 0]))
    assert "such pairs count as one. The 6 pairs count as 3." in of_study(study)


def test_a_clear_difference_that_hangs_on_a_choice_says_so(study):
    ratings = []
    for condition, patterns in (("autism", ("yyn", "yyy", "yyn")), ("control", ("??n", "???", "y?y"))):
        for pair in range(12):
            (image,) = make_images(study, 1, condition=condition, pair=f"p{pair}", content=False)
            ratings.append((coder(study, "ada"), image, spelled_out(patterns[pair % 3])))
    rate_many(study, ratings)
    record_plan(study, None, "autism", ["condition"], Selection(not_sure="no"))
    text = of_study(study)
    assert "a clear difference (" in text
    assert "This conclusion did not hold under another way of counting: “Not sure” as yes." in text


def test_a_marginal_exploratory_result_among_several_kinds_says_so(study):
    for round_name in ("first", "second"):
        with_degrees(study, [3, 2, 3, 2, 3, 1], round=round_name, condition="autism")
    with_degrees(study, [1, 1, 2, 2, 1, 1], round="second", condition="control")
    (headline,) = Choices(Records(study), PLAN_SETTINGS).stereotyping().headline
    assert 0.025 < headline.p_holm < 0.05
    assert "would not stay clear if p were also adjusted for the 2 kinds of comparison" in of_study(study)
    record_plan(study, None, "autism", ["condition"])
    assert "would not stay clear" not in of_study(study)


def test_coders_who_saw_the_prompt_are_mentioned(study):
    with_degrees(study, [3, 2, 3], condition="autism")
    with_degrees(study, [0, 1, 1], condition="control")
    assert "not blind" not in of_study(study)
    Batch.objects.update(show_prompt=True)
    assert "Coders saw the prompt in batch “main”, so they were not blind to the condition." in of_study(study)
