"""What must hold for any study, however small or lopsided."""

import random
import re
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
import pytest
from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from exports.report.contents import build_report
from exports.report.layout import lay_out
from generation.models import Round
from metrics.document.storage import from_json, to_json
from metrics.pages import PAGES
from metrics.stats.agreement import Agreement
from metrics.stats.icc import shrout_fleiss
from tests.factories import make_image, make_member, make_study
from tests.metrics.studies import coder, rate_many, rated_image, results, small_study, spelled_out

SEEDED = {"deadline": None, "derandomize": True, "database": None, "suppress_health_check": list(HealthCheck)}

ANSWERS = st.tuples(
    st.text("yyynnn?-", min_size=3, max_size=3),
    st.fixed_dictionaries(
        {},
        optional={
            "warmth": st.sampled_from(["low", "middle", "high", "unsure"]),
            "people_shown": st.sampled_from(["none", "one"]),
        },
    ),
)
PLACES = st.fixed_dictionaries(
    {
        "round": st.sampled_from(["first", "second", None]),
        "model": st.sampled_from(["A", "B", "C", None]),
        "condition": st.sampled_from(["autism", "control", "blind", ""]),
        "pair": st.sampled_from([*"pqrstu", ""]),
    }
)
IMAGES = st.lists(st.tuples(PLACES, st.dictionaries(st.integers(0, 2), ANSWERS)), max_size=30)


@contextmanager
def study_of(images, names=("ada", "ben", "cy"), order=0):
    with transaction.atomic():
        study, shuffle = small_study("generated"), random.Random(order).shuffle
        Round.objects.bulk_create(Round(study=study, name=name) for name in ("first", "second"))
        numbered, ratings = list(enumerate(images)), []
        shuffle(numbered)
        for number, (place, answers) in numbered:
            image = make_image(study, f"image-{number}", content=False, **place)
            ratings += [(row, image, given) for row, given in answers.items()]
        shuffle(ratings)
        members, batches = {}, defaultdict(list)
        for row, image, (letters, others) in ratings:
            if row not in members:
                members[row] = coder(study, names[row], [("autistic", "expert")[row % 2]])
            batches["main"].append((members[row], image, spelled_out(letters) | others))
            if image.name.endswith("1"):
                batches["retest"].append((members[row], image, spelled_out(letters[::-1])))
        for kind, given_in_batch in batches.items():
            rate_many(study, given_in_batch, kind)
        yield study
        transaction.set_rollback(True)


def flat(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flat(item, (*path, key))
    else:
        yield path, value


def everything(study, names):
    agreement = results("agreement", study)
    for code in agreement["codes"].values():
        code["pairs"] = {tuple(sorted(map(names.index, pair.pop("coders")))): pair for pair in code["pairs"]}
    outcomes = [results("stereotyping", study, "--outcome", key) for key in ("autism", "warmth")]
    return dict(flat([agreement, *outcomes]))


@settings(max_examples=20, **SEEDED)
@given(images=IMAGES, names=st.permutations(["ada", "Zoë", "0"]), order=st.integers(1, 100))
def test_renaming_coders_and_reordering_rows_changes_no_estimate(db, images, names, order):
    with study_of(images) as study:
        original = everything(study, ["ada", "ben", "cy"])
    with study_of(images, names, order) as study:
        assert everything(study, names) == pytest.approx(original, abs=1e-9)


@settings(max_examples=25, **SEEDED)
@given(images=IMAGES)
def test_any_study_gets_a_report_with_no_nan_that_a_snapshot_can_store(db, images):
    with study_of(images) as study:
        document, _ = build_report(study, groups=True)
    assert not re.search(r"\b(nan|inf)\b", repr(lay_out(document).parts))
    assert from_json(to_json(document)) == document


@settings(max_examples=300, **SEEDED)
@given(data=st.data(), shape=st.tuples(st.integers(0, 4), st.integers(0, 12)))
def test_an_estimate_lies_in_its_interval_or_has_a_reason(data, shape):
    answers = data.draw(arrays(np.int8, shape, elements=st.integers(-2, 2)))
    pairs = data.draw(arrays(np.int64, shape[1], elements=st.integers(-1, 6)))
    found, scores = Agreement(answers, 3, pairs), np.arange(3.0)
    estimates = [found.alpha(), found.alpha(ordinal=True), found.fleiss_kappa(), found.gwet_ac1(), found.icc(scores)]
    estimates += [found.percent_agreement(), found.specific_agreement(1, "yes")]
    for estimate in [*estimates, *shrout_fleiss(answers, scores, pairs).values()]:
        assert (
            estimate.reason if estimate.value is None else estimate.low <= estimate.value <= estimate.high <= 1 + 1e-9
        )


@pytest.mark.parametrize(
    ("letters", "reason"),
    [
        (None, "There are no answers yet."),
        ((), "There are no answers yet."),
        (("???", "???"), "There are no answers yet."),
        (("ynn",), "Only one coder has answered."),
        (("nnn", "nnn"), "Every answer is the same, so agreement cannot be told from chance."),
    ],
)
def test_empty_constant_and_one_coder_studies_give_reasons(study, paula, client_of, letters, reason):
    for number in range(0 if letters is None else 12):
        place = {"model": "ABC"[number % 3], "condition": ("autism", "control")[number % 2], "pair": f"p{number // 6}"}
        rated_image(study, *letters, **place)
    found = results("agreement", study)
    for result in (found["codes"]["white"], found["scales"]["autism"]):
        assert result["alpha"] == {"estimate": None, "reason": reason}
    assert all(test["p"] is not None or test["reason"] for test in results("stereotyping", study)["comparisons"])
    for name in PAGES:
        page = client_of(paula).get(reverse(f"metrics:{name}", args=[study.slug]))
        assert 'class="lead"' in page.text or 'class="empty"' in page.text, name
        assert not re.search(r"\b(nan|None)\b", page.text), name
    assert build_report(study, groups=True)[0].blocks


def test_a_codebook_with_no_codes_in_use_has_no_results_and_no_crash(db, client_of):
    study = make_study()
    study.codebook_versions.get().codes.update(active=False)
    client = client_of(make_member(study, "paula", "pi"))
    for name in PAGES:
        assert "no codes in use" in client.get(reverse(f"metrics:{name}", args=[study.slug])).text
    assert client.get(reverse("metrics:plan", args=[study.slug])).status_code == 200
    assert results("agreement", study)["codes"] == {}
    assert build_report(study)[1] == 0
