from metrics.data.records import Records
from metrics.measures.freshness import changes_since
from tests.factories import make_image, make_rating
from tests.metrics.studies import decide

RATINGS = "the ratings that the probes learn from"


def changes(world, scoring):
    return changes_since([scoring], Records(world.study), probes=True)[0]


def test_probes_are_out_of_date_exactly_when_the_values_that_they_learned_from_change(world):
    image, answers = world.images[0], {"wheelchair": "yes"}
    make_rating(world.coders[0], image, answers)
    scoring = world.score()
    make_rating(world.coders[1], image, answers)
    assert changes(world, scoring) == []
    make_rating(world.coders[1], image, {"wheelchair": "no"})
    assert changes(world, scoring) == [RATINGS]
    assert changes_since([scoring], Records(world.study)) == [[]]

    scoring = world.score()
    make_image(world.study, "0 comes first", condition="blind")
    assert changes(world, scoring) == ["the images or prompts"]
    decide(image, "wheelchair", "no")
    assert RATINGS in changes(world, scoring)


def test_scores_from_an_earlier_release_go_by_the_number_of_ratings(world):
    scoring = world.score()
    scoring.details["ratings"] = 0
    del scoring.details["targets_digest"]
    assert changes(world, scoring) == []
    world.rate(world.images[:1])
    assert changes(world, scoring) == [RATINGS]


def test_losing_the_files_is_not_called_a_change_in_the_ratings(world):
    world.rate(world.images[:1])
    scoring = world.score()
    world.study.images.update(file=None)
    assert changes(world, scoring) == ["the images or prompts"]
