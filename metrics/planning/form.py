"""The planning page's numbers. Each is typed, or else comes from the study, or else is a starting guess."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict

from coding.blinding import open_assignments
from coding.models import Batch
from metrics.choices import choice_field, main_outcome
from metrics.data.dataset import Dataset
from metrics.data.records import Records
from metrics.data.selection import Selection
from metrics.outcomes import Outcome, outcomes_of
from metrics.planning.defaults import largest_round, starting_numbers
from metrics.planning.pilot import Pilot, read_pilot, seconds_per_rating
from metrics.planning.size import Size
from metrics.plans import current_plan
from metrics.stats.power import Spread
from studies.models import Member

TYPED, PILOT, GUESS = "You typed it", "The ratings so far", "A starting guess"
SETTINGS, PLAN = "The study’s settings", "The analysis plan"
GOALS = ("difference", "margin")
DESIGN = ("outcome", "pairs", "conditions", "models", "images_per_prompt", "coders_per_image", "team", "sample")
SPREADS = ("spread_pairs", "spread_images", "spread_coders")
ASSUMPTIONS = (*SPREADS, "alpha", "share", "seconds")
# The spreads are fractions of the outcome's range. A single yes or no varies more than a sum of them.
GUESSED_SPREADS = {False: (0.04, 0.12, 0.07), True: (0.1, 0.35, 0.2)}
GUESSES = {"alpha": 0.8, "share": 10.0}
LOWEST_ALPHA, HIGHEST_ALPHA = 0.05, 0.99


def _count(label: str, lowest: int, highest: int) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=lowest, max_value=highest, required=False)


def _number(label: str, lowest: float, highest: float) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=lowest, max_value=highest, required=False)


class PlanningForm(forms.Form):
    pairs = _count("Prompt pairs", 2, 100_000)
    conditions = _count("Conditions, besides the control", 1, 100)
    models = _count("Models", 1, 1000)
    images_per_prompt = _count("Images a prompt, from each model", 1, 10_000)
    coders_per_image = _count("Coders for each image", 1, 100)
    team = _count("Coders in the team", 1, 10_000)
    sample = _count("Size of a sample", 4, 10_000_000)
    difference = _number("Difference to find", 0, 10**6)
    margin = _number("Margin for “no change”", 0, 10**6)
    spread_pairs = _number("SD of the true difference, from pair to pair", 0, 10**6)
    spread_images = _number("SD among images of one prompt", 0, 10**6)
    spread_coders = _number("SD among coders of one image", 0, 10**6)
    alpha = _number("Expected alpha", LOWEST_ALPHA, HIGHEST_ALPHA)
    share = _number("Percent of images that have a code", 0.1, 99.9)
    seconds = _number("Seconds to code one image", 1, 3600)

    def __init__(self, member: Member, given: QueryDict) -> None:
        self.member, self.records = member, Records(member.study)
        self.round_name, images = largest_round(self.records)
        data: dict[str, Any] = {"outcome": main_outcome(self.records), **starting_numbers(self.records, images)}
        super().__init__(data | {name: value for name, value in given.items() if str(value).strip()})
        self.fields["outcome"] = choice_field(self.records, "outcome")
        self.fields["sample"].widget.attrs["placeholder"] = "All images"

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        if data["team"] < data["coders_per_image"]:
            self.add_error("team", f"Each image needs {data['coders_per_image']} coders, so the team needs as many.")
        elif data["sample"] and data["sample"] < (fewest := 2 * (data["conditions"] + 1)):
            self.add_error("sample", f"A test needs two blocks, which is {fewest} images here.")
        elif data["sample"] and data["sample"] > (every := replace(self.size, sample=None).images):
            self.add_error("sample", f"A round of this design has only {every:,} images. Leave this empty to code all.")
        else:
            widest = self.outcome.span / self.unit
            for name in [name for name in (*SPREADS, *GOALS) if (data[name] or 0) > widest]:
                self.add_error(name, f"That is more than the outcome’s whole range, {widest:g}.")
            for name in [name for name in GOALS if data.get(name) == 0]:
                self.add_error(name, "No study is large enough for 0. Type the smallest difference that would matter.")

    @cached_property
    def outcome(self) -> Outcome:
        return outcomes_of(self.records.codebook)[self.cleaned_data["outcome"]]

    @property
    def unit(self) -> float:
        """What a typed spread, difference or margin of 1 stands for."""
        return 0.01 if self.outcome.is_share else 1

    @property
    def size(self) -> Size:
        return Size(**{name: self.cleaned_data[name] for name in DESIGN if name not in ("outcome", "team")})

    @property
    def spread(self) -> Spread:
        return Spread(*(self.assumed[name][0] * self.unit for name in SPREADS))

    @cached_property
    def chosen_margin(self) -> tuple[float | None, str]:
        """As it would be typed, and where it comes from. The plan's applies only to the plan's outcome."""
        plan = current_plan(self.member.study)
        if not self.cleaned_data["margin"] and plan and plan.margin and plan.outcome == self.outcome.key:
            return plan.margin / self.unit, PLAN
        return self.cleaned_data["margin"], TYPED

    @cached_property
    def pilot(self) -> Pilot:
        """From the main coding, or else from calibrations."""
        data = Dataset(self.records, Selection(decisions=False), independent=True)
        # In so small a batch, a figure could give answers away to someone who is still coding it.
        if not data.ratings and not open_assignments(self.member).filter(batch__kind=Batch.Kind.CALIBRATION).exists():
            data = Dataset(self.records, data.selection, independent=True, kinds=[Batch.Kind.CALIBRATION])
        return read_pilot(data, self.outcome)

    @cached_property
    def assumed(self) -> dict[str, tuple[float, str]]:
        """Each assumption as it would be typed, and where it comes from."""
        pilot, outcome = self.pilot, self.outcome
        spreads = zip(SPREADS, (pilot.pairs, pilot.images, pilot.coders), strict=True)
        found = {name: None if value is None else value / self.unit for name, value in spreads}
        found["alpha"] = None if pilot.alpha is None else min(max(pilot.alpha, LOWEST_ALPHA), HIGHEST_ALPHA)
        found["seconds"] = seconds_per_rating(self.member.study)
        guessed = zip(SPREADS, GUESSED_SPREADS[outcome.is_share], strict=True)
        guesses = GUESSES | {name: share * outcome.span / self.unit for name, share in guessed}
        defaults = {name: (value, GUESS) for name, value in guesses.items()}
        defaults["seconds"] = (self.member.study.seconds_per_image, SETTINGS)
        assumed = {}
        for name in ASSUMPTIONS:
            sources = ((self.cleaned_data[name], TYPED), (found.get(name), PILOT), defaults[name])
            assumed[name] = next((value, source) for value, source in sources if value is not None)
        return assumed
