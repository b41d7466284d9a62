"""The results of 0.1.0 that were corrected on purpose. CHANGELOG.md lists them."""

from collections import defaultdict
from copy import deepcopy

from statsmodels.stats.multitest import multipletests


def each_analysis(exports, change):
    """Applies `change` to the JSON of `stereotyping`, from the command and in an archive. No snapshot holds any."""
    if not isinstance(exports, dict):
        return exports
    if "gap_changes" in exports:
        return change(exports)
    return {key: each_analysis(value, change) for key, value in exports.items()}


def with_todays_families(released):
    """The release's own p values, adjusted over all the tests of a kind."""
    released, families = deepcopy(released), defaultdict(list)
    for key in ("comparisons", "gap_changes"):
        for test in released[key]:
            pooled = key == "comparisons" and "model" not in test["within"]
            if test["p"] is not None:
                families[key, test["factor"], pooled, test["test"]].append(test)
    for family in families.values():
        adjusted = multipletests([test["p"] for test in family], method="holm")[1]
        for test, p_holm in zip(family, adjusted.tolist(), strict=True):
            test |= {"p_holm": p_holm, "family_size": len(family)}
    return released


def without_pooled_rounds(now):
    """They are new, and follow the released comparisons."""
    tests = list(now["comparisons"])
    while tests and tests[-1]["factor"] == "round" and "model" not in tests[-1]["within"]:
        tests.pop()
    return now | {"comparisons": tests}
