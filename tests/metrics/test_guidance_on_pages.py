"""What a page says when it has little or nothing to show, and calibration."""

import re

import pytest
from django.urls import reverse

from coding.models import Assignment, Batch
from metrics.document.blocks import DotChart, Point
from metrics.document.figures import draw
from metrics.pages import PAGES
from tests.metrics.studies import coder, rate, rated_image, redefine, results, with_degrees
from tests.metrics.test_pages import address, links, table_of
from tests.report.test_report import words


@pytest.fixture
def calibration(study):
    for ours, theirs in (("yyy", "yyy"), ("nnn", "nnn"), ("ynn", "nnn")):
        image = rated_image(study)
        rate(coder(study, "ada"), image, ours, kind="calibration")
        rate(coder(study, "ben"), image, theirs, kind="calibration")
    rate(coder(study, "ben"), image, ours, kind="calibration", independent=False)
    return Batch.objects.get(name="calibration")


def test_an_empty_page_says_what_it_is_for_and_where_to_go(study, paula, client_of):
    client = client_of(paula)
    for name, page in PAGES.items():
        (empty,) = re.findall(r'<p class="empty">.*</p>', client.get(address(study, name)).text)
        assert page.about in empty
        assert reverse("coding:batches", args=[study.slug]) in empty


def test_a_calibration_has_its_own_agreement_in_the_wording_that_its_coders_had(study, paula, client_of, calibration):
    rated_image(study, "yyy", "nnn")
    rate(coder(study, "ada"), rated_image(study), "yyy", kind="calibration", batch="second")
    redefine(study, "white")
    client = client_of(paula)
    page = client.get(address(study, "calibration", calibration.pk))
    (white,) = (row for row in table_of(client.get(links(page, r"agreement\.csv")[0])) if "White" in row.values())
    assert (white["Images"], round(float(white["Alpha"]), 3)) == ("3", 0.444)
    assert client.get(address(study, "calibration", Batch.objects.get(name="main").pk)).status_code == 404


def test_a_pi_sees_a_calibrations_agreement_only_after_coding_it(study, paula, client_of, calibration):
    Assignment.objects.create(batch=calibration, member=paula, image=study.images.first())
    client = client_of(paula)
    assert "opens when you have coded" in client.get(address(study, "calibration", calibration.pk)).text
    assert client.get(address(study, "calibration_file", calibration.pk, "agreement", "csv")).status_code == 404


def test_calibration_images_are_not_called_uncoded(study, calibration):
    rated_image(study)
    rated_image(study, "yyy")
    assert results("stereotyping", study)["left_out"] == [
        "3 images used only for calibration.",
        "1 image that nobody has coded.",
    ]
    assert "holds 5 images. Of these, 3 were used for calibration" in words(study)


def test_absent_levels_untested_comparisons_and_a_group_mix_are_put_into_words(study):
    with_degrees(study, [3, 2, 3], condition="blind", model="A")
    with_degrees(study, [2], condition="deaf", model="A")
    with_degrees(study, [1, 1, 2], condition="control", model="A")
    rated_image(study, "nnn")
    Batch.objects.update(group_mix={"autistic": 1})
    text = words(study)
    assert "Comparisons of conditions leave out 1 image with no condition on record." in text
    assert "Of 2 comparisons of a condition with its controls, 1 could not be tested." in text
    assert "a set mix of coders" in text
    assert "autistic" not in text


def test_the_control_is_drawn_hollow_when_it_is_a_row():
    def hollow_markers(row):
        chart = DotChart("Means", "Mean", [Point("A · blind", 1), Point(row, 2)])
        return len(re.findall(r"<use [^>]*fill: #ffffff", draw(chart, "svg", simulated=False).decode()))

    assert (hollow_markers("A · deaf"), hollow_markers("A · control")) == (0, 1)
