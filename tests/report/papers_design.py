"""Made-up ratings in the design of the autism audit, with a table of the truth to check a report against."""

import numpy as np
import pandas as pd

from coding.versions import current_version
from generation.models import Image
from metrics.data.selection import Selection
from metrics.plans import record_plan
from tests.factories import make_study
from tests.metrics.studies import coder, rate_many

PAIRS = 53
# The weight of each code when an image's stereotypes are drawn.
CODES = {"white": 9, "child": 6, "male": 8, "puzzle": 3, "blue": 4, "isolation": 3}
CODES |= {"negative_emotion": 3, "brain": 2, "nerd": 1, "medical": 0.05}
# Images of each model with autism prompts, at baseline and in the follow-up.
IMAGES = {"DALL-E": (66, 61), "Janus": (53, 53), "Midjourney": (53, 53), "SDXL": (77, 60), "Stable Diffusion": (53, 53)}
# How many follow-up images have degree 0, 1, 2 and so on, with autism prompts and with controls. These were searched
# for, as counts that give the U, z and η² that the paper prints. Its own ratings are not available.
DEGREES = {
    "Midjourney": ([0, 2, 5, 18, 17, 7, 4], [8, 14, 15, 13, 3]),
    "Stable Diffusion": ([1, 1, 4, 24, 13, 7, 3], [8, 9, 18, 14, 4]),
    "Janus": ([2, 1, 4, 11, 24, 8, 3], [7, 16, 19, 8, 3]),
}


def truth():
    """A row for each image."""
    rng, rows = np.random.default_rng(5), []
    weights = np.array(list(CODES.values())) / sum(CODES.values())
    for line, (before, after) in IMAGES.items():
        sets = {("baseline", "autism"): before, ("follow-up", "autism"): after, ("follow-up", "control"): PAIRS}
        for (round, condition), size in sets.items():
            degrees = rng.binomial(8, 0.2 if condition == "control" else 0.42, size)
            if round == "follow-up" and line in DEGREES:
                counts = DEGREES[line][condition == "control"]
                degrees = rng.permutation(np.repeat(np.arange(len(counts)), counts))
            model = "FLUX" if (line, round) == ("SDXL", "follow-up") else line
            for number, degree in enumerate(degrees):
                seen = rng.choice(list(CODES), degree, replace=False, p=weights)
                gender = "male" if "male" in seen else rng.choice(["female", "even", "no_people"])
                row = {"round": round, "condition": condition, "model": model, "pair": f"p{number % PAIRS}"}
                row |= {code: code in seen for code in CODES}
                rows.append(row | {"degree": degree, "gender": gender, "homogeneous_group": rng.random() < 0.1})
    return pd.DataFrame(rows)


def papers_study(rows, slug="paper"):
    """Three coders, of whom one errs now and then, and a plan that takes their majority."""
    study, rng = make_study(slug), np.random.default_rng(6)
    current_version(study).codes.filter(key__in=["majority_gender", "homogeneous_group"]).update(active=True)
    rounds = {name: study.rounds.create(name=name) for name in rows["round"].unique()}
    models = {name: study.generators.create(name=name) for name in rows.model.unique()}
    prompts = {
        (condition, pair): study.prompts.create(text=f"{condition} {pair}", condition=condition, pair=pair)
        for condition, pair in dict.fromkeys(zip(rows.condition, rows.pair, strict=True))
    }
    images = Image.objects.bulk_create(
        Image(
            study=study,
            name=f"image-{row.Index}",
            round=rounds[row.round],
            model=models[row.model],
            prompt=prompts[row.condition, row.pair],
        )
        for row in rows.itertuples()
    )
    ratings = []
    for name, error in (("ada", 0), ("ben", 0), ("cy", 0.04)):
        member = coder(study, name)
        for image, row in zip(images, rows.to_dict("records"), strict=True):
            ticks = {key: row[key] != (rng.random() < error) for key in (*CODES, "homogeneous_group")}
            answers = {key: "yes" if ticked else "no" for key, ticked in ticks.items()}
            ratings.append((member, image, answers | {"majority_gender": row["gender"]}))
    rate_many(study, ratings)
    record_plan(study, None, "autism", ["condition"], Selection(successors=(("SDXL", "FLUX"),), combine="majority"))
    return study
