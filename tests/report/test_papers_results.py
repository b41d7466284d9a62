"""Each result that Wodziński et al. report, in their order, from one report of a study in their design."""

import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from exports.report.contents import build_report
from metrics.document.blocks import Exhibit, Text
from metrics.stats.normality import MOST_VALUES, shapiro_wilk
from tests.metrics.studies import rated_image, with_degrees
from tests.report.papers_design import CODES, papers_study, truth
from tests.report.test_report import words
from tests.report.test_true_words import rows_of

TRUTH = truth()
PLACE = ["round", "condition", "model"]
WITH_TOTALS = pd.concat([TRUTH, TRUTH.assign(model="all models")])


class Report:
    def __init__(self, study):
        self.blocks = build_report(study)[0].blocks
        self.text = " ".join(block.text for block in self.blocks if isinstance(block, Text))
        self.names = dict(study.codebook_versions.get().codes.values_list("key", "name"))

    def exhibits(self, key):
        return [block for block in self.blocks if isinstance(block, Exhibit) and block.key == key]

    def table(self, key):
        (exhibit,) = self.exhibits(key)
        return pd.DataFrame(exhibit.table.csv_rows, columns=exhibit.table.csv_columns)

    def groups(self, key, rows=WITH_TOTALS):
        """Each group's true rows, with its rows of the table."""
        found, expected = self.table(key).groupby(["Round", "Condition", "Model"]), rows.groupby(PLACE)
        assert set(found.groups) == set(expected.groups)
        return [(images, found.get_group(place)) for place, images in expected]


@pytest.fixture
def report(db, made=[]):  # noqa: B006  It holds no rows of the database, so every test can read the same one.
    if not made:
        made.append(Report(papers_study(TRUTH)))
    return made[0]


def degrees(round, condition, model):
    model = {"baseline": "SDXL", "follow-up": "FLUX"}[round] if "→" in model else model
    return TRUTH.set_index(PLACE).sort_index().loc[round, condition, model].degree


def test_the_numbers_of_images_and_prompts(report):
    totals = report.table("audit-degrees").query("Model == 'all models'")
    assert totals.Images.tolist() == [302, 280, 265]
    assert "106 prompts (53 “autism” and 53 “control”)" in report.text
    assert {"Round", "Date", "Model", "Version"} <= set(report.table("models"))


def test_table_1_has_each_codes_definition_and_harm(report):
    rows = rows_of(report.blocks, "codebook")
    assert [row["Code"] for row in rows][:10] == [report.names[key] for key in CODES]
    assert all(len(row["Definition"]) > 40 and len(row["Why it matters"]) > 40 for row in rows)


def test_the_reliability_of_each_code(report):
    assert {report.names[key] for key in CODES} <= set(report.table("agreement").iloc[:, 0])


def test_normality_for_each_model(report):
    rejected = 0
    for images, found in report.groups("audit-normality", TRUTH):
        test = stats.shapiro(images.degree)
        expected = [test.statistic, test.pvalue, images.degree.skew(), images.degree.kurt()]
        assert found[["Shapiro-Wilk W", "p", "Skewness", "Excess kurtosis"]].iloc[0].tolist() == approx(expected)
        rejected += test.pvalue < 0.05
    assert f"departed from normal in {rejected} of 15 groups tested" in report.text


def test_kruskal_wallis_between_models_in_each_round(report):
    found = report.table("model-overall").set_index(["Round", "Condition"])
    for place, images in TRUTH.groupby(["round", "condition"]):
        h, p = stats.kruskal(*(each.degree for _, each in images.groupby("model")))
        row = found.loc[place, ["Kruskal-Wallis H", "Kruskal-Wallis p", "Eta squared"]]
        assert row.tolist() == approx([h, p, (h - 4) / (len(images) - 5)])


def test_the_highest_and_lowest_model_with_mean_and_median(report):
    for round, images in TRUTH.query("condition == 'autism'").groupby("round"):
        by_model = images.groupby("model").degree.agg(["mean", "median"]).sort_values("mean")
        lowest, *_, highest = (
            f"{model} (M = {mean:.3f}, Mdn = {median:.2f})" for model, mean, median in by_model.itertuples()
        )
        assert f"“autism” prompts in round “{round}” was highest for {highest} and lowest for {lowest}." in report.text


def test_models_with_the_same_mean_are_all_named(study):
    for model, degree in (("A", 1), ("B", 1), ("C", 2)):
        with_degrees(study, [degree], model=model)
    assert "The mean was highest for C (M = 2.000, Mdn = 2.00) and lowest for A and B (M = 1.000)." in words(study)


def test_table_2_older_against_newer_and_experimental_against_control(report):
    found = report.table("audit-overview")
    assert found.Comparison.tolist() == ["follow-up − baseline (autism)"] * 5 + ["autism − control (follow-up)"] * 5
    assert {"SDXL → FLUX", "FLUX"} <= set(found.Model)
    for row in found.to_dict("records"):
        other = ("baseline", "autism") if "baseline" in row["Comparison"] else ("follow-up", "control")
        first, second = degrees("follow-up", "autism", row["Model"]), degrees(*other, row["Model"])
        u, p = stats.mannwhitneyu(first, second)
        z = stats.norm.isf(stats.mannwhitneyu(first, second, use_continuity=False, alternative="greater").pvalue)
        assert [row["Mann-Whitney U"], row["p"], row["z"]] == approx([min(u, len(first) * len(second) - u), p, z])
        for side, values in (("First", first), ("Second", second)):
            given = [row[f"{side} side {what}"] for what in ("images", "mean", "median")]
            assert given == approx([len(values), values.mean(), values.median()])
    assert "and in 5 of 5 comparisons with the controls" in report.text


@pytest.mark.parametrize(
    ("model", "published"),
    [("Midjourney", (390, 6.55, 0.41)), ("Stable Diffusion", (487.5, 5.98, 0.34)), ("Janus", (332, 6.91, 0.45))],
)
def test_table_2_prints_the_papers_u_z_and_effect_size_for_ratings_that_have_them(report, model, published):
    row = report.table("audit-overview").query("Model == @model").iloc[-1]
    assert row[["Mann-Whitney U", "z", "Eta squared"]].tolist() == approx(published, abs=0.005)


def test_the_ratio_of_themes_to_images(report):
    for images, found in report.groups("audit-degrees"):
        themes = images[list(CODES)].sum().sum()
        expected = [len(images), themes, themes / len(images), images.degree.median()]
        assert found[["Images", "Themes", "Mean", "Median"]].iloc[0].tolist() == approx(expected)


def test_males_to_females_overall_and_by_model(report):
    both_rounds = WITH_TOTALS.query("condition == 'autism'").assign(round="all rounds")
    both_rounds = both_rounds.replace({"model": dict.fromkeys(["SDXL", "FLUX"], "SDXL → FLUX")})
    for images, found in report.groups("audit-genders", pd.concat([WITH_TOTALS, both_rounds])):
        male, female = ((images.gender == gender).sum() for gender in ("male", "female"))
        row = found[["Mostly male", "Mostly female", "Male to female"]].iloc[0]
        assert row.tolist() == approx([male, female, male / female])


def test_each_models_commonest_motif_besides_gender_skin_colour_and_age(report):
    for images, found in report.groups("audit-commonest"):
        counts = images[list(CODES)[3:]].sum()
        leaders = {report.names[key] for key in counts.index[counts == counts.max()]}
        assert {name for name in report.names.values() if name in found["Commonest motif"].item()} == leaders


def test_the_images_with_the_highest_degree_and_those_with_none(report):
    for images, found in report.groups("audit-frequencies"):
        given = [found[f"Images at {degree}"].item() for degree in range(11)]
        assert given == [(images.degree == degree).sum() for degree in range(11)]
    controls = TRUTH.query("condition == 'control'")
    top = controls[controls.degree == controls.degree.max()]
    assert f"“follow-up”, {len(top)} reached the highest degree seen, {top.degree.max()} out of 10 (" in report.text
    assert all(f"{count} by {model}" in report.text for model, count in top.model.value_counts().items())
    assert f"and {(controls.degree == 0).sum()} had no stereotype." in report.text


def test_figures_4_and_5_each_stereotype_in_each_model_as_a_count_and_normalised(report):
    for images, found in report.groups("audit-incidence"):
        assert found.Code.tolist() == [report.names[key] for key in CODES]
        assert found["With the code"].tolist() == images[list(CODES)].sum().tolist()
        assert found["Normalised incidence"].tolist() == approx((images[list(CODES)].mean() / 10).tolist())
    *_, controls = printed = report.exhibits("audit-counts")
    assert not any(each.supplementary for each in printed)
    puzzles = TRUTH.query("condition == 'control'").groupby("model").puzzle.sum().tolist()
    assert [cell.text for cell in controls.table.rows[3]] == ["Puzzle pieces", *map(str, [*puzzles, sum(puzzles)])]
    assert report.exhibits("incidence-by-model")[0].chart


def test_each_stereotype_against_the_controls_and_between_models(report):
    for key, rows in (("condition-by-model-by-code", 5), ("model-by-code", 30)):
        assert (report.table(key).Code == "White people").sum() == rows


def test_white_boys_and_uniform_groups(report):
    found = report.table("incidence").set_index("Code")["follow-up · control"]
    controls = TRUTH.query("condition == 'control'")
    assert found["White boy"] == approx((controls.white & controls.child & controls.male).mean())
    assert found["Uniform group"] == approx(controls.homogeneous_group.mean())


def test_shapiro_and_wilks_own_example():
    weights = pd.Series([148, 154, 158, 160, 161, 162, 166, 170, 182, 195, 236]).to_numpy(float)
    assert shapiro_wilk(weights).w == approx(0.79, abs=0.005)
    assert shapiro_wilk(weights).p < 0.01


@pytest.mark.parametrize(
    ("values", "reason"), [([1, 2, 3], "four images"), ([2] * 9, "same value"), ([0, 1] * MOST_VALUES, "not accurate")]
)
def test_normality_says_why_it_has_no_p(values, reason):
    test = shapiro_wilk(pd.Series(values).to_numpy(float))
    assert test.p is None
    assert reason in test.reason


def test_where_coders_differ_an_image_counts_half_to_each_degree_and_not_as_free(study):
    rated_image(study, "ynn", "nnn")
    rated_image(study, "nnn", "nnn")
    rated_image(study, "yyy", "yyn")
    (row,) = rows_of(build_report(study)[0].blocks, "audit-frequencies")
    highest = {"Highest degree": "2.50", "Exactly that": "1"}
    assert row == {"0": "1.5", "1": "0.5", "2": "0.5", "3": "0.5", "Exactly 0": "1"} | highest
    text = words(study)
    assert "1 reached the highest degree seen, 2.50 out of 3, and 1 had no stereotype. These counts are of" in text
    assert "The degree on the autism scale is exactly 0 in 33.3% of them (1 of 3). The table’s row “No autism" in text


def test_without_the_question_on_gender_the_report_says_why_it_has_no_ratio(study):
    with_degrees(study, [1, 2])
    assert "No ratio of male to female figures can be given." in words(study)
