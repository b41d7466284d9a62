"""Which comparisons a design allows, and which it does not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

from generation.models import CONTROL
from metrics.analysis.cells import Cell, Label
from metrics.analysis.coder_offsets import CoderOffsets
from metrics.analysis.conclusions import Conclusion, conclude
from metrics.analysis.contrast import Contrast
from metrics.data.design import FACTORS, Design
from metrics.stats.significance import Significance, holm
from studies.text import counted, listed

KINDS = {
    "condition": "Each condition against its control, all models together",
    "condition_by_model": "Each condition against its control, model by model",
    "model": "Model against model",
    "round_pooled": "Round against round, all models together",
    "round": "Round against round, model by model",
    "gap": "Change between rounds in the gap to the control",
}


class Comparisons:
    """Each varies one factor and holds the other two fixed, or pools over models. Tests run only when asked for."""

    def __init__(
        self,
        design: Design,
        cells: Iterable[Cell],
        span: float,
        *,
        controls_selected: bool = True,
        lowest: float = 0.0,
        margin: float | None = None,
        coders: CoderOffsets | None = None,
    ) -> None:
        self._design, self._controls_selected = design, controls_selected
        self._cells = {tuple(cell.labels.values()): cell for cell in cells if len(cell.values)}
        self._rounds, self._models, self._conditions = (
            [label for label in [*design.factors[name].labels, None] if any(key[at] == label for key in self._cells)]
            for at, name in enumerate(FACTORS)
        )
        levels = (self._rounds, self._models, self._conditions)
        varied = tuple(name for name, found in zip(FACTORS, levels, strict=True) if len(found) > 1)
        self._contrast = partial(Contrast, span=span, varied=varied, lowest=lowest, margin=margin, coders=coders)
        self._treatments = [condition for condition in self._conditions if condition and condition != CONTROL]
        self._made: dict[str, list[Contrast]] = {}

    @property
    def contrasts(self) -> list[Contrast]:
        kinds = ("condition", "model", "round", "round_pooled", "gap")
        return [contrast for kind in kinds for contrast in self._made_with(kind)]

    def of_kind(self, kind: str, *, overall: bool = False) -> list[Contrast]:
        made = self._made_with("condition" if kind == "condition_by_model" else kind)
        return [contrast for contrast in made if contrast.kind == kind and contrast.overall == overall]

    def _made_with(self, kind: str) -> list[Contrast]:
        """Made on request, because many models give thousands, and a page may go through every code."""
        if kind not in self._made:
            makers = {
                "condition": self._against_control(),
                "model": self._between("model"),
                "round": self._between("round"),
                "round_pooled": self._pooled_rounds(),
                "gap": self._gaps(),
            }
            self._made[kind] = list(makers.get(kind, ()))
        return self._made[kind]

    def left_out(self) -> list[str]:
        """What could not be compared and why, as sentences."""
        return [*self._without_level(), *self._without_control(), *self._in_one_round()]

    def _strata(self, sides: Sequence[tuple[Label, Label]]) -> dict[Label, tuple[Cell, ...]]:
        """For each model that has all of these (round, condition) cells, the cells."""
        return {
            model: tuple(self._cells[round_name, model, condition] for round_name, condition in sides)
            for model in self._models
            if all((round_name, model, condition) in self._cells for round_name, condition in sides)
        }

    def _against_control(self) -> Iterator[Contrast]:
        for round_name in self._rounds:
            for condition in self._treatments:
                strata = self._strata([(round_name, condition), (round_name, CONTROL)])
                levels, within = (condition, CONTROL), {"round": round_name}
                contrast = partial(self._contrast, foreign_pairs=self._design.pairs_foreign_to(condition))
                for model, cells in strata.items():
                    in_model = within | {"model": model}
                    yield contrast("condition_by_model", "condition", levels, in_model, [cells])
                if strata:
                    yield contrast("condition", "condition", levels, within, list(strata.values()))

    def _between(self, factor: str) -> Iterator[Contrast]:
        others = [name for name in FACTORS if name != factor]
        families: dict[tuple[Label, ...], dict[str, Cell]] = {}
        for cell in self._cells.values():
            if level := cell.labels[factor]:
                families.setdefault(tuple(cell.labels[name] for name in others), {})[level] = cell
        for fixed, cells in families.items():
            within = dict(zip(others, fixed, strict=True))
            if len(cells) > 1:
                yield self._contrast(factor, factor, tuple(cells), within, [tuple(cells.values())], overall=True)
            for first, second in combinations(cells, 2):
                yield self._contrast(factor, factor, (first, second), within, [(cells[first], cells[second])])

    def _pooled_rounds(self) -> Iterator[Contrast]:
        for condition in self._conditions:
            for rounds in combinations(filter(None, self._rounds), 2):
                if strata := self._strata([(name, condition) for name in rounds]):
                    within = {"condition": condition}
                    yield self._contrast("round_pooled", "round", rounds, within, list(strata.values()))

    def _gaps(self) -> Iterator[Contrast]:
        for condition in self._treatments:
            contrast = partial(self._contrast, foreign_pairs=self._design.pairs_foreign_to(condition))
            for rounds in combinations(filter(None, self._rounds), 2):
                strata = self._strata([(name, side) for name in rounds for side in (condition, CONTROL)])
                within: dict[str, Label] = {"condition": condition}
                if len(strata) > 1:
                    yield contrast("gap", "round", rounds, within, list(strata.values()))
                for model, cells in strata.items():
                    yield contrast("gap", "round", rounds, {"model": model} | within, [cells])

    def _without_level(self) -> Iterator[str]:
        for name, levels in zip(FACTORS, (self._rounds, self._models, self._conditions), strict=True):
            if None in levels and len(levels) > 1:
                images = sum(len(cell.values) for cell in self._cells.values() if cell.labels[name] is None)
                yield f"Comparisons of {name}s leave out {counted(images, 'image')} with no {name} on record."

    def _without_control(self) -> Iterator[str]:
        if not self._controls_selected:
            yield "The selection leaves out the controls, so no condition is compared with a control."
            return
        for round_name in self._rounds:
            where = f"In round “{round_name}”, there" if round_name else "There"
            present = {(model, condition) for name, model, condition in self._cells if name == round_name}
            treated = {model for model, condition in present if condition in self._treatments}
            controlled = {model for model, condition in present if condition == CONTROL}
            if treated and not controlled:
                yield f"{where} are no coded control images, so no condition is compared with a control."
            elif lacking := treated - controlled:
                yield f"{where} are no coded control images from {self._named(lacking)}, {_NOT_AGAINST_CONTROL}"
            for condition in self._treatments:
                having = {model for model, each in present if each == condition}
                if having and (lacking := controlled - having):
                    images = f"coded “{condition}” images from {self._named(lacking)}"
                    yield f"{where} are no {images}, {_NOT_AGAINST_CONTROL}"

    def _in_one_round(self) -> Iterator[str]:
        rounds = [name for name in self._rounds if name]
        if len(rounds) < 2:
            return
        if self.of_kind("condition") and not self.of_kind("gap"):
            yield "A change in the gap to the control cannot be tested: no model has both sides in two rounds."
        for at, what in ((1, "model"), (2, "condition")):
            found: dict[Label, set[Label]] = {}
            for key in self._cells:
                if key[0] and key[at]:
                    found.setdefault(key[at], set()).add(key[0])
            for label, (only, *more) in found.items():
                if not more:
                    yield f"The {what} “{label}” has coded images only in round “{only}”, {_NOT_ACROSS_ROUNDS}"

    def _named(self, models: set[Label]) -> str:
        return listed(model or "the unnamed model" for model in self._models if model in models)


_NOT_AGAINST_CONTROL = "so those comparisons with the control, pooled ones included, leave the model out."
_NOT_ACROSS_ROUNDS = "so it is not compared across rounds."


@dataclass(frozen=True)
class Adjusted:
    """A test with its place in a Holm family."""

    result: Significance
    p_holm: float | None
    family_size: int
    conclusion: Conclusion | None = None  # for the paired t test


def adjusted_tests(contrasts: Iterable[Contrast]) -> dict[Contrast, dict[str, Adjusted]]:
    """A family is all of these tests that share a test and a kind of comparison: what one table lists."""
    adjusted: dict[Contrast, dict[str, Adjusted]] = {contrast: {} for contrast in contrasts}
    families: dict[tuple[object, ...], list[Contrast]] = {}
    for contrast in adjusted:
        families.setdefault((contrast.kind, contrast.overall), []).append(contrast)
    for members in families.values():
        for test in dict.fromkeys(test for contrast in members for test in contrast.tests):
            results = {contrast: contrast.tests[test] for contrast in members if test in contrast.tests}
            p_values = holm([result.p for result in results.values()])
            size = sum(p is not None for p in p_values)
            for (contrast, result), p_holm in zip(results.items(), p_values, strict=True):
                adjusted[contrast][test] = Adjusted(result, p_holm, size)
        for conclusion in [] if members[0].overall else conclude(members):
            tests = adjusted[conclusion.contrast]
            tests["paired_t"] = replace(tests["paired_t"], conclusion=conclusion)
    return adjusted
