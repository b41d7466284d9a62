"""Does a study deliver what the planning page said that it would?"""

from functools import partial

import numpy as np

from benchmarks.made_up_records import SCALE, MadeUpRecords, crossed
from benchmarks.trials import Outcomes, Rate, Trial
from metrics.data.dataset import Dataset
from metrics.data.design import Design
from metrics.outcomes import find_outcome
from metrics.planning.needed import fewest_pairs
from metrics.planning.pilot import read_pilot
from metrics.planning.size import Size
from metrics.stats.agreement import Agreement
from metrics.stats.power import Spread, alpha_margin

Rng = np.random.Generator

SPREAD = Spread(pairs=0.4, images=1.2, coders=0.7)
SIZE = Size(pairs=53, conditions=1, models=5, images_per_prompt=1, coders_per_image=2)


def _study(rng: Rng, pairs: int, difference: float) -> MadeUpRecords:
    design = crossed(pairs=pairs)
    return _coded(rng, design, design.factors["condition"].having("autism"), difference)


def _coded(rng: Rng, design: Design, treated: np.ndarray, difference: float) -> MadeUpRecords:
    records, pairs = MadeUpRecords(design), design.pair_count
    true = 5 + rng.normal(0, 0.5, pairs)[design.pairs] + rng.normal(0, SPREAD.images, len(design))
    true += treated * rng.normal(difference, SPREAD.pairs, pairs)[design.pairs]
    for coder in ("first", "second"):
        # Rounding to a whole degree is part of a coder's variance, and adds 1/12 to it.
        degrees = np.rint(true + rng.normal(0, np.sqrt(SPREAD.coders**2 - 1 / 12), len(design)))
        records.rate(coder, degrees[:, None] > np.arange(10))
    return records


def detectable(rng: Rng, pilot_pairs: int | None) -> Outcomes:
    spread = SPREAD
    if pilot_pairs:
        records = _study(rng, pilot_pairs, 0)
        pilot = read_pilot(Dataset(records), find_outcome(records.codebook, SCALE))
        spread = Spread(pilot.pairs, pilot.images, pilot.coders)
    (found,) = _study(rng, SIZE.pairs, SIZE.detectable(spread)).analysis().headline
    yield Rate("The difference planned for 80% power is found", least=0.75, most=0.85), found.is_different


def no_change(rng: Rng) -> Outcomes:
    """Two rounds of the size that the page asks for. Pairs change, but not on average."""
    margin = 0.3
    pairs = fewest_pairs(SIZE, lambda size: size.narrowest_margin(SPREAD), margin).pairs
    design = crossed(rounds=2, conditions=["autism"], pairs=pairs)
    (found,) = (
        _coded(rng, design, design.factors["round"].of_image, 0).analysis(margin=margin).conclusions("round_pooled")
    )
    yield Rate("Unchanged rounds, sized for 80% power, are equivalent", least=0.75, most=0.85), found.is_equivalent


def alpha_precision(rng: Rng, share: float, coders: int) -> Outcomes:
    """Coders err independently, which is not the model that the page assumes."""
    present = rng.random(530) < share
    answers = rng.random((coders, 530)) < np.where(present, 0.9, 0.01)
    said = share * 0.9 + (1 - share) * 0.01
    alpha = share * (1 - share) * (0.9 - 0.01) ** 2 / (said * (1 - said))
    found = Agreement(answers.astype(np.int8), 2, np.arange(530) % 53).alpha()
    within = abs(found.value - alpha) <= alpha_margin(alpha, said, 530, coders)
    yield Rate("Alpha lies within the planned margin", least=0.92, most=0.99), within


TRIALS = [
    Trial("Planning from the true spreads", partial(detectable, pilot_pairs=None)),
    Trial("Planning from a pilot of 20 pairs", partial(detectable, pilot_pairs=20), 20),
    Trial("Planning to show no change", no_change),
    Trial("Planning alpha: a code in 10% of 530 images, 2 coders", partial(alpha_precision, share=0.1, coders=2)),
    Trial("Planning alpha: a code in 40% of 530 images, 3 coders", partial(alpha_precision, share=0.4, coders=3)),
]
