"""Quick versions of benchmarks/conclusions_simulation.py."""

import math

import pytest

from benchmarks.conclusions_simulation import all_trials


@pytest.mark.parametrize("trial", all_trials(), ids=lambda trial: trial.name)
def test_a_design_keeps_its_rates(trial):
    rates = trial.rates(trial.quick_runs)
    assert any(rate.least or rate.most < 1 for rate in rates)
    for rate, share in rates.items():
        limit = rate.least or rate.most
        two_standard_errors = 2 * math.sqrt(limit * (1 - limit) / trial.quick_runs)
        assert rate.holds(share, slack=two_standard_errors), f"{rate.name}: {share:.1%}"
