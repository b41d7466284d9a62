"""The results that the autism audit of Wodziński et al. reports, so that a study can be laid beside it."""

from collections.abc import Iterator, Sequence

from exports.report.audit_tables import degrees, motifs, overview
from exports.report.audit_tables.groups import Groups
from exports.report.sections import RESULTS
from metrics.analysis.stereotyping import Stereotyping
from metrics.document.blocks import Block, Text, section

OPENING = (
    "These tables give the measures of Wodziński et al. (arXiv 2407.16292), for comparison with that audit. As it "
    "does, they count each coded image once, with no weights and no correction for differences between coders. They "
    "are exploratory, and the paired tests take precedence."
)


def audit_tables(analyses: Sequence[Stereotyping]) -> Iterator[Block]:
    """For each scale that has values."""
    scales = [each for each in analyses if each.outcome.rule == "sum" and each.cells]
    blocks: list[Block] = []
    for analysis in scales:
        groups = Groups(analysis)
        found = [
            *section("Degree of stereotyping", degrees.levels(groups)),
            *section("Normality", degrees.normality(groups)),
            *section("Rounds and controls, model by model", overview.comparisons(groups)),
            *section("Images at each degree", degrees.frequencies(groups)),
            *section("Each stereotype", motifs.stereotypes(groups)),
        ]
        blocks += section(analysis.outcome.name, found) if len(scales) > 1 else found
    if scales:
        blocks += section("Male and female figures", motifs.genders(Groups(scales[0])))
        yield from section(RESULTS["audit_tables"], [Text(OPENING), *blocks])
