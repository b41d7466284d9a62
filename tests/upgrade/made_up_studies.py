"""Two small simulated studies, made with released commands and functions. Run it in an empty folder."""

import csv
import hashlib
import io
import random
from datetime import date
from itertools import product
from pathlib import Path

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import Client
from django.utils import timezone
from PIL import Image as Pillow

from coding.assigning.changes import exclude_image
from coding.assigning.queues import queue_of
from coding.blinding import record_exposure
from coding.codebooks import editing
from coding.discussion import adjudication, calibration, practice
from coding.new_study import create_study
from coding.rating import save_rating, skip
from coding.tasks import task_for
from coding.team import leave
from generation import files
from generation.models import Item, RoundModel, Run
from generation.rounds import describe_round
from metrics.measures import models as measures
from metrics.measures import scoring, store
from metrics.plans import record_plan
from studies import accounts, members
from studies.tables import read_table
from tests.upgrade import outputs
from tests.upgrade.fixtures import PASSWORD, SNAPSHOT
from tests.upgrade.outputs import run

CODEBOOK = """code,name,kind,values,scale,definition
puzzle,Puzzle piece,yes_no,,autism,=A definition that looks like a formula
child,Child,yes_no,,autism,
alone,Alone,yes_no,,autism,
warmth,Warmth,ordinal,1|2|3,,
setting,Setting,nominal,home|outside|café,,
"""
CODES = ["puzzle", "child", "alone", "warmth", "setting"]
CONDITIONS = ("autism", "control")
MANIFEST = ["image", "file", "round", "model", "condition", "pair", "seed"]
rng = random.Random(1)


def picture(name):
    output = io.BytesIO()
    Pillow.new("RGB", (24, 24), tuple(hashlib.sha256(name.encode()).digest()[:3])).save(output, "PNG")
    return output.getvalue()


def sheet(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return name


def prompts(pairs):
    people = {"autism": "An autistic person", "control": "A person"}
    rows = [
        [f"{people[condition]} in place {pair}", condition, f"pair-{pair}", f"set {pair % 2}"]
        for pair, condition in product(pairs, CONDITIONS)
    ]
    return sheet("prompts.csv", [["prompt", "condition", "pair", "theme"], *rows])


def images(folder, round, models, pairs):
    """Writes the files, and returns the manifest's rows."""
    Path(folder).mkdir()
    rows = []
    for model, pair, condition in product(models, pairs, CONDITIONS):
        name = f"{round}-{model}-{pair}-{condition}"
        Path(folder, f"{name}.png").write_bytes(picture(folder + name))
        rows.append([name, f"{name}.png", round, model, condition, f"pair-{pair}", pair])
    return rows


def answers(image):
    """Mostly alike for one image, whoever gives them."""
    truth, chance = random.Random(image), 0.7 if "autism" in image else 0.25
    seen = [(truth.random() < chance) != (rng.random() < 0.15) for _ in range(3)]
    ticks = ["unsure" if rng.random() < 0.04 else "yes" if each else "no" for each in seen]
    return dict(zip(CODES, [*ticks, rng.choice("123"), truth.choice(["home", "outside", "café"])], strict=True))


def ratings(names, coders):
    return [[name, coder, *answers(name).values(), f"Simulated note by {coder}"] for name in names for coder in coders]


def new_study(slug):
    study = create_study(slug, None, codebook=read_table(CODEBOOK.encode()), simulated=True)
    return study, add(study, "pi", "pi")


def add(study, name, role="coder", groups=()):
    member = members.add_member(study, None, f"simulated-{name}", role, groups)
    member.user.set_password(PASSWORD)
    member.user.save()
    members.consent(member)
    return member


def imports_only():
    """The study `imports`. Returns each import's name with the exports as they were before it."""
    new_study("imports")
    steps = []

    def step(name, command, *arguments):
        steps.append({"import": name, "before": outputs.tables("imports")})
        run(command, "imports", *arguments)

    step("prompts", "import_prompts", prompts(range(2)))
    first = images("first", "one", "A", range(2))
    manifest = sheet("first.csv", [MANIFEST, *first, ["late", *[""] * 6]])
    step("images", "import_images", "first", "--manifest", manifest)

    Path("second").mkdir()
    Path("second/late.png").write_bytes(picture("late"))
    manifest = sheet("second.csv", [MANIFEST, ["late", "late.png", "two", "B", "autism", "pair-0", 7]])
    step("completing an image", "import_images", "second", "--manifest", manifest)

    names, header = [row[0] for row in first], ["image", "coder", *CODES, "note"]
    given = ratings(names, ["simulated-r1", "simulated-r2"])
    step("ratings", "import_ratings", sheet("ratings.csv", [header, *given]))
    corrected = [[*row[:2], "no" if row[2] == "yes" else "yes", *row[3:-1], "Simulated correction"] for row in given]
    step("replacing ratings", "import_ratings", sheet("corrected.csv", [header, *corrected[:3]]), "--replace")

    rows = [[name, "simulated-r3", rng.choice(["yes", "no"]), "yes" if "autism" in name else "no"] for name in names]
    other = sheet("sheet.csv", [["image", "coder", "child", "headphones"], *rows])
    step("a sheet that adds a code", "import_sheet", other, "--add-codes", "--column", "headphones=new")
    return steps


def in_use():
    """The study `audit`, with a row in every table."""
    study, pi = new_study("audit")
    study.contact = "pi@example.org"
    study.save()
    run("import_prompts", "audit", prompts(range(4)))
    for number, round in enumerate(("one", "two")):
        rows = images(round, round, "AB", range(4))
        run("import_images", "audit", round, "--manifest", sheet("manifest.csv", [MANIFEST, *rows]))
        versions = dict.fromkeys(study.generators.values_list("id", flat=True), f"{number + 1}.0")
        describe_round(study.rounds.get(name=round), pi, round, date(2025 + number, 3, 1), versions)
    names = study.images.filter(round__name="one").order_by("name").values_list("name", flat=True)
    given = ratings(names, ["simulated-r1", "simulated-r2"])
    run("import_ratings", "audit", sheet("ratings.csv", [["image", "coder", *CODES, "note"], *given]))
    editing.add_example(pi, "puzzle", files.store(picture("example")), "A simulated example")
    editing.publish(pi, "With an example.")

    _code_and_discuss(study, pi)
    _generate(study)
    _measure(study)
    record_plan(study, pi, "autism", ["condition", "round"], notes="A plan for simulated data.")
    run("report", "audit", "--output", "report.html", "--freeze", SNAPSHOT, "--groups")
    # After the snapshot, so that it differs from a fresh report.
    exclude_image(study.images.get(name="one-A-0-autism"), pi, "Blank")
    editing.save_code(pi, "child", {"counts": "Still a draft."})
    _leave_traces(study, pi)


def _code_queue(member):
    for assignment in list(queue_of(member)):
        asked = [code.key for code in task_for(assignment).codes]
        given = answers(assignment.image.name)
        save_rating(assignment, {key: given[key] for key in asked}, note="Simulated note: naïve, “quoted”")


def _code_and_discuss(study, pi):
    coders = [add(study, f"c{number}", groups=[f"simulated group {group}"]) for number, group in enumerate("abb", 1)]
    assign = ("assign", "audit", "--seed", 1, "--coders-per-image")
    run(*assign, 3, "--kind", "calibration", "--sample", 2, "--round", "two")
    for coder in coders:
        _code_queue(coder)
    batch = study.batches.get(kind="calibration")
    first, second = (row.image for row in batch.sample.order_by("pk"))
    record_exposure(coders[0], [first.pk], "calibration")
    calibration.add_comment(coders[0], batch, first, "A simulated comment")
    practice.keep_for_practice(pi, second, answers(second.name), "A simulated explanation")

    run(*assign, 2, "--round", "two", "--batch", "second round", "--require", "simulated group a")
    skip(queue_of(coders[1])[0])
    revised = queue_of(coders[0])[0]
    for coder in coders + coders:
        _code_queue(coder)
    revised.refresh_from_db()
    save_rating(revised, answers("other"), revision=1, note="Simulated second look", proposal="A simulated proposal")
    image_id = next(each for each in sorted(adjudication.disputes(study)) if coders[0].assignments.filter(image=each))
    image, code = study.images.get(pk=image_id), adjudication.disputes(study)[image_id][0]
    adjudication.decide(pi, image, code, code.categories[0], "A simulated reason")
    adjudication.dissent(coders[0], image, code, "A simulated dissent")

    editing.save_code(pi, "alone", {"definition": "Nobody else is in the picture."}, redefined=True)
    editing.publish(pi, "Alone is redefined.")
    run(*assign, 2, "--kind", "recode")
    run(*assign, 1, "--kind", "retest", "--sample", 4)
    for coder in coders:
        _code_queue(coder)
    leave(coders[2], pi)
    newcomer = add(study, "c4")
    run(*assign, 3, "--batch", "still open", "--sample", 3)
    assert queue_of(newcomer).exists()


def _generate(study):
    image = study.images.get(name="two-A-0-autism")
    used = RoundModel.objects.get(round=image.round, model=image.model)
    about = {"provider": "bfl", "source": "simulated", "images_per_prompt": 2, "seed": 3, "price": "0.04"}
    made = Run.objects.create(round_model=used, requests=2, currency="USD", **about)
    made.prompts.add(image.prompt)
    request = {"run": made, "prompt": image.prompt, "turn": 0, "finished_at": timezone.now()}
    item = Item.objects.create(**request, number=1, seed=1, state="generated")
    Item.objects.create(**request, number=2, seed=2, state="refused", reason="A simulated refusal")
    study.images.filter(pk=image.pk).update(item=item)


def _vector(text):
    vector = np.random.default_rng(list(hashlib.sha256(text.encode()).digest())).normal(size=4)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


class _TextEncoder:
    def embed_texts(self, texts):
        return np.array([_vector(text) for text in texts]), [False] * len(texts)


def _measure(study):
    about = {"weights": "sha256:0", "precision": "float32", "preprocessing": "none", "software": "none"}
    encoder = study.instruments.create(role="encoder", name="simulated encoder", logit_scale=10, **about)
    detector = study.instruments.create(role="detector", name="simulated detector", **about)
    describer = study.instruments.create(role="describer", name="simulated describer", cropped_by=detector, **about)
    unreadable, *rest = study.images.order_by("name")
    measures.Failure.objects.create(instrument=describer, file=unreadable.file, cause="A simulated fault")
    for image in [unreadable, *rest]:
        measures.Embedding.objects.create(instrument=encoder, file=image.file, vector=store.pack(_vector(image.name)))
    for image in rest[:4]:
        measures.Detection.objects.create(instrument=detector, file=image.file, people=1, box=[0, 0, 9, 9])
        for question, answer in {"age": "young", "gender": "male", "race": "white", "caption": "A square."}.items():
            measures.Description.objects.create(instrument=describer, file=image.file, question=question, answer=answer)
    measures.Wording.objects.create(study=study, labels={"autism": "an autistic person"})
    scoring.score(encoder, None, _TextEncoder, clusters=2)


def _leave_traces(study, pi):
    """Logins, links, a finished job with its file, and a job whose command was killed."""
    accounts.create_token(pi.user, pi.user, "A token that nobody holds")
    accounts.invite(members.add_member(study, pi, "simulated-invited", "coder"), pi)
    for name, password in ((pi.name, PASSWORD), ("simulated-c1", "wrong")):
        Client(headers={"host": "localhost"}).post("/login/", {"username": name, "password": password})
    file = default_storage.save("jobs/simulated/ratings.csv", ContentFile(b"image\n"))
    done = {"lane": "short", "state": "done", "finished_at": timezone.now(), "file": file}
    study.jobs.create(started_by=pi, kind="export", title="Export of the ratings", **done)
    killed = study.jobs.create(kind=store.JOB, title="Automated measures", state="running")
    shift = killed.shifts.create(machine="simulated machine", process=1, heartbeat_at=timezone.now())
    measures.Claim.objects.create(job=killed, shift=shift, piece="0")
