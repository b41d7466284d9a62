from dataclasses import dataclass

from metrics.stats.power import Spread, detectable_effect, narrowest_margin


@dataclass(frozen=True)
class Size:
    """One round of a study."""

    pairs: int
    conditions: int  # besides the control
    models: int
    images_per_prompt: int
    coders_per_image: int
    sample: int | None = None  # images, drawn by block

    @property
    def blocks(self) -> int:
        every = self.pairs * self.models * self.images_per_prompt
        return every if self.sample is None else min(every, self.sample // (self.conditions + 1))

    @property
    def images(self) -> int:
        return self.blocks * (self.conditions + 1)

    @property
    def ratings(self) -> int:
        return self.images * self.coders_per_image

    def hours(self, seconds_per_rating: float) -> float:
        return self.ratings * seconds_per_rating / 3600

    def detectable(self, spread: Spread) -> float | None:
        """Between a condition and its control, with all models together."""
        return self._detectable(spread, self.blocks, self.conditions)

    def detectable_in_one_model(self, spread: Spread) -> float | None:
        return self._detectable(spread, self.blocks // self.models, self.conditions * self.models)

    def narrowest_margin(self, spread: Spread) -> float | None:
        """Within which two such rounds can be shown to be equivalent. That test is not adjusted for others."""
        if (pairs := min(self.pairs, self.blocks)) < 2:
            return None
        return narrowest_margin(pairs) * self._of_differences(spread, self.blocks, pairs)

    def _detectable(self, spread: Spread, blocks: int, tests: int) -> float | None:
        if (pairs := min(self.pairs, blocks)) < 2:
            return None
        return detectable_effect(pairs, tests) * self._of_differences(spread, blocks, pairs)

    def _of_differences(self, spread: Spread, blocks: int, pairs: int) -> float:
        each, extra = divmod(blocks, pairs)
        images = pairs / (extra / (each + 1) + (pairs - extra) / each)  # the harmonic mean
        return spread.of_differences(images, self.coders_per_image)
