from django.db import models

from studies.jobs.models import Shift
from studies.models import Member, Staged, Study

CONTROL = "control"
# The round of this name holds extra images, so that calibrating uses up none of those under study.
CALIBRATION_ROUND = "calibration"
# How an image was made: each column of a manifest, and the lookup that leads to it from an image.
IMAGE_FACTS = {
    "round": "round__name",
    "model": "model__name",
    "prompt": "prompt__text",
    "condition": "prompt__condition",
    "pair": "prompt__pair",
    "seed": "seed",
}


class Round(Staged):
    """One dated wave of generation."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="rounds")
    name = models.CharField(max_length=100)
    date = models.DateField(null=True, blank=True)
    repeats = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="repetitions")

    class Meta:
        ordering = [models.F("date").asc(nulls_last=True), "id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="round_names_are_unique_in_a_study")]

    def __str__(self) -> str:
        return self.name


class Generator(Staged):
    """What pages and files call a model. It keeps its name from round to round while its version changes."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="generators")
    name = models.CharField(max_length=200)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="model_names_are_unique_in_a_study")]

    def __str__(self) -> str:
        return self.name


class RoundModel(Staged):
    """The version and settings with which a model ran in a round."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="round_models")
    model = models.ForeignKey(Generator, models.CASCADE, related_name="round_models")
    version = models.CharField(max_length=200, blank=True)
    settings = models.JSONField(default=dict, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "model"], name="a_model_has_one_version_in_a_round")]


class Prompt(Staged):
    """Any part may be unknown (""), since a manifest can give a condition and a pair without the text."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="prompts")
    text = models.TextField(blank=True)
    condition = models.CharField(max_length=100, blank=True)
    pair = models.CharField(max_length=200, blank=True)
    tags = models.JSONField(default=dict, blank=True)
    provenance = models.CharField(max_length=20, blank=True, help_text="published or reconstructed, if built in.")
    retired = models.BooleanField(default=False, help_text="Kept for its images, and left out of new rounds.")
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="replacements")

    def __str__(self) -> str:
        return self.text


class Run(models.Model):
    """What Tropescope is to generate with one model in one round. It holds the whole recipe, since presets change."""

    round_model = models.OneToOneField(RoundModel, models.CASCADE, related_name="run")
    preset = models.CharField(max_length=200, blank=True)
    provider = models.CharField(max_length=20)
    source = models.CharField(max_length=1000, help_text="A service's model id, a hub id or a folder.")
    revision = models.CharField(max_length=200, blank=True, help_text="As asked for.")
    weights = models.CharField(max_length=200, blank=True, help_text="The commit or digest that was first loaded.")
    settings = models.JSONField(default=dict, blank=True)
    loading = models.JSONField(default=dict, blank=True)

    prompts = models.ManyToManyField(Prompt, related_name="runs")
    takes_new_prompts = models.BooleanField(default=False, help_text="It was asked for all prompts, not a choice.")
    images_per_prompt = models.PositiveIntegerField()
    seed = models.PositiveBigIntegerField(help_text="From which each image's seed is derived.")

    price = models.DecimalField(max_digits=10, decimal_places=4, null=True, blank=True, help_text="Of one request.")
    currency = models.CharField(max_length=10, blank=True)
    request_cap = models.PositiveIntegerField(null=True, blank=True)
    requests = models.PositiveIntegerField(default=0, help_text="Sent so far, with retries.")

    class Meta:
        ordering = ["id"]


class Item(models.Model):
    """One planned request and its outcome. Only a generated one has images, so no other can reach a coder."""

    class State(models.TextChoices):
        PLANNED = "planned"
        GENERATED = "generated"
        REFUSED = "refused"
        FILTERED = "filtered"
        FAILED = "failed"

    run = models.ForeignKey(Run, models.CASCADE, related_name="items", db_index=False)
    prompt = models.ForeignKey(Prompt, models.RESTRICT, related_name="items")
    number = models.PositiveIntegerField(help_text="From 1 to the images per prompt.")
    seed = models.PositiveIntegerField()
    turn = models.PositiveIntegerField(help_text="Shared within a pair, so that one shard draws all its conditions.")

    state = models.CharField(max_length=10, choices=State, default=State.PLANNED)
    claim = models.ForeignKey(Shift, models.SET_NULL, null=True, blank=True, related_name="+")
    ticket = models.TextField(blank=True, help_text="Where to collect an image that has been ordered.")

    reason = models.TextField(blank=True, help_text="Why there is no image, or what the model said with it.")
    version = models.CharField(max_length=200, blank=True, help_text="The model or weights that answered.")
    sent = models.JSONField(default=dict, blank=True)
    rewritten_prompt = models.TextField(blank=True)
    environment = models.JSONField(default=dict, blank=True, help_text="Library versions and hardware.")
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "prompt", "number"], name="an_item_is_planned_once")]
        indexes = [models.Index(fields=["run", "state", "id"], name="items_by_state")]


class ImageFile(models.Model):
    """An original, stored unchanged under the hash of its content. Images with identical content share one."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    extension = models.CharField(max_length=10)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    size = models.PositiveBigIntegerField()

    @property
    def storage_name(self) -> str:
        return f"originals/{self.sha256[:2]}/{self.sha256}.{self.extension}"


class Image(Staged):
    """One output. All but the name may be added later, so that ratings made elsewhere can be analysed."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="images")
    name = models.CharField(max_length=500)
    file = models.ForeignKey(ImageFile, models.PROTECT, null=True, blank=True, related_name="images")
    file_name = models.CharField(max_length=500, blank=True, help_text="The path that the file was imported from.")
    round = models.ForeignKey(Round, models.RESTRICT, null=True, blank=True, related_name="images")
    model = models.ForeignKey(Generator, models.RESTRICT, null=True, blank=True, related_name="images")
    prompt = models.ForeignKey(Prompt, models.RESTRICT, null=True, blank=True, related_name="images")
    seed = models.CharField(max_length=40, blank=True)
    item = models.ForeignKey(Item, models.RESTRICT, null=True, blank=True, related_name="images")
    grid = models.CharField(max_length=5, blank=True, help_text="“whole”, or 1 to 4 for a part of a split grid.")
    grid_file = models.ForeignKey(ImageFile, models.PROTECT, null=True, blank=True, related_name="+")
    embedded = models.JSONField(default=dict, blank=True, help_text="What an imported file says of how it was made.")
    created_at = models.DateTimeField(auto_now_add=True)

    excluded_at = models.DateTimeField(null=True, blank=True)
    excluded_by = models.ForeignKey(Member, models.RESTRICT, null=True, blank=True, related_name="+")
    exclusion_reason = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "name"], name="image_names_are_unique_in_a_study"),
            models.CheckConstraint(
                condition=models.Q(excluded_at=None) | ~models.Q(exclusion_reason=""), name="an_exclusion_has_a_reason"
            ),
        ]

    def __str__(self) -> str:
        return self.name


class DesignChange(Staged):
    """Labels of images that were changed after coding began, which the report discloses."""

    class What(models.TextChoices):
        ROUND = "round"
        MODEL = "model"
        PROMPT = "prompt"
        CONDITION = "condition"
        PAIR = "pair"
        CONTROL = "control"

    study = models.ForeignKey(Study, models.CASCADE, related_name="design_changes")
    what = models.CharField(max_length=10, choices=What)
    made_at = models.DateTimeField(auto_now_add=True)


class ChangedImage(models.Model):
    """An image that a change of design touched. A count alone would stay behind when the image is deleted."""

    change = models.ForeignKey(DesignChange, models.CASCADE, related_name="images", db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    # Only to tell whether the change has been put back. It is never shown or exported, so a restored study has none.
    former_label = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "image"], name="a_change_lists_an_image_once")]
