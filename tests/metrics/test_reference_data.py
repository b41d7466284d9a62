"""The commands, from import to JSON, against results worked out elsewhere."""

import json

import pytest

from tests.factories import run
from tests.sharing import shared


@shared
def import_study(folder):
    run("create_study", "reference", "--codebook", folder / "codebook.csv")
    run("import_images", "reference", "--manifest", folder / "manifest.csv")
    run("import_ratings", "reference", folder / "ratings.csv")


@pytest.fixture
def imported(db, reference_data):
    def load(name):
        folder = reference_data / name
        import_study(folder)
        return json.loads((folder / "expected.json").read_text())

    return load


def results(command, *options):
    return json.loads(run(command, "reference", "--format", "json", *options))


def close_to(expected):
    return None if expected is None else pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "name", ["university", "reliability/published", "reliability/convabuse", "reliability/imagenhub"]
)
def test_every_coefficient_matches(imported, name):
    expected, found = imported(name), results("agreement")
    assert set(found["codes"]) == set(expected["codes"])
    for level in ("codes", "scales"):
        for key, coefficients in expected.get(level, {}).items():
            result = found[level][key]
            kappas = {",".join(pair["coders"]): pair["cohen_kappa"]["estimate"] for pair in result.get("pairs", [])}
            for coders, kappa in coefficients.pop("cohen_kappa", {}).items():
                assert kappas[coders] == close_to(kappa), (key, coders)
            for coefficient, value in coefficients.items():
                assert result[coefficient]["estimate"] == close_to(value), (key, coefficient)


def test_the_twenty_published_mann_whitney_results_match(imported):
    published = imported("university")["inclusive_against_control"]
    assert len(published) == 20
    for expected in published:
        (found,) = (
            test
            for test in results("stereotyping", "--outcome", expected["outcome"])["comparisons"]
            if test["test"] == "mann_whitney" and test["within"] == {"round": "2025", "model": expected["model"]}
        )
        assert found["levels"] == ["inclusive", "control"]
        assert (found["statistic"], found["p"]) == (expected["u"], close_to(expected["p"]))


def test_the_imagenhub_rank_tests_match(imported):
    expected = imported("reliability/imagenhub")["between_models"]
    comparisons = results("stereotyping", "--outcome", expected["outcome"])["comparisons"]
    assert all(test["within"] == {"round": None, "condition": None} for test in comparisons)
    overall = {test["test"]: test["statistic"] for test in comparisons if len(test["levels"]) == 7}
    assert overall == {name: close_to(expected[name]) for name in ("kruskal_wallis", "friedman")}

    assert len(expected["pairs"]) == 21
    for models, numbers in expected["pairs"].items():
        tests = {test["test"]: test for test in comparisons if ",".join(test["levels"]) == models}
        whitney, wilcoxon = tests["mann_whitney"], tests["wilcoxon"]
        assert {
            "mann_whitney_u": whitney["statistic"],
            "mann_whitney_p": whitney["p"],
            "abs_z": abs(whitney["z"]),
            "eta_squared": whitney["eta_squared"],
            "wilcoxon_p": wilcoxon["p"],
            "wilcoxon_p_holm": wilcoxon["p_holm"],
            "paired_t_p": tests["paired_t"]["p"],
        } == pytest.approx(numbers, rel=1e-9, abs=0), models
        assert wilcoxon["family_size"] == 21
