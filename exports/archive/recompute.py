"""Recomputes this study's headline numbers from tables/, and checks them against results.json.

Run it in the unpacked archive with `python recompute.py`. It needs Python 3.9 or later, and nothing else.
It exits with 1 if a file's checksum or a number differs.
"""

from __future__ import annotations

import csv
import hashlib
import json
import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

HERE = Path(__file__).parent
FACTORS = ("round", "model", "condition")
Answers = dict[str, dict[str, dict[str, str]]]  # by image, coder and code
Json = dict[str, Any]


def read(name: str) -> Iterator[dict[str, str]]:
    """Text that a spreadsheet would run as a formula was written with an apostrophe before it."""
    csv.field_size_limit(10**6)
    with (HERE / "tables" / name).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield {key: re.sub(r"^'(?='*[=+\-@\t\r])", "", v) if v[:1] == "'" else v for key, v in row.items()}


class Study:
    def __init__(self, settings: Json) -> None:
        self.settings = settings
        self.codes = {row["code"]: row for row in read("codebook.csv")}
        self.images = {row["image"]: row for row in read("images.csv") if not row.get("excluded")}
        self.final: Answers = defaultdict(lambda: defaultdict(dict))
        self.independent: Answers = defaultdict(lambda: defaultdict(dict))
        for row in read("ratings.csv"):
            if row["batch_kind"] in ("main", "recode") and self.is_current(row):
                self.final[row["image"]][row["coder"]][row["code"]] = row["value"]
                blind = row["value" if row["independent"] == "yes" else "independent_value"]
                self.independent[row["image"]][row["coder"]][row["code"]] = blind
        live = (row for row in read("decisions.csv") if row["superseded"] == "no" and self.is_current(row))
        self.decided = {(row["image"], row["code"]): row["value"] for row in live if row["value"]}
        self.scores = {key: scores(code) for key, code in self.codes.items()}

    def is_current(self, row: dict[str, str]) -> bool:
        return row["image"] in self.images and row["meaning"] == self.codes.get(row["code"], {}).get("meaning")

    def units(self, keys: list[str]) -> list[list[float]]:
        """For each image, each coder's independent sum over the codes, where they answered all of them."""
        sums = (
            [sum(self.scores[k][one[k]] for k in keys) for one in coders.values() if self.answers_all(one, keys)]
            for coders in self.independent.values()
        )
        return [unit for unit in sums if len(unit) > 1]

    def answers_all(self, answers: dict[str, str], keys: list[str]) -> bool:
        return all(answers.get(key) in self.scores[key] for key in keys)

    def value(self, image: str, outcome: Json) -> float | None:
        """A decision if there is one, else the coders' answers combined. A scale is the sum over its codes."""
        keys = outcome["codes"]
        if outcome["rule"] in ("all", "none"):
            wanted = "yes" if outcome["rule"] == "all" else "no"
            coders = [
                {k: self.decided.get((image, k), self.said(k, v)) for k, v in one.items()}
                for one in self.final[image].values()
            ]
            return self.combine([all(c[k] == wanted for k in keys) for c in coders if self.answers_all(c, keys)])
        parts = [self.code_value(image, key, outcome["answer"]) for key in keys]
        return None if None in parts else sum(part or 0 for part in parts)

    def code_value(self, image: str, key: str, counted: str | None) -> float | None:
        score = {value: value == counted for value in self.scores[key]} if counted else self.scores[key]
        if self.decided.get((image, key)) in score:
            return score[self.decided[image, key]]
        given = [self.said(key, one.get(key, "")) for one in self.final[image].values()]
        return self.combine([score[answer] for answer in given if answer in score])

    def said(self, key: str, answer: str) -> str:
        return self.settings["not_sure"] if answer == "unsure" and self.codes[key]["kind"] == "yes_no" else answer

    def combine(self, numbers: list[float]) -> float | None:
        if not numbers:
            return None
        return median(numbers) if self.settings["combine"] == "majority" else fmean(numbers)

    def joined_pairs(self, pairs: set[str], images: set[str]) -> list[set[str]]:
        """Pairs that share a file among these images count as one."""
        units = [{pair} for pair in pairs]
        for alike in self.settings["images_with_one_file"]:
            if joined := pairs & {self.images[image]["pair"] for image in alike if image in images}:
                merged = joined.union(*(unit for unit in units if unit & joined))
                units = [merged, *(unit for unit in units if not unit & joined)]
        return units

    def level(self, image: str, factor: str) -> str | None:
        name = self.images[image][factor]
        return (self.settings["successors"].get(name, name) if factor == "model" else name) or None


def scores(code: dict[str, str]) -> dict[str, float]:
    """Yes is 1. Ordered values keep their own numbers if these run in the codebook's order, else count from 1."""
    if code["kind"] == "yes_no":
        return {"no": 0, "yes": 1}
    values = code["values"].split("|")
    try:
        own = {value: float(value) for value in values}
    except ValueError:
        own = {}
    steps = [after - before for before, after in zip(own.values(), list(own.values())[1:])]  # noqa: B905
    in_order = steps and all(abs(number) < 1e12 for number in own.values()) and (min(steps) > 0 or max(steps) < 0)
    return own if in_order else {value: place for place, value in enumerate(values, 1)}


def alpha(units: list[list[float]], ordinal: bool) -> float | None:
    """Krippendorff's alpha: 1 minus the observed over the expected disagreement."""
    counts = Counter(value for unit in units for value in unit)
    midrank = {value: sum(n for other, n in counts.items() if other < value) + counts[value] / 2 for value in counts}

    def distance(a: float, b: float) -> float:
        return (midrank[a] - midrank[b]) ** 2 if ordinal else a != b

    observed = sum(distance(a, b) / (len(unit) - 1) for unit in units for a in unit for b in unit)
    expected = sum(counts[a] * counts[b] * distance(a, b) for a in counts for b in counts)
    return 1 - (sum(counts.values()) - 1) * observed / expected if expected else None


def percent_agreement(units: list[list[float]]) -> float | None:
    shares = [sum(n * (n - 1) for n in Counter(unit).values()) / (len(unit) * (len(unit) - 1)) for unit in units]
    return fmean(shares) if shares else None


def agreement(study: Study, stated: Json) -> Iterator[tuple[str, float | None, float | None]]:
    for key, result in stated["codes"].items():
        units = study.units([key])
        yield f"{key}: alpha", alpha(units, study.codes[key]["kind"] == "ordinal"), result["alpha"]["estimate"]
        yield f"{key}: percent agreement", percent_agreement(units), result["percent_agreement"]["estimate"]
    for scale, result in stated["scales"].items():
        keys = [key for key, code in study.codes.items() if code["scale"] == scale and code["active"] == "yes"]
        yield f"{scale} scale: alpha", alpha(study.units(keys), True), result["alpha"]["estimate"]


def stereotyping(study: Study, outcome: Json, stated: Json) -> Iterator[tuple[str, float | None, float | None]]:
    selected = set(study.images) - set(study.settings["images_left_out"])
    values = {image: value for image in selected if (value := study.value(image, outcome)) is not None}

    def cell(levels: Json) -> list[str]:
        return [image for image in values if all(study.level(image, f) == level for f, level in levels.items())]

    def pair_means(levels: Json) -> dict[str, float]:
        by_pair = defaultdict(list)
        for image in cell(levels):
            by_pair[study.images[image]["pair"]].append(values[image])
        return {pair: fmean(numbers) for pair, numbers in by_pair.items() if pair}

    drawn = dict(study.settings["sample_weights"])
    for group in stated["groups"]:
        levels = {factor: group[factor] for factor in FACTORS}
        weights = {image: drawn.get(image, 1) for image in cell(levels)}
        total = math.fsum(values[image] * weight for image, weight in weights.items())
        name = f"{stated['outcome']}: mean of {', '.join(filter(None, levels.values())) or 'all images'}"
        yield name, total / sum(weights.values()) if weights else None, group["mean"]["estimate"]
    for test in stated["comparisons"]:
        pooled = len(test["within"]) < len(FACTORS) - 1
        if test["test"] == "paired_t" and test["statistic"] is not None and not pooled:
            sides = [{**test["within"], test["factor"]: level} for level in test["levels"]]
            first, second = map(pair_means, sides)
            units = study.joined_pairs(first.keys() & second.keys(), {*cell(sides[0]), *cell(sides[1])})
            gaps = [fmean(first[pair] - second[pair] for pair in unit) for unit in units]
            t = fmean(gaps) / stdev(gaps) * math.sqrt(len(gaps)) if len(set(gaps)) > 1 else None
            within = ", ".join(filter(None, test["within"].values()))
            yield f"{stated['outcome']}: paired t of {' and '.join(test['levels'])} ({within})", t, test["statistic"]


def changed_files() -> Iterator[str]:
    for line in (HERE / "SHA256SUMS").read_text(encoding="utf-8").splitlines():
        digest, name = line.split("  ", 1)
        if not (HERE / name).exists() or hashlib.sha256((HERE / name).read_bytes()).hexdigest() != digest:
            yield name


def main() -> int:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    results = json.loads((HERE / "results.json").read_text(encoding="utf-8"))
    if results["simulated"]:
        print("SIMULATED DATA. Do not report these numbers as findings.")
    study = Study(results["settings"])
    numbers = list(agreement(study, results["agreement"]))
    for key, stated in results["stereotyping"].items():
        numbers += stereotyping(study, results["outcomes"][key], stated)
    faults = [f"{name} is missing or has changed" for name in changed_files()]
    for name, ours, theirs in numbers:
        print(f"{'undefined' if ours is None else format(ours, '.6f'):>12}  {name}")
        if (ours is None) != (theirs is None) or not math.isclose(ours or 0, theirs or 0, rel_tol=1e-8, abs_tol=1e-9):
            faults.append(f"{name} is {ours} here, but {theirs} in results.json")
    print("\n".join(faults) or f"All {len(numbers)} numbers agree with results.json, and every checksum matches.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
