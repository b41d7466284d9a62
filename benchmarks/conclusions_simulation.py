"""How often does the product's own analysis conclude wrongly, in simulated studies whose truth is known?

    python benchmarks/conclusions_simulation.py [--runs 1000] [--seed 1] [--set NAME] [--only WORDS]

Exits with 1 if a rate misses its target.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))


SETS = ("comparison", "sampling", "planning", "findings")


def all_trials(sets: Sequence[str] = SETS) -> list:
    """Imported late, since Django must be set up first."""
    return [trial for name in sets for trial in import_module(f"benchmarks.{name}_trials").TRIALS]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set", choices=SETS, help="only the designs of one file")
    parser.add_argument("--only", default="", help="only designs whose name has these words")
    options, holds = parser.parse_args(), True

    trials = all_trials([options.set] if options.set else SETS)
    trials = [trial for trial in trials if options.only.lower() in trial.name.lower()]
    if not trials:
        parser.error(f"No design has “{options.only}” in its name.")

    print("| Design | Measure | Rate | Target |\n| --- | --- | --- | --- |")
    for trial in trials:
        for index, (rate, share) in enumerate(trial.rates(options.runs, options.seed).items()):
            holds &= rate.holds(share)
            limits = [f"≥ {rate.least:.0%}"] * (rate.least > 0) + [f"≤ {rate.most:.1%}"] * (rate.most < 1)
            target = ", ".join(limits)
            missed = "" if rate.holds(share) else " **missed**"
            print(f"| {'' if index else trial.name} | {rate.name} | {share:.1%} | {target}{missed} |", flush=True)
    print("\nAll targets hold." if holds else "\nA target is missed.")
    return 0 if holds else 1


if __name__ == "__main__":
    import django

    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "tropescope.settings", "TROPESCOPE_DATA": folder}
        django.setup()
        sys.exit(main())
