"""After an undo, a study must equal a twin in which everything else happened, and that import never did."""

import os
import random
from collections import Counter
from contextlib import suppress

import pytest
from django.core.management import CommandError
from django.db import transaction

from coding import codec
from coding.models import Rating
from coding.versions import current_version
from generation.models import RoundModel
from studies.errors import UserError
from tests.correcting.helpers import assert_work_is_sound
from tests.factories import hand_out, make_image, make_member, make_study, picture
from tests.importing.helpers import differences, exports, undo
from tests.importing.random_steps import CODEBOOK, AddCode, Bring, Maker
from tropescope.moving.undo import preview_undo, undo_import

SEEDS = int(os.environ.get("TROPESCOPE_TEST_SEEDS", 4))
STEPS = 30


def begin(slug, pictures):
    study = make_study(slug, CODEBOOK)
    for number, content in enumerate(pictures):
        condition = ("control", "autism")[number % 2]
        make_image(study, f"first{number}", "one", "A", condition, "work", f"{condition} at work", content=content)
    RoundModel.objects.create(round=study.rounds.get(), model=study.generators.get(), version="1.0")
    for name in ("ada", "ben"):
        make_member(study, name)
    hand_out(study, 2)
    return study


def as_in_a_twin(study):
    """Less times and the numbers of codebook versions, which coders' devices know and which therefore stay."""
    found = exports(study, without=("first_saved_at", "last_saved_at", "decided_at", "codebook_version"))
    return found | {"codebook": [keys for _, keys in found["codebook"]]}


def coded_on_the_screen(study):
    ratings = Rating.objects.filter(assignment__batch__study=study, imported=False)
    return {rating.pk: (codec.unpack(rating.version, rating.answers), rating.note) for rating in ratings}


class Story:
    def __init__(self, seed):
        self.rng, self.pictures = random.Random(seed), [picture() for _ in range(6)]
        self.study = begin("audit", self.pictures)
        self.maker, self.seen = Maker(self.rng, self.study), Counter()
        self.history = []  # each step that stands, with its import and the exports before it

    def go_on(self):
        coded = coded_on_the_screen(self.study)
        what = self.rng.choices(["an_import", "a_correction", "a_save", "undo"], [7, 4, 4, 5])[0]
        self.undo_one() if what == "undo" else self.take(getattr(self.maker, what)())
        assert coded.items() <= coded_on_the_screen(self.study).items()
        assert_work_is_sound(self.study)

    def take(self, step):
        before = exports(self.study) if isinstance(step, Bring) else None
        try:
            record = step(self.study)
        except (UserError, CommandError):
            assert before in (None, exports(self.study))
            return
        if record or before is None:
            self.history.append((step, record, before))

    def undo_one(self):
        standing = [index for index, (_, record, _) in enumerate(self.history) if record]
        if not standing:
            return
        index = self.rng.choice([standing[-1], self.rng.choice(standing)])
        step, record, before = self.history[index]
        if preview_undo(record).obstacles:
            now = exports(self.study)
            with pytest.raises(UserError, match="cannot be undone"):
                undo_import(record, None)
            assert exports(self.study) == now
            self.seen["refused"] += 1
            return
        undo(record)
        self.seen["undone"] += 1
        if index == len(self.history) - 1 and before:
            assert differences(exports(self.study), before) == {}, step
        self.forget(index)
        assert differences(as_in_a_twin(self.study), self.twin()) == {}, step

    def forget(self, index):
        """A code that a coder has answered stays, so the twin must be given it."""
        step, _, _ = self.history.pop(index)
        kept = [key for key in step.rows[0] if key.startswith("code") and key in current_version(self.study).by_key]
        self.history[index:] = [(each, record, None) for each, record, _ in self.history[index:]]
        if kept:
            self.history.insert(index, (AddCode(kept[0]), None, None))

    def twin(self):
        with transaction.atomic():
            twin = begin("twin", self.pictures)
            for step, _, _ in self.history:
                with suppress(UserError, CommandError):  # a correction of what only the undone import had brought
                    step(twin)
            found = as_in_a_twin(twin)
            transaction.set_rollback(True)
        return found


@pytest.mark.parametrize("seed", range(SEEDS))
def test_an_undo_leaves_no_trace_and_loses_no_coders_work(db, seed):
    story = Story(seed)
    for _ in range(STEPS):
        story.go_on()
    assert story.seen["undone"]
