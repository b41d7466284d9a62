"""Samples that are uncoded, partly coded, or drawn in a study that has other coded images."""

from itertools import product

import numpy as np
import pytest

from coding.models import Rating
from exports.report.contents import build_report
from metrics.data.records import Records
from metrics.data.samples import weights_from
from studies.errors import UserError
from tests.factories import hand_out, make_image, make_member
from tests.metrics.studies import rate_many, results, small_study, spelled_out

COMPARISONS, NEW_BATCH = "/studies/audit/results/comparisons/", "/studies/audit/batches/new/"
WEIGHTED, EQUAL = "Shares are weighted for how", "Every coded image counts equally"


def add_images(study, pairs, *, content):
    places = product(("autism", "control"), pairs)
    return [make_image(study, f"{c}-{p}", "one", "A", c, f"p{p}", content=content) for c, p in places]


def code(study, images, letters, batch):
    ada = study.members.get(role="coder")
    rate_many(study, [(ada, image, spelled_out(letters)) for image in images], name=batch)


def draw(study, name="sample"):
    hand_out(study, 1, name=name, sample=4, sample_by="block")
    return [row.image for row in study.batches.get(name=name).sample.all()]


@pytest.fixture
def study(db):
    """Twelve images have files, and nobody has coded them."""
    study = small_study()
    make_member(study, "ada")
    add_images(study, range(6), content=True)
    return study


@pytest.fixture
def imported(study):
    """Eight more, of the same round and model, have no files and were imported with degree 0."""
    code(study, add_images(study, range(6, 10), content=False), "nnn", "main")
    Rating.objects.update(imported=True)


@pytest.fixture
def pi(study, client_of):
    return client_of(make_member(study, "petra", "pi"))


@pytest.mark.parametrize("name", ["main", "sample"])
def test_an_uncoded_sample_changes_no_result_and_is_not_said_to(study, imported, pi, blank_figures, name):
    before = results("stereotyping", study)
    draw(study, name)
    after = results("stereotyping", study)
    assert after["headline"] == before["headline"]
    assert "random sample" not in pi.get(COMPARISONS).text
    report = repr(build_report(study))
    assert f"“{name}” {'includes' if name == 'main' else 'is'} a random sample of 4 of 12" in report
    assert "this sample is in no result. The study has 8 coded images that no sample drew." in report
    assert (EQUAL in report, WEIGHTED in report) == (True, False)


@pytest.mark.parametrize("name", ["main", "sample"])
def test_a_sample_beside_coded_images_stands_for_its_own_population(study, imported, pi, blank_figures, name):
    code(study, draw(study, name), "yyy", name)
    assert list(Records(study).design.drawn_weights().values()) == pytest.approx([3] * 4)
    report = repr(build_report(study))
    assert f"“White” ({6 / 10:.1%}, against {6 / 10:.1%} of controls)" in report
    assert f"Like for like, the mean is {2 * 3 / 6:.2f}" in report
    assert "weigh only the models in that way, and not the prompt pairs" in report
    assert (EQUAL in report, WEIGHTED in report) == (False, True)
    assert "A random sample gave 4 of the 12 coded images" in pi.get(COMPARISONS).text


def test_a_partly_coded_sample_says_how_much_is_coded(study, pi, blank_figures):
    drawn = draw(study)
    code(study, drawn[:3], "yyn", "sample")
    assert "Part of a random sample is coded: 3 of its 4 images" in pi.get(COMPARISONS).text
    report = repr(build_report(study))
    assert "Only 3 drawn images are coded" in report
    assert (EQUAL in report, WEIGHTED in report) == (True, False)

    code(study, drawn[3:], "yyn", "sample")
    page = pi.get(COMPARISONS).text
    assert "A random sample was coded" in page
    assert "measures/estimates" not in page, "Without scores, that page is empty."


def test_ratings_imported_into_a_sampled_batch_are_not_counted_twice(study):
    draw(study)
    code(study, study.images.all(), "yyn", "sample")
    assert Records(study).design.weights is None


def test_a_stratum_that_was_drawn_whole_loses_its_weight_with_the_others():
    chances, strata = np.array([0.5, 0.5, np.nan]), np.array([0, 1, 1])
    assert weights_from(chances, strata, np.zeros(3, bool)).tolist() == [2, 2, 1]
    assert weights_from(chances, strata, np.ones(3, bool)).tolist() == [1, 1, 1]


def test_the_form_offers_an_unused_name_and_the_preview_warns_of_a_used_one(study, imported, pi):
    assert pi.get(NEW_BATCH).context["form"]["name"].initial == "main 2"
    form = {"coders_per_image": 1, "sample": 4, "sample_by": "block", "name": "main", "seed": 1}
    assert "This adds to" not in pi.post(NEW_BATCH, form | {"name": "main 2"}).text
    assert "This adds to the batch “main”, which already has 8 ratings" in pi.post(NEW_BATCH, form).text
    page = pi.post(NEW_BATCH, form | {"confirm": ""}, follow=True).text
    assert "4 drawn by block from 12, and 8 not drawn" in page
    assert "Coders for each image handed out here" in page


@pytest.mark.parametrize(
    ("choices", "said"),
    [
        ({"sample": 500}, "at most 9 here. Of the study’s 20 images, .* 1 excluded, 8 with no file,? and 2 used for"),
        ({"sample": 500, "kind": "calibration"}, "8 with no file,? and 2 that coders have had already"),
        ({"sample": 2, "kind": "retest"}, "There are none.* and 11 whose main coding is not finished"),
    ],
)
def test_a_refusal_for_too_few_images_accounts_for_the_rest(study, imported, choices, said):
    study.images.filter(name="autism-0").update(excluded_at=study.created_at, exclusion_reason="blank")
    hand_out(study, 1, kind="calibration", sample=2)
    with pytest.raises(UserError, match=said):
        hand_out(study, 1, name="new", **choices)
