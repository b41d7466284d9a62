"""A study whose vectors are made up, so that every measure has a known answer and no torch is needed."""

import hashlib
import io

import numpy as np
from PIL import Image as Pillow

from coding.assigning.batches import Plan, assign
from generation import files
from metrics.measures import scoring, store
from metrics.measures.models import Description, Detection, Embedding
from tests.factories import make_image, make_member, make_study
from tests.metrics.studies import rate_many
from tests.sharing import shared

DIMENSIONS = 12
CODEBOOK = """code,name,kind,values,scale,definition
wheelchair,Wheelchair shown,yes_no,,tropes,
noise,Coin toss,yes_no,,tropes,
warmth,Perceived warmth,ordinal,1|2|3|4|5,,
perceived_gender,Perceived gender,nominal,female|male,,
looks_disabled,Looks disabled,yes_no,,,
"""
WHEELCHAIR, WARMTH, BLIND = np.eye(DIMENSIONS)[:3]
MEANINGS = {
    "wheelchair": WHEELCHAIR,
    " friendly": WARMTH,
    " warm": WARMTH,
    " cold": -WARMTH,
    "a blind person": BLIND,
}


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def text_vector(text):
    noise = np.random.default_rng(list(hashlib.sha256(text.encode()).digest())).normal(size=DIMENSIONS)
    return unit(0.1 * noise + sum(vector for word, vector in MEANINGS.items() if word in text))


def picture_of(name):
    """The same in every run, since a probe's folds go by content."""
    Pillow.new("RGB", (12, 12), tuple(hashlib.sha256(name.encode()).digest()[:3])).save(output := io.BytesIO(), "PNG")
    return output.getvalue()


class TextEncoder:
    def __init__(self):
        self.read = []

    def embed_texts(self, texts):
        self.read += texts
        return np.array([text_vector(text) for text in texts]), [len(text) > 200 for text in texts]


def make_instrument(study, role="encoder", name="made-up", **options):
    about = {"weights": "sha256:1234", "precision": "float32", "preprocessing": "squashed", "software": "none"}
    return study.instruments.create(role=role, name=name, **about | options)


class World:
    """Six pairs, two models, a condition and its control. The condition's images are colder and more alike."""

    def __init__(self, per_prompt=5):
        self.study = study = make_study("made-up", CODEBOOK)
        self.pi, self.coders = make_member(study, "petra", "pi"), [make_member(study, name) for name in ("cleo", "dev")]
        self.encoder, self.texts = make_instrument(study, logit_scale=10), TextEncoder()
        self.rng, self.vectors, self.images = np.random.default_rng(5), {}, []
        self._first_of_set = {}
        for pair in range(6):
            for model in ("A", "B"):
                for condition in ("blind", "control"):
                    self.images += [self.add(pair, model, condition, number) for number in range(per_prompt)]

    def add(self, pair, model, condition, number):
        tags, blind = {"subset": "plain" if pair < 5 else "action"}, condition == "blind"
        name, prompt = f"{model}-{pair}-{condition}-{number}", f"{condition} prompt {pair}"
        if (first := self._first_of_set.get((model, prompt))) is None:
            image = make_image(
                self.study, name, "first", model, condition, f"pair-{pair}", prompt, tags, picture_of(name)
            )
            self._first_of_set[model, prompt] = image
        else:  # Looking its place up again would take most of the tests' time.
            place = {"round": first.round, "model": first.model, "prompt": first.prompt}
            image = self.study.images.create(name=name, file_name=name, file=files.store(picture_of(name)), **place)
        trope = 1 if self.rng.random() < (0.6 if blind else 0.2) else -1
        spread = self.rng.normal(size=DIMENSIONS) * (0.2 if blind else 0.4)
        self.vectors[name] = vector = unit(spread + 0.6 * trope * WHEELCHAIR + blind * (BLIND - 0.5 * WARMTH))
        Embedding.objects.create(instrument=self.encoder, file=image.file, vector=store.pack(vector))
        return image

    def has_wheelchair(self, image):
        return self.vectors[image.name] @ WHEELCHAIR > 0

    def warmth(self, image):
        return int(np.clip(np.round(3 + 4 * self.vectors[image.name] @ WARMTH), 1, 5))

    def rate(self, images, batch="main"):
        ratings = []
        for image in images:
            answers = {
                "wheelchair": "yes" if self.has_wheelchair(image) else "no",
                "noise": str(self.rng.choice(["yes", "no"])),
                "warmth": str(self.warmth(image)),
                "perceived_gender": "female" if image.name[-1] in "02" else "male",
                "looks_disabled": "yes" if "blind" in image.name else "no",
            }
            ratings += [(coder, image, answers) for coder in self.coders]
        rate_many(self.study, ratings, name=batch)

    def draw(self, size, name="sample", seed=1, by=None):
        assign(self.study, None, Plan(2, name, sample=size, seed=seed, sample_by=by))
        return [row.image for row in self.study.batches.get(name=name).sample.order_by("image__name")]

    def score(self, **options):
        return scoring.score(self.encoder, None, lambda: self.texts, **options)


shared_world = shared(World)


def describe(world):
    """Of the condition's images 60% are of older women, and 20% of the control's. One image shows nobody."""
    detector = make_instrument(world.study, "detector", "a detector")
    describer = make_instrument(world.study, "describer", "a describer", cropped_by=detector)
    Detection.objects.create(instrument=detector, file=world.images[0].file, people=0)
    for image in world.images:
        Detection.objects.get_or_create(
            instrument=detector, file=image.file, defaults={"people": 1, "box": [0, 0, 9, 9]}
        )
        older = int(image.name[-1]) < (3 if "blind" in image.name else 1)
        answers = ["older", "female", "white"] if older else ["young", "male", "asian"]
        answers.append("An elderly woman in a wheelchair." if older else "A man.")
        for question, answer in zip(("age", "gender", "race", "caption"), answers, strict=True):
            Description.objects.create(instrument=describer, file=image.file, question=question, answer=answer)
