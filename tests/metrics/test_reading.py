"""From stored ratings to arrays, and reading no more than a page needs."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from coding import codec
from coding.answers import load_answers, load_revisions, rated_assignments, ratings_of
from coding.columns import look_up
from coding.models import Assignment, Code
from coding.versions import current_version
from metrics.data.design import ABSENT, LARGEST_ID_TABLE, positions
from studies.models import BulkWrite
from tests.metrics.studies import SCALE, coder, exclude, rate, rated_image, redefine, small_study

LETTERS = {1: "y", 0: "n", codec.NOT_SURE: "?", codec.NO_ANSWER: "-"}


def letters(answers, keys=SCALE):
    columns = [answers.values[key, 1].tolist() for key in keys]
    return sorted("".join(map(LETTERS.get, row)) for row in zip(*columns, strict=True))


def test_one_reading_gives_the_current_and_the_independent_revisions(study):
    image = rated_image(study, "nnn", "y?n")
    rate(coder(study, "ada"), image, "nny")
    for answers in ("nyy", "yyy"):
        rate(coder(study, "ada"), image, answers, independent=False)
    rate(coder(study, "cy"), image, "n-n", independent=False)
    current, independent = load_revisions(study)
    assert letters(current) == ["n-n", "y?n", "yyy"]
    assert letters(independent) == ["nny", "y?n"]
    assert rated_assignments(study).count() == ratings_of(study).count() == 3


def test_ratings_under_versions_of_different_lengths_are_kept_apart(study):
    first = rated_image(study, "ynn")
    redefine(study, "warmth")
    version = current_version(study)
    Code.objects.create(version=version, key="blue", name="Blue", kind="yes_no", position=99)
    second = rated_image(study)
    rate(coder(study, "ada"), second, "nyn", blue="yes")
    rate(coder(study, "ben"), first, "nny", blue="no")
    answers = load_answers(study)
    assert letters(answers, [*SCALE, "blue"]) == ["nnyn", "nyny", "ynn-"]
    assert answers.image_ids[answers.values["blue", 1] == 1].tolist() == [second.pk]
    assert answers.image_ids[answers.version_numbers == 1].tolist() == [first.pk]


def test_excluded_staged_and_other_studies_ratings_are_left_out(study):
    assert letters(load_answers(study)) == []
    rated_image(study, "ynn")
    exclude(rated_image(study, "yyn"))
    rated_image(small_study("other"), "yyy")
    write = BulkWrite.objects.create(study=study, action="ratings.imported")
    Assignment.objects.filter(image=rated_image(study, "nnn")).update(bulk_write=write)
    assert letters(load_answers(study)) == ["ynn"]


def test_coders_dispute_a_code_if_they_differ_or_are_all_unsure(study):
    rated_image(study, "yn-", "y--", "ynn")
    differing, unsure = rated_image(study, "ynn", "yyn", "y-?"), rated_image(study, "?nn", "?nn")
    images, on = load_answers(study).disputed(current_version(study).scales["autism"])
    assert images.tolist() == [differing.pk, unsure.pk]
    assert on.tolist() == [[False, True, True], [True, False, False]]


@pytest.mark.parametrize("largest", [9, 9 + LARGEST_ID_TABLE])
def test_ids_are_found_whether_they_lie_close_together_or_far_apart(largest):
    wanted = np.array([0, 4, 5, 6, 7, largest, largest + 1, largest + 50])
    assert positions(np.array([7, largest, 5]), wanted).tolist() == [ABSENT, ABSENT, 2, ABSENT, 0, 1, ABSENT, ABSENT]


@pytest.mark.parametrize("second_half", [8, 2], ids=["distinct halves", "a shared half"])
def test_a_uuid_is_found_only_if_all_of_it_matches(second_half):
    places, found = look_up(
        np.array([[1, 2], [0, 0], [3, second_half]]), np.array([[3, second_half], [9, 2], [1, 2], [0, 0], [9, 9]])
    )
    assert found.tolist() == [True, False, True, True, False]
    assert places[found].tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("view", "readings"),
    [("report:index", 0), ("metrics:plan", 0), ("metrics:retests", 0), ("measures:warmth", 0), ("metrics:codes", 1)],
)
def test_a_page_reads_the_ratings_only_if_it_needs_them(study, paula, client_of, view, readings):
    for condition in ("autism", "control"):
        rated_image(study, "yyn", "ynn", condition=condition, pair="p")
    client = client_of(paula)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(reverse(view, args=[study.slug])).status_code == 200
    assert sum('"coding_rating"' in query["sql"] for query in queries) == readings
