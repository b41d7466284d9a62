"""Coder by coder, between groups and across retests."""

from datetime import timedelta

import pytest
from django.utils import timezone

from coding.models import Rating
from metrics.analysis.agreement import alpha_without_each_coder, code_question
from metrics.analysis.retests import retests_of
from metrics.data.dataset import Dataset
from metrics.data.records import Records
from metrics.data.selection import Selection
from metrics.document.blocks import Exhibit, Text
from metrics.findings.groups import group_findings
from metrics.findings.retests import NO_RETESTS
from metrics.outcomes import find_outcome
from tests.factories import run
from tests.metrics.studies import coder, decide, rate, rated_image, with_degrees


def independent(study):
    return Dataset(Records(study), independent=True)


def prose(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Text))


def row_of(blocks, key, name):
    (table,) = (block.table for block in blocks if isinstance(block, Exhibit) and block.key == key)
    return next(dict(zip(table.csv_columns, row, strict=True)) for row in table.csv_rows if row[0] == name)


def test_leaving_out_the_odd_coder_gives_perfect_agreement(study):
    for letters in ("ynn", "nnn") * 3:
        rated_image(study, letters, letters, "ynn")
    data = independent(study)
    alphas = alpha_without_each_coder(code_question(data, data.codes[0]))
    assert {data.coder_names[row]: alpha.value == 1 for row, alpha in alphas.items()} == {
        "ada": False,
        "ben": False,
        "cy": True,
    }


@pytest.fixture
def divided(study):
    """Ada, who is autistic, sees "child" in 8 of 12 images; the experts see it in 2."""
    coder(study, "ada", ["autistic"]), coder(study, "ben", ["expert"]), coder(study, "cy", ["expert"])
    return [rated_image(study, "nyn" if n < 8 else "nnn", *["nyn" if n < 2 else "nnn"] * 2) for n in range(12)]


def test_it_shows_where_one_group_sees_what_the_other_does_not(study, divided):
    decide(divided[5], "child", "no")
    blocks = group_findings(independent(study))
    child = row_of(blocks, "groups-codes", "Child")
    assert (child["Difference"], child["Images higher: autistic"], child["Images higher: expert"]) == (0.5, 6, 0)
    assert "the “autistic” group scored higher than the “expert” group on “Child” (50.0 percentage" in prose(blocks)
    assert "Small groups can identify people: “autistic” has 1 coder" in prose(blocks)
    agreement = row_of(blocks, "group-agreement", "Child")
    assert (agreement["Alpha within autistic"], agreement["Alpha within expert"]) == (None, 1)
    assert agreement["Agreement between"] == 0.5


def test_a_coder_in_both_groups_is_never_compared_with_themselves(study, divided):
    both = coder(study, "dee", ["autistic", "expert"])
    for image in divided:
        rate(both, image, "yyy")
    blocks = group_findings(independent(study))
    assert row_of(blocks, "groups-codes", "Child")["Difference"] == 0.5
    assert "leave out 1 coder in both" in prose(blocks)


def test_a_retest_measures_agreement_within_coders_and_the_drift_of_new_ones(study):
    for letters in ("ynn", "nnn") * 3:
        image = rated_image(study, letters)
        rate(coder(study, "ada"), image, letters, kind="retest")
        rate(coder(study, "new"), image, letters[:2] + "y", kind="retest")
    records = Records(study)
    (retest,) = retests_of(records, Selection())
    pooled, by_coder = next(retest.repeats())
    assert (pooled.alpha.value, pooled.agreement.images, list(by_coder)) == (1, 6, ["ada"])
    assert retest.drift(find_outcome(records.codebook, "autism")).difference.value == 0.5


def test_the_coders_drift_stands_beside_a_comparison_of_rounds(study):
    with_degrees(study, [3, 2, 1], round="first")
    Rating.objects.update(created_at=timezone.now() - timedelta(days=365))
    with_degrees(study, [1, 1, 2], round="second")
    assert NO_RETESTS in " ".join(run("stereotyping", study.slug).split())
    rate(coder(study, "ada"), study.images.order_by("id").first(), "yyn", kind="retest")
    assert "When the team coded 1 image again in batch “retest”" in run("stereotyping", study.slug)
