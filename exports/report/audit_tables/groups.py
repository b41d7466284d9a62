"""The groups of images that the audit's tables have as rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from metrics.analysis.cells import Cell, Label, cells_of
from metrics.analysis.stereotyping import Stereotyping
from metrics.document.tables import Column, Entry
from metrics.findings.common import factor_columns, level_name, place_phrase, varying_factors
from metrics.stats.arrays import Floats

ORDER = ("round", "condition", "model")
MOST_SETS_IN_WORDS = 4


@dataclass(frozen=True)
class ImageSet:
    """One round's images of one condition."""

    whole: Cell
    models: list[Cell]

    @property
    def rows(self) -> list[Cell]:
        return [*self.models, self.whole] if len(self.models) > 1 else self.models


class Groups:
    def __init__(self, analysis: Stereotyping) -> None:
        self.analysis, self.outcome = analysis, analysis.outcome
        # Within one round, a model has its own name and not that of its line of successors.
        self._design = analysis.data.varied(successors=()).design
        self.sets = self.sets_of(analysis.values)
        self.shown = varying_factors(cell.labels for each in self.sets for cell in each.models)

    def sets_of(self, values: Floats) -> list[ImageSet]:
        """Of any value of each image. Groups with no values are left out."""
        models: dict[tuple[Label, ...], list[Cell]] = {}
        for cell in cells_of(self._design, values, ORDER):
            if len(cell.values):
                models.setdefault(set_key(cell), []).append(cell)
        wholes = cells_of(self._design, values, ORDER[:2])
        return [ImageSet(whole, models[set_key(whole)]) for whole in wholes if len(whole.values)]

    def rows_of(self, values: Floats) -> dict[tuple[Label, ...], Cell]:
        return {row_key(cell): cell for each in self.sets_of(values) for cell in each.rows}

    @property
    def rows(self) -> list[Cell]:
        return [cell for each in self.sets for cell in each.rows]

    @property
    def columns(self) -> list[Column]:
        return factor_columns(ORDER, self.shown)

    @property
    def fit_in_words(self) -> bool:
        return len(self.sets) <= MOST_SETS_IN_WORDS

    def own_model(self, cell: Cell) -> str:
        """The name of the model that made a cell of the analysis."""
        models = self._design.factors["model"]
        used = np.unique(models.of_image[cell.images]).tolist()
        return " and ".join(models.label(number) or "no model" for number in used)

    def place(self, labels: Mapping[str, Label]) -> str:
        """Such as " with “autism” prompts in round “2025”"."""
        return place_phrase(labels, [factor for factor in self.shown if factor in labels])


def set_key(cell: Cell) -> tuple[Label, ...]:
    return cell.labels["round"], cell.labels["condition"]


def row_key(cell: Cell) -> tuple[Label, ...]:
    return tuple(cell.labels.values())


def names(cell: Cell) -> list[Entry]:
    return [level_name(cell.labels, factor) for factor in ORDER]
