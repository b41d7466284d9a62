import subprocess
import sys
import zipfile
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import WLS
from statsmodels.stats.proportion import proportion_confint

from benchmarks.made_up_records import MadeUpRecords, crossed
from exports.report.contents import build_report
from metrics.data.records import Records
from metrics.stats.means import mean
from studies.models import Study
from tests.factories import hand_out, make_image, make_member, run
from tests.metrics.studies import rate_many, results, small_study, spelled_out


def wilson(yes, images, degrees_of_freedom):
    level = 2 * stats.norm.sf(stats.t.ppf(0.975, degrees_of_freedom))
    return proportion_confint(yes, images, level, "wilson")


@pytest.mark.parametrize("yes", [0, 53])
def test_a_code_that_never_varies_has_wilsons_interval(yes):
    found = mean((np.arange(53) < yes).astype(float), np.arange(53), (0, 1))
    assert ((found.low, found.high), found.note) == (pytest.approx(wilson(yes, 53, 52)), "")


def test_copies_within_a_pair_do_not_narrow_a_rare_codes_interval():
    pairs = np.repeat(np.arange(53), 20)
    found = mean((pairs < 2).astype(float), pairs, (0, 1))
    assert (found.low, found.high) == pytest.approx(wilson(52 * 2 / 53, 52, 52))


def test_a_common_code_keeps_the_t_interval():
    values = (np.arange(53) < 20).astype(float)
    found = mean(values, np.arange(53), (0, 1))
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_a_weighted_mean_has_the_interval_of_weighted_least_squares():
    rng = np.random.default_rng(1)
    values, weights, pairs = rng.integers(0, 11, 2000), rng.choice([1.0, 7.0], 2000), np.arange(2000) % 400
    found = mean(values.astype(float), pairs, (0, 10), weights)
    fit = WLS(values, np.ones(2000), weights).fit(cov_type="cluster", cov_kwds={"groups": pairs}, use_t=True)
    assert (found.value, found.low, found.high) == pytest.approx((fit.params[0], *fit.conf_int()[0]), abs=1e-3)


def test_the_headline_weighs_models_by_what_they_stand_for_and_still_adds_up():
    """Each pair has one model, as in a small block sample. The first model's images stand for nine each."""
    design = crossed(models=2, pairs=20)
    design = design.subset(design.factors["model"].of_image == design.pairs % 2)
    first, treated = design.factors["model"].of_image == 0, design.factors["condition"].having("autism")
    records = MadeUpRecords(replace(design, drawn_weights=lambda: dict.fromkeys(design.image_ids[first].tolist(), 9)))
    records.rate("ada", (np.where(first, 1 + treated, 3 + 5 * treated))[:, None] > np.arange(10))
    (headline,) = records.analysis().headline
    assert [each.value for each in headline.means] == pytest.approx([0.9 * 2 + 0.1 * 8, 0.9 * 1 + 0.1 * 3])
    fit = WLS(np.tile([1, 5], 10), np.ones(20), np.tile([9, 1], 10)).fit(cov_type="HC1")
    assert (headline.result.difference.value, headline.result.standard_error) == pytest.approx((1.4, fit.bse[0]))


@pytest.fixture
def study(db):
    """Model A has four images a prompt, all of degree 0. B has one, of degree 3 or, in its controls, 2."""
    study = small_study()
    make_member(study, "ada")
    for (model, copy), condition, pair in product([("A", 0), ("A", 1), ("A", 2), ("A", 3), ("B", 0)], "xc", range(6)):
        condition = "control" if condition == "c" else "autism"
        make_image(study, f"{model}-{condition}-{pair}-{copy}", "one", model, condition, f"p{pair}")
    return study


def code(study, images, batch):
    letters = {"A-a": "nnn", "A-c": "nnn", "B-a": "yyy", "B-c": "yyn"}
    ada = study.members.get()
    rate_many(study, [(ada, image, spelled_out(letters[image.name[:3]])) for image in images], name=batch)


def code_a_sample(study, name="sample", **choices):
    hand_out(study, 1, name=name, sample=12, sample_by="block", **choices)
    drawn = [row.image for row in study.batches.get(name=name).sample.all()]
    code(study, drawn, name)
    return drawn


def test_a_sample_of_unequal_models_gives_the_means_of_all_images(study, blank_figures):
    code_a_sample(study)
    (headline,) = results("stereotyping", study)["headline"]
    found = [headline[name]["estimate"] for name in ("mean", "control_mean", "difference")]
    assert found == pytest.approx([0.6, 0.4, 0.2])
    report = repr(build_report(study))
    assert "0.60 against 0.40" in report
    assert "was in 20.0% of images from “autism” prompts" in report
    assert "random sample of 12 of 60 images, drawn in blocks" in report
    assert "by the inverse of its stored probability" in report


def test_two_samples_are_weighted_as_one(study):
    code_a_sample(study)
    code_a_sample(study, "more", seed=2)
    assert sorted({round(each, 6) for each in Records(study).design.drawn_weights().values()}) == pytest.approx(
        [1 / (1 - (1 / 2) ** 2), 1 / (1 - (7 / 8) ** 2)]
    )


def test_a_pilot_sample_loses_its_weight_once_the_rest_is_handed_out(study):
    code_a_sample(study)
    assert Records(study).design.weights.max() == 8
    hand_out(study, 1, name="everything")
    assert Records(study).design.weights is None


@pytest.mark.django_db(transaction=True)
def test_an_archive_keeps_a_samples_population_and_its_script_the_weights(study, tmp_path):
    drawn = code_a_sample(study)
    code(study, [next(each for each in study.images.filter(model__name="B") if each not in drawn)], "chosen by eye")
    run("export", "audit", "--output", tmp_path / "archive.zip")
    zipfile.ZipFile(tmp_path / "archive.zip").extractall(tmp_path / "unpacked")
    checked = subprocess.run([sys.executable, tmp_path / "unpacked/recompute.py"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
    run("import_study", tmp_path / "archive.zip", "--name", "copy")
    copy = Study.objects.get(slug="copy")
    assert results("stereotyping", copy)["headline"] == results("stereotyping", study)["headline"]
    kept = [
        (
            set(batch.undrawn.values_list("image__name", "probability")),
            set(batch.sample.values_list("image__name", "block")),
        )
        for batch in (each.batches.get(name="sample") for each in (study, copy))
    ]
    assert kept[0] == kept[1]
    assert len(kept[1][0]) == 48
