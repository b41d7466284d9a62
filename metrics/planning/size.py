from dataclasses import dataclass

from metrics.stats.power import Spread, detectable_effect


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

    def _detectable(self, spread: Spread, blocks: int, tests: int) -> float | None:
        pairs = min(self.pairs, blocks)
        if pairs < 2:
            return None
        each, extra = divmod(blocks, pairs)
        images = pairs / (extra / (each + 1) + (pairs - extra) / each)  # the harmonic mean
        return detectable_effect(pairs, tests) * spread.of_differences(images, self.coders_per_image)
