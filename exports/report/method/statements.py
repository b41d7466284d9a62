"""What the PI has recorded about the study, in their own words."""

from collections.abc import Iterator

from exports.report.method.materials import RECONSTRUCTED
from metrics.data.records import Records
from metrics.document.blocks import Block, Text, section
from studies.models import Study
from studies.statements import missing_statements
from studies.text import listed


def authors(study: Study) -> str:
    return "; ".join(line.rstrip(",;") for line in _lines(study.authors))


def statements(records: Records, *, reconstructed: bool) -> Iterator[Block]:
    """`reconstructed` says that the study uses model-written prompts or definitions."""
    study = records.study
    yield from section("Community involvement", _paragraphs(study.involvement))
    yield from section("Review of the codebook", _review(records, reconstructed))
    yield from section("Ethics approval", _paragraphs(study.ethics_approval))
    yield from section("Funding", _paragraphs(study.funding))
    yield from section("Data licence", _paragraphs(study.data_licence))
    if missing := missing_statements(study):
        yield from section("Not on record", [Text(f"The team has not recorded its {listed(missing, 'or')}.")])


def reviewed_version(study: Study, current: int) -> str:
    if not study.reviewed_version:
        return ""
    if study.reviewed_version == current:
        return f"That review was of version {current}, which the results use."
    return f"That review was of version {study.reviewed_version}; the results use version {current}."


def _review(records: Records, reconstructed: bool) -> Iterator[Block]:
    if reconstructed:
        yield Text(RECONSTRUCTED)
    yield from _paragraphs(records.study.codebook_review)
    if version := reviewed_version(records.study, records.codebook.number):
        yield Text(version)


def _paragraphs(text: str) -> list[Block]:
    return [Text(line) for line in _lines(text)]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
