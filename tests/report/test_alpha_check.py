from importlib import metadata

import krippendorff
import pytest
from django.core.management import CommandError
from django.urls import reverse

from exports.report import alpha_check
from metrics.data.dataset import Dataset
from metrics.data.records import Records
from metrics.stats.agreement import Agreement
from metrics.stats.estimate import Estimate
from tests.factories import run
from tests.metrics.studies import rated_image
from tests.report.test_report import words


def check(study):
    return alpha_check.check_alphas(Dataset(Records(study), independent=True))


@pytest.fixture
def calls(monkeypatch):
    """The shape and level of each table that the package is given."""
    seen, alpha = [], krippendorff.alpha

    def watched(value_counts, level_of_measurement):
        seen.append((*value_counts.shape, level_of_measurement))
        return alpha(value_counts=value_counts, level_of_measurement=level_of_measurement)

    monkeypatch.setattr(krippendorff, "alpha", watched)
    return seen


def test_the_report_checks_every_code_and_scale_and_cites_the_package(full, calls):
    text = words(full)
    assert calls == [(72, 4, "ordinal"), *[(72, 2, "nominal")] * 3, (72, 3, "ordinal"), (72, 3, "nominal")]
    assert f"krippendorff package, version {metadata.version('krippendorff')} (Castro, 2017)" in text
    assert "Castro, S. (2017)" in text


def test_a_question_too_large_for_the_package_is_checked_in_parts(full, calls, monkeypatch):
    monkeypatch.setattr(alpha_check, "MOST_NUMBERS", 72 * 9)
    assert "For “Degree of stereotyping (autism)”, the images were checked in several parts" in check(full)
    assert [images for images, values, _ in calls if values == 4] == [36, 36]


def test_nothing_is_claimed_where_no_image_has_two_coders(study):
    rated_image(study, "yyn")
    assert check(study) == ""


def test_answers_that_never_vary_have_no_alpha_in_either(study):
    rated_image(study, "yy?", "yyn")
    assert "agreed" in check(study)


@pytest.mark.parametrize("wrong", [Estimate(0.123), Estimate.undefined("No reason")])
def test_no_report_or_snapshot_is_made_if_they_differ(study, paula, client_of, tmp_path, monkeypatch, wrong):
    for letters in ("yyy", "ynn", "nnn"):
        rated_image(study, letters, "yyn")
    monkeypatch.setattr(Agreement, "alpha", lambda self, ordinal=False: wrong)
    with pytest.raises(CommandError, match=r"No report was made\. For “Degree of stereotyping"):
        run("report", study.slug, "--output", tmp_path / "report.html", "--freeze", "First")
    for view, data in (("report:download", {"format": "html"}), ("report:index", {"name": "First"})):
        assert "No report was made" in client_of(paula).post(reverse(view, args=[study.slug]), data, follow=True).text
    assert not list(tmp_path.iterdir())
    assert not study.snapshots.exists()
