"""The archive's README, in the manner of "Datasheets for Datasets" (Gebru et al., 2021)."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Count
from django.template.loader import render_to_string

from coding.answers import assignments_of, ratings_of
from coding.models import Assignment, Decision
from coding.versions import current_version
from exports.report.method.statements import authors, reviewed_version
from generation.models import Item, RoundModel
from studies.models import Study
from studies.statements import STATEMENTS, missing_statements
from studies.text import listed


def datasheet(study: Study, about: dict[str, Any], results: dict[str, Any]) -> str:
    ratings, codebook = ratings_of(study), current_version(study)
    counts = {
        "Images": study.images.count(),
        "Images with no file": study.images.filter(file=None).count(),
        "Images that the team excluded": study.images.exclude(excluded_at=None).count(),
        "Prompts": study.prompts.count(),
        "Coders with ratings": ratings.values("assignment__member").distinct().count(),
        "Ratings in main and recode batches": ratings.count(),
        "Of those, imported from elsewhere": ratings.filter(imported=True).count(),
        "Skips": assignments_of(study).filter(state=Assignment.State.SKIPPED).count(),
        "Assignments still open": assignments_of(study).filter(state=Assignment.State.OPEN).count(),
        "Decisions": Decision.objects.filter(image__study=study, superseded=False).count(),
        "Requests that a generator refused or filtered": Item.objects.filter(
            run__round_model__round__study=study, state__in=[Item.State.REFUSED, Item.State.FILTERED]
        ).count(),
    }
    agreement = results["agreement"]["codes"]
    codes = [
        [code.key, code.name, code.kind, code.scale, code.provenance, _estimate(agreement[code.key]["alpha"])]
        for code in codebook.all_codes
        if code.key in agreement
    ]
    provenance = {code.provenance for code in codebook.active_codes}
    provenance |= set(study.prompts.values_list("provenance", flat=True))
    context = about | {
        "title": _text(study.title),
        "counts": _table(["What", "Number"], ([label, f"{count:,}"] for label, count in counts.items())),
        "design": _table(["Round", "Date", "Model", "Version", "Images by condition"], _design(study)),
        "codes": _table(["Code", "Name", "Kind", "Scale", "Provenance", "Krippendorff's alpha [95% interval]"], codes),
        "codebook_version": codebook.number,
        "reconstructed": "reconstructed" in provenance,
        "statements": _statements(study, codebook.number),
        "missing": listed(missing_statements(study), "or"),
        "plans": study.analysis_plans.count(),
    }
    return render_to_string("exports/datasheet.md", context)


def _statements(study: Study, version: int) -> str:
    texts = {name: _text(getattr(study, name)) for name in STATEMENTS}
    texts["authors"] = _text(authors(study))
    texts["codebook_review"] = f"{texts['codebook_review']} {reviewed_version(study, version)}".strip()
    return "\n".join(f"- **{STATEMENTS[name].capitalize()}:** {text}" for name, text in texts.items() if text)


def _design(study: Study) -> Iterable[list[object]]:
    used = RoundModel.objects.filter(round__study=study)
    versions = {
        (round, model): text for round, model, text in used.values_list("round__name", "model__name", "version")
    }
    cells: dict[tuple[Any, ...], Counter[str]] = {}
    columns = ("round__date", "round__name", "model__name", "prompt__condition")
    for *cell, condition, count in study.images.values_list(*columns).annotate(Count("id")).order_by(*columns):
        cells.setdefault(tuple(cell), Counter())[condition or "unknown"] += count
    for (date, round, model), conditions in cells.items():
        images = ", ".join(f"{condition} {count:,}" for condition, count in conditions.items())
        yield [round or "unknown", date or "", model or "unknown", versions.get((round, model), ""), images]


def _estimate(estimate: dict[str, Any]) -> str:
    if estimate["estimate"] is None:
        return "undefined"
    interval = f" [{estimate['low']:.2f}, {estimate['high']:.2f}]" if estimate.get("low") is not None else ""
    return f"{estimate['estimate']:.2f}{interval}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(value: object) -> str:
    """Users' words stay words where a repository shows this file as a page."""
    return re.sub(r"[\\`*<>|&]|(?<=\])\(", r"\\\g<0>", " ".join(str(value).split()))
