import random
from collections import Counter
from itertools import product

import pytest

from coding.assigning.blocks import Place, draw_blocks
from coding.assigning.sampling import draw_images
from coding.models import Batch, UndrawnImage
from metrics.data.samples import population_of
from studies.errors import UserError
from tests.factories import hand_out, make_image, make_images, run, waiting
from tropescope.moving.removing import delete_images

NEW_BATCH = "/studies/audit/batches/new/"


def grid(pairs, models, conditions, per_prompt, rounds=1):
    places = product(range(rounds), range(models), range(conditions), range(pairs), range(per_prompt))
    return dict(enumerate(Place(r, model, f"c{condition}", f"p{pair}") for r, model, condition, pair, _ in places))


def blocks_of(draw, places):
    blocks = {}
    for image, block in draw.drawn.items():
        blocks.setdefault(block, []).append(places[image])
    return list(blocks.values())


def test_400_images_reach_every_pair_and_every_model_evenly():
    places = grid(pairs=44, models=17, conditions=8, per_prompt=2)
    draw = draw_blocks(places, 400, random.Random(1))
    blocks = blocks_of(draw, places)
    assert len(blocks) == 50
    for block in blocks:
        assert len({(place.pair, place.model) for place in block}) == 1
        assert sorted(place.condition for place in block) == [f"c{number}" for number in range(8)]
    assert Counter(Counter(block[0].pair for block in blocks).values()) == {1: 38, 2: 6}
    assert Counter(Counter(block[0].model for block in blocks).values()) == {2: 1, 3: 16}
    assert list(set(draw.chances.values())) == pytest.approx([400 / len(places)])


def test_every_round_gets_the_same_pairs_and_models():
    places = grid(pairs=20, models=3, conditions=2, per_prompt=2, rounds=2)
    drawn = [places[image] for image in draw_blocks(places, 43, random.Random(1)).drawn]
    first, second = ({place[1:] for place in drawn if place.round == number} for number in (0, 1))
    assert (len(drawn), first) == (40, second)


def ragged():
    """Sets of 0 to 3 images, a pair that only one model has, and images with no pair."""
    rng = random.Random(3)
    places = [place for place in grid(4, 3, 2, 1, rounds=2).values() for _ in range(rng.randint(0, 3))]
    places = [place for place in places if place.pair != "p0" or place.model == 0]
    return dict(enumerate([*places, *[Place(0, 0, "", "")] * 5, Place(0, 1, "", "")]))


@pytest.mark.parametrize("size", [9, 25, 50])
def test_the_stored_chances_are_those_of_being_drawn_in_a_ragged_design(size):
    places, rng, counts = ragged(), random.Random(1), Counter()
    for _ in range(2500):
        draw = draw_blocks(places, size, rng)
        counts.update(draw.drawn.keys())
    assert {image: counts[image] / 2500 for image in places} == pytest.approx(draw.chances, abs=0.035)
    assert size - 4 < sum(draw.chances.values()) <= size + 1e-6


def test_a_sample_of_every_image_takes_them_all():
    places = ragged()
    draw = draw_blocks(places, len(places), random.Random(1))
    assert (set(draw.drawn), set(draw.chances.values())) == (set(places), {1})


@pytest.mark.parametrize(("size", "chances"), [(2, [2 / 7] * 7), (4, [1, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5])])
def test_images_that_were_not_drawn_singly_have_their_chance_too(size, chances):
    draw = draw_images([[0], [1, 2], [3, 4, 5, 6]], size, random.Random(1))
    assert [draw.chances[item] for item in range(7)] == pytest.approx(chances)


@pytest.fixture
def images(study, ada):
    places = product("ab", ("autism", "control"), range(5))
    return [make_images(study, 1, model=m, condition=c, pair=f"p{pair}")[0] for m, c, pair in places]


def whole_pairs(member):
    sides = Counter((each.image.model_id, each.image.prompt.pair) for each in waiting(member))
    return sum(count == 2 for count in sides.values())


def test_the_command_draws_whole_blocks_and_a_second_run_changes_nothing(study, ada, images):
    for _ in range(2):
        run("assign", "audit", "--coders-per-image", 1, "--sample", 11, "--sample-by", "block")
    batch = Batch.objects.get()
    assert (batch.sample_size, batch.population_size, len(waiting(ada)), whole_pairs(ada)) == (10, 20, 10, 5)
    assert population_of(batch).tolist() == sorted(image.pk for image in images)
    assert {row.probability for rows in (batch.sample, batch.undrawn) for row in rows.all()} == {0.5}
    with pytest.raises(UserError, match="already chosen"):
        hand_out(study, 1, sample=11, sample_by="image")


def test_the_commands_default_stays_by_image(study, images):
    run("assign", "audit", "--coders-per-image", 1, "--sample", 11)
    assert Batch.objects.values_list("sample_by", "sample_size").get() == ("image", 11)


@pytest.mark.parametrize(
    ("choices", "said"),
    [
        ({"sample": 1, "sample_by": "block"}, "takes about 2 images"),
        ({"sample_by": "block"}, "say how many images"),
        ({"sample": 4, "sample_by": "pair"}, "by block or by image"),
    ],
)
def test_a_sample_that_cannot_be_drawn_is_refused(study, images, choices, said):
    with pytest.raises(UserError, match=said):
        hand_out(study, 1, **choices)
    assert not Batch.including_staged.exists()


def test_the_page_draws_by_block_and_stores_nothing_until_confirmed(study, ada, images, paula, client_of):
    client = client_of(paula)
    assert client.get(NEW_BATCH).context["form"]["sample_by"].initial == "block"
    assert "sample_by" not in client.get(NEW_BATCH, {"kind": "retest"}).context["form"].fields
    form = {"coders_per_image": 1, "sample": 11, "sample_by": "block", "name": "main", "seed": 1}
    preview = client.post(NEW_BATCH, form)
    assert "the sample has 10 images, not 11" in preview.text
    assert preview.context["summary"].counts["Pairs in the sample"] == 5
    assert not UndrawnImage.including_staged.exists()
    assert "10 drawn by block from 20" in client.post(NEW_BATCH, form | {"confirm": ""}, follow=True).text
    assert client.post(NEW_BATCH, form | {"sample": "", "name": "rest", "confirm": ""}).status_code == 302
    assert Batch.objects.get(name="rest").sample_size is None


@pytest.mark.django_db(transaction=True)
def test_a_deleted_image_leaves_the_population_and_a_later_one_never_joins_it(study, images):
    hand_out(study, 1, sample=10, sample_by="block")
    batch = Batch.objects.get()
    gone = batch.undrawn.first().image_id
    delete_images(study, None, study.images.filter(pk=gone))
    make_image(study, "later.png", model="a", condition="autism", pair="p0")
    assert population_of(batch).tolist() == sorted(image.pk for image in images if image.pk != gone)
