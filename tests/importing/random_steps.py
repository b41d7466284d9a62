"""Random imports, corrections and saves. A step names what it touches, so that it can be repeated in a twin study."""

from dataclasses import dataclass, field

from coding.assigning import queues
from coding.importing.codes import add_codes
from coding.models import Assignment, Code
from coding.tasks import task_for
from generation.models import IMAGE_FACTS
from studies.errors import UserError
from tests.correcting.helpers import carry_out
from tests.factories import code, picture, run
from tests.importing.helpers import as_csv, bring
from tropescope.correcting.excluding import Exclude
from tropescope.correcting.relabelling import Labels, Relabel

CODEBOOK = "code,name,kind\npuzzle,Puzzle,yes_no\nalone,Alone,yes_no\n"
ANSWERS = ("yes", "no")


@dataclass
class Bring:
    command: str
    rows: list
    flags: tuple = ()
    pictures: dict = field(default_factory=dict, repr=False)

    def __call__(self, study):
        return bring(self.command, study, as_csv(self.rows), *self.flags, pictures=self.pictures)


@dataclass
class AddCode:
    key: str

    def __call__(self, study):
        add_codes(study, None, [Code(key=self.key, name=self.key, kind="yes_no")])


def names_of(study, what):
    names = {
        "model": study.generators.values_list("name", flat=True),
        "round": study.rounds.values_list("name", flat=True),
        "condition": study.prompts.exclude(condition="control").values_list("condition", flat=True),
        "coder": study.members.filter(user=None).values_list("name", flat=True),
    }
    return sorted(set(names[what]))


@dataclass
class Rename:
    """It merges, if the study has the new name."""

    what: str
    old: str
    new: str

    def __call__(self, study):
        merge = ["--merge"] if self.new in names_of(study, self.what) else []
        run("rename", study.slug, self.what, self.old, self.new, *merge)


@dataclass
class Change:
    kind: type
    images: list
    how: object

    def __call__(self, study):
        carry_out(
            self.kind, study, list(study.images.filter(name__in=self.images).values_list("id", flat=True)), self.how
        )


@dataclass
class Save:
    """On the coding screen. A coder who does not have the image is given it first."""

    coder: str
    image: str
    answer: str
    note: str

    def __call__(self, study):
        member, image = study.members.get(name=self.coder), study.images.get(name=self.image)
        batch = study.batches.exclude(coders_per_image=None).get()
        assignment = Assignment.objects.filter(member=member, image=image).first()
        if assignment is None:
            assignment = Assignment.objects.create(member=member, image=image, batch=batch)
            queues.recount([member.pk])
        if assignment.state == "released":
            raise UserError("The image was taken back.")
        code(assignment, self.note, **{each.key: self.answer for each in task_for(assignment).codes})


class Maker:
    def __init__(self, rng, study):
        self.rng, self.study, self.count = rng, study, 0

    def an_import(self):
        kinds = [self._prompts, self._images, self._sheet, self._sheet, self._ratings, self._ratings, self._manifest]
        return self.rng.choice(kinds)()

    def a_correction(self):
        rng = self.rng
        what = rng.choice(["model", "round", "condition", "coder", "labels", "exclusion"])
        if what == "exclusion":
            return Change(Exclude, self._some_images()[:1], "Blank")
        if what == "labels" or not (names := names_of(self.study, what)):
            return Change(Relabel, self._some_images(), Labels(**{rng.choice(["round", "model"]): self._new("label")}))
        return Rename(what, rng.choice(names), rng.choice([*names, self._new("name")]))

    def a_save(self):
        images = self.study.images.exclude(file=None).filter(excluded_at=None)
        if self.rng.random() < 0.85:  # or most imports of images would soon be held by a coder's work
            images = images.filter(name__startswith="first") or images
        image = self.rng.choice(sorted(images.values_list("name", flat=True)))
        return Save(self.rng.choice(["ada", "ben"]), image, self.rng.choice(ANSWERS), self._new("typed"))

    def _new(self, word):
        self.count += 1
        return f"{word}{self.count}"

    def _some_images(self):
        names = sorted(self.study.images.values_list("name", flat=True))
        return self.rng.sample(names, self.rng.randint(1, 3))

    def _old_or_new(self, rows, word):
        return self.rng.choice([*sorted(rows.values_list("name", flat=True)), self._new(word)])

    def _prompt(self):
        stored = sorted(self.study.prompts.exclude(text="").values_list("text", "condition", "pair"))
        pair = self._new("pair")
        new = f"A person in {pair}", self.rng.choice(["control", "autism"]), pair
        return dict(zip(("prompt", "condition", "pair"), self.rng.choice([*stored[:2], new, new]), strict=True))

    def _labels(self):
        study = self.study
        labels = {
            "round": self._old_or_new(study.rounds, "round"),
            "model": self._old_or_new(study.generators, "model"),
        }
        return labels | self._prompt()

    def _prompts(self):
        pair = self._new("pair")
        return Bring("import_prompts", [{"prompt": f"Someone in {pair}", "condition": "autism", "pair": pair}])

    def _images(self):
        rows = [{"image": self._new("image"), **self._labels()} for _ in range(self.rng.randint(1, 3))]
        rows[0] = self.rng.choice([rows[0], {"image": rows[0]["image"]}])
        for row in rows:
            row["file"] = f"{row['image']}.png"
        return Bring("import_images", rows, pictures={row["file"]: picture() for row in rows})

    def _manifest(self):
        """Fills in or corrects one label of a few stored images."""
        column = self.rng.choice(["round", "model", "seed", "prompt"])
        given = self._prompt() if column == "prompt" else {column: self._labels().get(column, str(self.count))}
        differing = self.study.images.exclude(**{IMAGE_FACTS[column]: given[column]})
        names = set(differing.values_list("name", flat=True)) & set(self._some_images())
        return Bring("import_images", [{"image": name, **given} for name in sorted(names)], ("--correct",))

    def _answers(self, images, coder):
        return [
            {"image": image, "coder": coder, "puzzle": self.rng.choice(ANSWERS), "note": self._new("note")}
            | ({"alone": self.rng.choice(ANSWERS)} if self.rng.random() < 0.7 else {})
            for image in images
        ]

    def _ratings(self):
        coder = self._old_or_new(self.study.members.filter(role="coder"), "coder")
        return Bring("import_ratings", self._answers(self._some_images(), coder), ("--replace",))

    def _sheet(self):
        """Images with their labels, and ratings of them. Some bring a new code."""
        labels, coder = self._labels(), self._old_or_new(self.study.members.filter(user=None), "coder")
        rows = [row | labels for row in self._answers([self._new("image"), self._new("image")], coder)]
        if self.rng.random() < 0.5:
            return Bring("import_sheet", rows)
        key = self._new("code")
        rows = [row | {key: answer} for row, answer in zip(rows, ANSWERS, strict=True)]
        return Bring("import_sheet", rows, ("--add-codes", "--column", f"{key}=new"))
