"""Renaming, swapping and merging imported coders."""

import json

import pytest
from django.core.management import CommandError

from coding import codec, team
from coding.importing.ratings import import_ratings
from coding.models import Assignment, Exposure, Rating
from studies.errors import UserError
from studies.tables import read_table
from tests.correcting.helpers import assert_work_is_sound, carry_out, disclosed, rename
from tests.exchange.helpers import answers_in, results
from tests.factories import code, hand_out, make_image, make_rating, redefine, waiting
from tests.metrics.studies import coder
from tests.report.test_report import words
from tropescope.correcting.coders import MergeCoders, SwapCoders
from tropescope.correcting.correction import correct


@pytest.fixture
def images(study):
    return [make_image(study, name) for name in "abcd"]


def load(study, *rows, columns="image,coder,blue,puzzle,note", **options):
    import_ratings(study, None, read_table("\n".join([columns, *rows]).encode()), **options)


def history(study, name, image):
    ratings = Rating.objects.filter(assignment__member__name=name, assignment__image__name=image)
    return [(codec.unpack(each.version, each.answers), each.note) for each in ratings.order_by("revision")]


def test_a_coder_imported_twice_counts_once_and_nobody_is_said_to_have_left(study, paula, images):
    load(study, "a,R1,yes,no,", "b,R1,no,no,", "c,R1,yes,yes,", "a,R2,no,no,odd", "b,R2,no,yes,", "c,R2,yes,yes,")
    before, answers = results(study.slug), answers_in(study)
    load(study, "a,Kim,no,no,odd", "b,Kim,no,yes,", "c,Kim,yes,yes,", batch_name="Kim’s sheet")
    team.leave(study.members.get(name="Kim"), paula)
    assert results(study.slug) != before
    with pytest.raises(CommandError, match="--merge"):
        rename(study, "coder", "Kim", "R2")
    assert "6 answers that both gave will count once" in rename(study, "coder", "Kim", "R2", "--merge")
    assert (results(study.slug), answers_in(study)) == (before, answers)
    assert history(study, "R2", "a") == [({"blue": "no", "puzzle": "no"}, "odd")]
    assert "left the study" not in words(study)
    assert "Kim" not in words(study) + json.dumps(list(study.events.values_list("details")))
    assert disclosed(study) == ""
    assert_work_is_sound(study)


@pytest.mark.parametrize(("old", "new"), [("Kim", "Lee"), ("Lee", "Kim")])
def test_other_images_and_codes_move_with_their_notes_history_and_imports(study, images, old, new):
    load(study, "a,Kim,yes,,sky", "b,Kim,no,no,only Kim")
    load(study, "a,Lee,,no,edge", "c,Lee,yes,yes,only Lee")
    load(study, "a,Lee,,yes,edge", replace=True)
    writes = dict(Rating.objects.exclude(bulk_write=None).values_list("pk", "bulk_write"))
    first = Assignment.objects.get(member__name="Kim", image__name="a")
    rename(study, "coder", old, new, "--merge")
    assert history(study, new, "a") == [
        ({"blue": "yes"}, "sky"),
        ({"blue": "yes", "puzzle": "no"}, "sky\nedge"),
        ({"blue": "yes", "puzzle": "yes"}, "sky\nedge"),
    ]
    assert [history(study, new, image)[0][1] for image in "bc"] == ["only Kim", "only Lee"]
    merged = Assignment.objects.get(image__name="a")
    assert (merged.pk, merged.bulk_write_id, merged.independent_revision) == (first.pk, first.bulk_write_id, 3)
    assert dict(Rating.objects.filter(pk__in=writes).values_list("pk", "bulk_write")) == writes
    assert study.members.get().name == new
    assert_work_is_sound(study)


@pytest.mark.parametrize(("keep", "blue"), [("old", "yes"), ("new", "no")])
@pytest.mark.parametrize("order", [1, -1])
def test_answers_that_differ_stop_a_merge_until_the_pi_chooses(study, images, keep, blue, order):
    for row in ["a,Kim,yes,no,", "a,Lee,no,no,"][::order]:
        load(study, row)
    before = answers_in(study)
    with pytest.raises(CommandError, match=r"a: to “Blue.*”, Kim answered “Yes” and Lee “No”"):
        rename(study, "coder", "Kim", "Lee", "--merge")
    assert answers_in(study) == before
    rename(study, "coder", "Kim", "Lee", "--merge", "--keep", keep)
    assert answers_in(study) == {("a", "Lee", "blue"): blue, ("a", "Lee", "puzzle"): "no"}
    assert_work_is_sound(study)


@pytest.mark.parametrize(("keep", "puzzle"), [("old", "yes"), ("new", "no")])
def test_an_answer_counts_once_across_main_and_recode_batches_and_a_retest_stands_alone(study, images, keep, puzzle):
    kim, lee = coder(study, "Kim"), coder(study, "Lee")
    make_rating(kim, images[0], {"blue": "yes", "puzzle": "yes", "child": "no"})
    make_rating(kim, images[0], {"blue": "no"}, kind="retest")
    make_rating(lee, images[0], {"blue": "yes", "puzzle": "no"}, kind="recode")
    Rating.objects.update(imported=True)
    carry_out(MergeCoders, study, "Kim", "Lee", keep)
    current = Rating.objects.exclude(assignment__batch__kind="retest")
    given = sorted(item for each in current for item in codec.unpack(each.version, each.answers).items())
    assert given == [("blue", "yes"), ("child", "no"), ("puzzle", puzzle)]
    assert lee.assignments.filter(batch__kind="retest").count() == 1
    assert_work_is_sound(study)


def test_answers_that_no_one_codebook_version_holds_are_refused(study, paula, images):
    load(study, "a,Kim,yes,,")
    redefine(paula, "blue")
    load(study, "a,Lee,yes,,")
    with pytest.raises(UserError, match="different versions of the codebook"):
        MergeCoders(study, "Kim", "Lee")


def test_merging_into_a_login_fills_open_work_and_never_touches_what_was_coded_on_screen(study, ada, images):
    hand_out(study, 1)
    code(ada.assignments.get(image=images[0]), note="mine", blue="yes")
    code(ada.assignments.get(image=images[1]))
    on_screen = list(Rating.objects.values())
    load(study, "a,Kim,no,no,", "b,Kim,no,no,theirs", "c,Kim,yes,no,kept")
    for keep in ("", "old"):
        with pytest.raises(UserError, match=r"which a merge never changes(.|\n)*adds answers or a note"):
            MergeCoders(study, "Kim", "ada", keep)
    carry_out(MergeCoders, study, "Kim", "ada", "new")
    assert list(Rating.objects.filter(assignment__image__in=images[:2]).values()) == on_screen
    assert history(study, "ada", "c") == [({"blue": "yes", "puzzle": "no"}, "kept")]
    assert [each.image.name for each in waiting(ada)] == ["d"]
    assert_work_is_sound(study)


def test_a_save_between_planning_and_storing_stops_the_merge(study, ada, images):
    hand_out(study, 1)
    load(study, "a,Kim,yes,yes,")

    def plan():
        merge = MergeCoders(study, "Kim", "ada")
        code(ada.assignments.get(image=images[0]))
        return merge

    with pytest.raises(UserError, match="saved one of these images just now"):
        correct(study, None, plan)
    assert [len(history(study, name, "a")) for name in ("ada", "Kim")] == [1, 1]


def test_only_answers_from_after_seeing_others_leave_agreement(study, ada, images):
    Exposure.objects.create(member=ada, image=images[0], where="notes")
    load(study, "a,Kim,yes,no,", "b,Kim,yes,no,")
    Exposure.objects.create(member=ada, image=images[1], where="notes")
    assert "1 rating leaves agreement" in rename(study, "coder", "Kim", "ada", "--merge")
    assert dict(ada.assignments.values_list("image__name", "independent_revision")) == {"a": 0, "b": 1}


def test_an_image_that_loses_a_coder_by_a_merge_is_given_to_another(study, ada, images):
    load(study, "a,Kim,yes,no,", "a,Lee,yes,no,")
    hand_out(study, 2)
    assert "a" not in [each.image.name for each in waiting(ada)]
    rename(study, "coder", "Kim", "Lee", "--merge")
    assert "a" in [each.image.name for each in waiting(ada)]


def test_swapping_takes_the_notes_along_and_the_same_preview_cannot_swap_back(study, images):
    load(study, "a,Kim,yes,no,Lee wrote this", "a,Lee,no,no,")
    study.members.filter(name="Kim").update(groups=["expert"])
    seen = SwapCoders(study, "Kim", "Lee").fingerprint
    carry_out(SwapCoders, study, "Kim", "Lee")
    with pytest.raises(UserError, match="changed since"):
        correct(study, None, lambda: SwapCoders(study, "Kim", "Lee"), seen=seen)
    assert history(study, "Lee", "a") == [({"blue": "yes", "puzzle": "no"}, "Lee wrote this")]
    assert dict(study.members.values_list("name", "groups")) == {"Kim": ["expert"], "Lee": []}


def test_a_renames_details_hold_no_name(study, images):
    load(study, "a,Kimm,yes,no,")
    rename(study, "coder", "kimm", "Kim")
    event = study.events.latest("id")
    assert (event.subject.name, event.details) == ("Kim", {"images": 1, "ratings": 1})


def test_members_with_a_login_their_own_work_or_an_erasure_are_left_alone(study, paula, ada, ben, images):
    load(study, "a,Kim,yes,no,", "a,Lee,no,no,")
    make_rating(coder(study, "Restored"), images[0], {"blue": "no"})
    team.leave(ben, paula, erase_identity=True)
    refusals = {
        ("ada", "Ada L"): "has a login",
        ("ada", "Kim", "--merge"): "has a login",
        ("Restored", "Kim", "--merge"): "has worked in Tropescope itself",
        (ben.name, "Ben"): "erased on request",
        ("Kim", ben.name, "--merge"): "erased on request",
        ("Kim", ada.pseudonym): "pseudonym",
    }
    for arguments, cause in refusals.items():
        with pytest.raises(CommandError, match=cause):
            rename(study, "coder", *arguments)
    for other in ("ada", "Restored", "Kim"):
        with pytest.raises(UserError):
            SwapCoders(study, "Kim", other)
