import csv
import io
from datetime import timedelta
from itertools import product

import numpy as np
import pytest
from django.utils import timezone
from scipy import stats
from statsmodels.stats.power import TTestPower
from statsmodels.stats.weightstats import DescrStatsW

from benchmarks.made_up_records import SCALE, MadeUpRecords, crossed
from coding.models import Rating
from metrics.data.dataset import Dataset
from metrics.outcomes import find_outcome
from metrics.planning.form import SETTINGS
from metrics.planning.needed import fewest_images, fewest_pairs
from metrics.planning.pilot import read_pilot, seconds_per_rating
from metrics.planning.size import Size
from metrics.plans import record_plan
from metrics.stats.power import Spread, alpha_margin, detectable_effect, narrowest_margin, power
from tests.factories import hand_out, make_image, make_member, make_study
from tests.metrics.studies import coder, rate_many, small_study, spelled_out

PAGE = "/studies/audit/results/plan/size/"


@pytest.mark.parametrize(("pairs", "tests"), [(3, 1), (10, 1), (53, 1), (44, 7), (2000, 119)])
def test_power_is_statsmodels(pairs, tests):
    effect = detectable_effect(pairs, tests)
    assert TTestPower().power(effect, pairs, 0.05 / tests) == pytest.approx(0.8)
    assert power(effect / 2, pairs, tests) == pytest.approx(TTestPower().power(effect / 2, pairs, 0.05 / tests))


def test_the_largest_and_smallest_designs_have_an_answer():
    assert detectable_effect(53) * np.sqrt(53) == pytest.approx(2.86, abs=0.01)
    assert detectable_effect(2, 100_000) > detectable_effect(2) > detectable_effect(100_000) > 0


@pytest.mark.parametrize(("alpha", "share"), [(0.8, 0.1), (0.5, 0.5), (0.67, 0.3)])
def test_with_two_coders_alphas_variance_is_the_intraclass_kappas(alpha, share):
    """The large-sample formula for two raters with one marginal."""
    variance = (1 - alpha) * ((1 - alpha) * (1 - 2 * alpha) + alpha * (2 - alpha) / (2 * share * (1 - share))) / 500
    assert alpha_margin(alpha, share, 500, 2) == pytest.approx(stats.t.ppf(0.975, 499) * np.sqrt(variance))


def test_a_sample_is_planned_in_whole_blocks():
    size, spread = Size(44, 7, 17, 20, 2, sample=404), Spread(0.3, 1.2, 0.6)
    assert (size.images, size.hours(45)) == (400, 10)
    assert Size(44, 7, 17, 20, 2, sample=352).detectable(spread) == Size(44, 7, 1, 1, 2).detectable(spread)
    assert Size(44, 7, 17, 20, 2, sample=160).detectable_in_one_model(spread) is None


def pilot_of(design, spread):
    """Degrees are whole numbers, so rounding adds 1/12 to the coders' variance."""
    rng, records = np.random.default_rng(1), MadeUpRecords(design)
    treated = design.factors["condition"].having("autism")
    true = 5 + rng.normal(0, 0.5, design.pair_count)[design.pairs] + rng.normal(0, spread.images, len(design))
    true += treated * rng.normal(0, spread.pairs, design.pair_count)[design.pairs]
    for name in ("first", "second"):
        degrees = np.rint(true + rng.normal(0, np.sqrt(spread.coders**2 - 1 / 12), len(design)))
        records.rate(name, degrees[:, None] > np.arange(10))
    return read_pilot(Dataset(records), find_outcome(records.codebook, SCALE))


@pytest.mark.parametrize("shape", [{"models": 1, "images": 4}, {"models": 4, "images": 1}])
def test_a_pilot_recovers_the_true_spreads(shape):
    found = pilot_of(crossed(pairs=1500, **shape), Spread(0.6, 1.0, 0.7))
    assert (found.pairs, found.images, found.coders) == pytest.approx((0.6, 1.0, 0.7), abs=0.05)
    assert found.repeats_prompts


def test_with_one_image_a_prompt_a_pilot_still_gives_its_own_designs_spread():
    true = Spread(0.6, 1.0, 0.7)
    found = pilot_of(crossed(pairs=1500, models=1), true)
    spread = Spread(found.pairs, found.images, found.coders)
    assert spread.of_differences(1, 2) == pytest.approx(true.of_differences(1, 2), rel=0.04)
    assert not found.repeats_prompts


@pytest.fixture
def study(db):
    return small_study()


@pytest.fixture
def pi(study, client_of):
    return client_of(make_member(study, "petra", "pi"))


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_typed_guesses_give_all_three_answers(pi):
    design = {"pairs": 53, "models": 5, "coders_per_image": 2, "team": 4}
    guesses = {"spread_pairs": 0, "spread_images": 1, "spread_coders": 0, "alpha": 0.8, "share": 50, "seconds": 36}
    text = pi.get(PAGE, design | guesses).text
    expected = TTestPower().solve_power(nobs=53, alpha=0.05, power=0.8) * np.sqrt(2 / 5)
    for said in (f"{expected:.2f} points", "± .051", "10.6 hours", "2.7 hours for each of 4 coders"):
        assert said in text
    assert "starting guess" not in text
    row = rows_of(pi.get(f"{PAGE}sizes.csv", design | guesses))[3]
    assert (row["Pairs"], float(row["Detectable difference"])) == ("53", pytest.approx(expected, rel=1e-4))
    assert "only starting guesses" in pi.get(PAGE).text


@pytest.mark.parametrize(
    ("given", "status", "said"),
    [
        ({"pairs": 1}, 400, "greater than or equal to 2"),
        ({"spread_images": "nan"}, 400, "Enter a number"),
        ({"spread_images": 4}, 400, "whole range, 3"),
        ({"sample": 5, "conditions": 7}, 400, "16 images here"),
        ({"sample": 9999, "pairs": 53, "models": 5}, 400, "has only 530 images"),
        ({"difference": 0}, 400, "No study is large enough"),
        ({"margin": 4}, 400, "whole range, 3"),
        ({"difference": 1e-9, "margin": 1e-9}, 200, "Out of reach"),
        ({"team": 1, "coders_per_image": 2}, 400, "the team needs as many"),
        ({"outcome": "nope"}, 400, "there is no “nope”"),
        ({"coders_per_image": 1}, 200, "Agreement needs two coders"),
        ({"share": 1}, 200, "Too rare to tell"),
        ({"pairs": 2, "outcome": "white"}, 200, "even the largest possible difference"),
        ({"spread_pairs": 0, "spread_images": 0, "spread_coders": 0}, 200, "0.00 points"),
    ],
)
def test_odd_numbers_get_a_plain_answer(pi, given, status, said):
    response = pi.get(PAGE, given)
    assert (response.status_code, said in response.text) == (status, True)
    assert pi.get(f"{PAGE}sizes.csv", given).status_code == status


def test_a_study_with_no_codes_has_nothing_to_plan(db, client_of):
    client = client_of(make_member(make_study(templates=()), "petra", "pi"))
    assert "nothing to plan for" in client.get(PAGE).text


def code_a_pilot(study, kind):
    rng, team = np.random.default_rng(2), [coder(study, name) for name in ("ada", "ben")]
    places = product("AB", ("autism", "control"), range(10))
    images = [make_image(study, f"{m}{c}{p}", "one", m, c, f"p{p}", content=False) for m, c, p in places]
    said = [(each, image, spelled_out(rng.choice(["y", "n"], 3))) for each in team for image in images]
    rate_many(study, said, kind)


def sources(client):
    return {row["Assumption"]: row["From"] for row in rows_of(client.get(f"{PAGE}assumptions.csv", {"alpha": 0.7}))}


def test_the_page_starts_from_the_studys_design_and_ratings(study, pi):
    code_a_pilot(study, "main")
    page = pi.get(PAGE)
    shown = {field.name: field.value() for field in page.context["design"]}
    assert (shown["pairs"], shown["models"], shown["conditions"], shown["images_per_prompt"]) == (10, 2, 1, 1)
    assert "use the ratings of 40 images" in page.text
    assert list(sources(pi).values()) == [*["The ratings so far"] * 3, "You typed it", "A starting guess", SETTINGS]


def test_a_calibration_serves_as_a_pilot_except_to_a_pi_who_is_still_coding_it(study, pi):
    code_a_pilot(study, "calibration")
    assert sources(pi)["SD among coders of one image"] == "The ratings so far"
    study.members.filter(role="pi").update(takes_assignments=True)
    make_image(study, "fresh")
    hand_out(study, 1, kind="calibration", name="second", sample=1)
    assert sources(pi)["SD among coders of one image"] == "A starting guess"


def test_the_pace_leaves_out_breaks_and_imports(study):
    code_a_pilot(study, "main")
    start = timezone.now()
    for number, rating in enumerate(Rating.objects.order_by("pk")):
        rating.created_at = start + timedelta(seconds=30 * number, hours=number // 10)
        rating.save()
    assert seconds_per_rating(study) == 30
    Rating.objects.update(imported=True)
    assert seconds_per_rating(study) is None


@pytest.mark.parametrize("pairs", [2, 5, 53])
def test_statsmodels_finds_equivalence_four_times_in_five_at_the_narrowest_margin(pairs):
    studies, margin = np.random.default_rng(1).normal(size=(pairs, 40_000)), narrowest_margin(pairs)
    assert (DescrStatsW(studies).ttost_mean(-margin, margin)[0] < 0.05).mean() == pytest.approx(0.8, abs=0.007)


@pytest.mark.parametrize(("difference", "conditions"), [(0.1, 1), (0.3, 7), (1.0, 1)])
def test_the_pairs_needed_are_statsmodels(difference, conditions):
    spread = Spread(0.4, 1.2, 0.7)
    needed = fewest_pairs(Size(53, conditions, 5, 1, 2), lambda size: size.detectable(spread), difference)
    effect = difference / spread.of_differences(5, 2)
    assert needed.pairs == np.ceil(TTestPower().solve_power(effect, alpha=0.05 / conditions, power=0.8))


def test_the_same_pairs_need_a_sample_or_more_images_or_cannot_do():
    def reach(size):
        return size.detectable(Spread(0.4, 1.2, 0.7))

    sampled, larger, hopeless = (fewest_images(Size(53, 1, 5, 1, 2), reach, goal) for goal in (0.6, 0.25, 0.15))
    assert reach(sampled) <= 0.6 < reach(Size(53, 1, 5, 1, 2, sampled.sample - 2))
    assert reach(larger) <= 0.25 < reach(Size(53, 1, 5, larger.images_per_prompt - 1, 2))
    assert hopeless is None


def test_a_typed_difference_and_the_plans_margin_each_get_a_size(study, pi):
    given = {"outcome": "white", "pairs": 53, "spread_pairs": 25, "spread_images": 0, "spread_coders": 0}
    assert "What size" not in pi.get(PAGE, given).text
    record_plan(study, None, "white", ["round_pooled"], margin=0.05)
    text = pi.get(PAGE, given | {"difference": 12.5}).text
    assert ">34 pairs<" in text  # as in every table, for half a standard deviation
    assert "within 5 percentage points, the plan’s margin" in text
    assert ">216 pairs<" in text
    assert "within 10 percentage points?" in pi.get(PAGE, given | {"margin": 10}).text


@pytest.mark.parametrize("round_name", ["one", "two"])
def test_a_small_import_and_its_sample_leave_the_starting_design_alone(study, pi, round_name):
    code_a_pilot(study, "main")
    before = {field.name: field.value() for field in pi.get(PAGE).context["design"]}
    for condition, pair in product(("autism", "control"), ("new", "newer")):
        make_image(study, f"{condition}-{pair}", round_name, "A", condition, pair)
    make_member(study, "cy")
    hand_out(study, 1, name="extra", sample=2, sample_by="block")
    after = {field.name: field.value() for field in pi.get(PAGE).context["design"]}
    assert after == before | {"team": after["team"]}
    assert (after["pairs"], after["coders_per_image"]) == (10, 2)


def test_the_pace_is_that_of_the_settings_until_coders_have_one(study, pi):
    type(study).objects.update(seconds_per_image=20)
    assert "at 20 seconds each, as under Settings" in pi.get(PAGE).text
