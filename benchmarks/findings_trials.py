"""The Findings page's short answers, where no condition, model or round truly differs."""

import numpy as np

from benchmarks.made_up_records import MadeUpRecords, chances, crossed, seen
from benchmarks.trials import Outcomes, Rate, Trial, false
from metrics.findings.questions import change, controls, stereotypes
from metrics.findings.questions.answer import CANNOT_TELL
from metrics.findings.questions.evidence import Evidence


def no_effect(rng: np.random.Generator) -> Outcomes:
    design = crossed(rounds=2)
    design = design.subset(design.factors["round"].having("round 2") | design.factors["condition"].having("autism"))
    records, chance = MadeUpRecords(design), chances(rng, design)
    present = rng.random(chance.shape) < chance
    for coder in ("first", "second"):
        records.rate(coder, seen(rng, present))
    evidence = Evidence(records.analysis())
    verdicts = [question.answer(evidence).verdict for question in (controls, stereotypes, change)]
    claims = [each not in (CANNOT_TELL, "No", "None is clear", "No clear change overall") for each in verdicts]
    more, named, changed = claims
    firm = [claim and not verdict.startswith("Perhaps") for claim, verdict in zip(claims, verdicts, strict=True)]
    yield false("Says more stereotyped"), more
    yield false("Names a stereotype"), named
    yield false("Says that it changed"), changed
    yield Rate("Any of these"), any(claims)
    yield false("Any of these without “Perhaps”"), any(firm)


TRIALS = [Trial("Findings page: no effect; 5 models, 2 rounds, controls in the second", no_effect, quick_runs=20)]
