"""Random histories of a study. The checks read the rows directly, and share no code with the assigning."""

import itertools
import random
from collections import Counter
from contextlib import suppress

import pytest

from coding import team
from coding.assigning.changes import close_batch, rebalance
from coding.assigning.coverage import Coverage
from coding.assigning.shortage import short_images
from coding.blinding import record_exposure
from coding.models import Assignment, Exposure, Rating
from coding.rating import skip
from coding.tasks import progress, task_for
from coding.versions import current_version
from studies.errors import UserError
from tests.factories import code, hand_out, make_images, make_member, make_study, redefine, waiting

GROUPS = [["expert"], ["autistic"], ["autistic", "expert"], []]
MIXES = [{}, {"expert": 1, "autistic": 1}, {"autistic": 1}]


class History:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.study = make_study(codebook="code\na\nb\nc")
        self.pi = make_member(self.study, "paula", "pi")
        self.done, self.asked = Counter(), {}
        for _ in range(3):
            self.join()
        make_images(self.study, 8)

    def someone(self):
        return self.rng.choice(list(self.study.members.filter(role="coder", left_at=None)) or [self.pi])

    def join(self):
        names = [
            *self.study.members.exclude(left_at=None).values_list("name", flat=True),
            f"c{self.study.members.count()}",
        ]
        make_member(self.study, self.rng.choice(names), groups=self.rng.choice(GROUPS))

    def leave(self):
        team.leave(self.someone(), self.pi, erase_ratings=self.rng.random() < 0.3)

    def add_images(self):
        make_images(self.study, 2)

    def assign(self):
        kind = self.rng.choice(["main", "main", "main", "calibration", "retest", "recode"])
        sampled = kind in ("calibration", "retest") or self.rng.random() < 0.2
        name = f"{kind} {self.rng.randrange(3)} {sampled}"
        mix = {} if kind == "recode" else self.rng.choice(MIXES)
        hand_out(self.study, self.rng.randint(1, 3), kind=kind, name=name, sample=2 if sampled else None, group_mix=mix)
        if kind == "main":
            self.nobody_free_is_left_out(self.study.batches.get(name=name))

    def rate(self):
        for assignment in waiting(self.someone())[:4]:
            code(assignment)

    def answer_late(self):
        for assignment in self.someone().assignments.filter(state="released").order_by("position")[:1]:
            code(assignment)

    def skip(self):
        for assignment in waiting(self.someone())[:1]:
            skip(assignment)

    def see_answers(self):
        member = self.someone()
        images = self.study.images.exclude(pk__in=[each.image_id for each in waiting(member)]).order_by("name")
        record_exposure(member, [image.pk for image in images if self.rng.random() < 0.2], "test")

    def rebalance(self):
        rebalance(self.study, None)

    def close(self):
        for batch in list(self.study.batches.all())[:1]:
            close_batch(batch, None)

    def redefine(self):
        redefine(self.pi, self.rng.choice("abc"))

    def step(self):
        weights = {"assign": 6, "rate": 6, "skip": 4, "join": 2, "leave": 1, "see_answers": 2, "rebalance": 2}
        weights |= {"redefine": 1, "add_images": 1, "close": 1, "answer_late": 1}
        (name,) = self.rng.choices(list(weights), list(weights.values()))
        with suppress(UserError):  # a refusal must leave the study as sound as a success does
            getattr(self, name)()
            self.done[name] += 1

    def check(self):
        rows = list(Assignment.objects.select_related("batch", "member__study"))
        live = [each for each in rows if each.state in ("open", "rated")]
        meanings = Counter(self.meanings_asked(each for each in live if each.batch.kind != "retest"))
        assert max(meanings.values(), default=1) == 1

        waiting_for = {(each.member_id, each.image_id) for each in live if each.state == "open"}
        assert not waiting_for & set(Exposure.objects.values_list("member", "image"))
        assert not waiting_for & {(each.member_id, each.image_id) for each in rows if each.state == "skipped"}
        for member in self.study.members.all():
            queue = waiting(member)
            assert progress(member)["remaining"] == len(queue)
            assert not (member.left_at and queue)

        for batch in self.study.batches.exclude(coders_per_image=None).exclude(kind="recode"):
            listed = {image for image, _ in Coverage(self.study).shortfalls(batch)}
            assert short_images(batch) == sorted(listed)
            assert listed == {
                image for image in self.images_of(batch) if seated(batch, image, live) < batch.coders_per_image
            }

    def meanings_asked(self, assignments):
        """A task is read again only if something that it depends on has changed."""
        newest = current_version(self.study).pk
        rated_in = {row[:2]: row[2] for row in Rating.objects.values_list("assignment", "revision", "version")}
        for each in assignments:
            state = (each.pk, each.revision, str(each.code_keys), rated_in.get((each.pk, each.revision)), newest)
            if state not in self.asked:
                self.asked[state] = task_for(each).codes
            yield from ((each.member_id, each.image_id, code.key, code.meaning) for code in self.asked[state])

    def images_of(self, batch):
        sample = list(batch.sample.values_list("image", flat=True))
        return sample or list(self.study.images.values_list("id", flat=True))

    def nobody_free_is_left_out(self, batch):
        rows = list(Assignment.objects.exclude(state="released").select_related("batch", "member"))
        live = [each for each in rows if each.state != "skipped"]
        taken = {(each.member_id, each.image_id) for each in rows} | set(
            Exposure.objects.values_list("member", "image")
        )
        for image, member in itertools.product(
            self.images_of(batch), self.study.members.filter(role="coder", left_at=None)
        ):
            if (member.pk, image) not in taken:
                assert seated(batch, image, live, member) == seated(batch, image, live)


def seated(batch, image, live, *extra):
    """How many of the image's seats can be filled, by trying every way to seat its coders."""
    counts = [e for e in live if e.image_id == image and (e.batch == batch or e.batch.kind == batch.kind == "main")]
    people = [*(each.member for each in counts), *extra, *[None] * batch.coders_per_image]
    seats = [group for group, count in batch.group_mix.items() for _ in range(count)]
    seats += [None] * (batch.coders_per_image - len(seats))
    return max(
        sum(person is not None and seat in (None, *person.groups) for seat, person in zip(seats, order, strict=True))
        for order in itertools.permutations(people, len(seats))
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_rules_of_assignment_hold_through_any_history(db, seed):
    history = History(seed)
    for _ in range(45):
        history.step()
        history.check()
    assert history.done["assign"] and Assignment.objects.filter(state="rated").exists()
