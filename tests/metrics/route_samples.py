from metrics.pages import PAGES

# A table that each page has even in a small study. The retests page has none without a retest batch.
TABLES = {
    "agreement": "agreement",
    "coders": "coder-matrix",
    "groups": "group-agreement",
    "retests": "retest",
    "stereotyping": "means",
    "comparisons": "condition-ranks",
    "codes": "incidence",
    "prompts": "prompts",
    "images": "highest",
    "sensitivity": "sensitivity",
}


def samples(world):
    batch = {"batch_id": world.calibrated.batch_id}
    calibration = {
        "metrics:findings_file": {"key": "trust", "format": "csv"},
        "metrics:calibration": batch,
        "metrics:calibration_file": batch | {"key": "agreement", "format": "csv"},
    }
    planning = {"metrics:planning_file": {"key": "sizes", "format": "csv"}}
    return calibration | planning | {f"metrics:{name}_file": {"key": TABLES[name], "format": "csv"} for name in PAGES}
