from argparse import ArgumentParser
from typing import Any

from metrics.choices import VALUE_FILTERS
from metrics.data.selection import COMBINE, NOT_SURE
from metrics.findings.comparisons import comparison_findings
from metrics.findings.stereotyping import stereotyping_findings
from metrics.management.printing import ResultsCommand
from metrics.results import stereotyping_json, stereotyping_rows
from studies.models import Study


class Command(ResultsCommand):
    help = "Show a scale or code by round, model and condition, and compare them. The analysis plan sets the defaults."
    filters = VALUE_FILTERS

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--outcome", metavar="SCALE_OR_CODE", default="", help="not needed with exactly one scale")
        parser.add_argument("--group", help="only this group of coders")
        parser.add_argument("--combine", choices=list(COMBINE), help="how an image's answers become one value")
        parser.add_argument("--not-sure", choices=list(NOT_SURE), help="what a “Not sure” counts as")
        margin = "the largest difference that counts as equivalent, in the outcome’s points; for a share, from 0 to 1"
        parser.add_argument("--margin", type=float, metavar="X", help=margin)
        leave_out = "leave out prompts with this tag; can be repeated"
        parser.add_argument("--without-tag", dest="without_tags", action="append", metavar="NAME=VALUE", help=leave_out)
        follow = "compare a model across rounds with the one that replaced it; can be repeated"
        parser.add_argument("--successor", action="append", nargs=2, metavar=("OLD", "NEW"), help=follow)

    def run(self, study: Study, **options: Any) -> None:
        successors = [f"{old} → {new}" for old, new in options["successor"] or []]
        choices = self.choices(study, options | {"successors": successors})
        analysis = choices.stereotyping(options["outcome"], options["margin"])
        if options["format"] == "table":
            self.print_blocks(choices, stereotyping_findings(analysis, comparison_findings(analysis)))
        elif options["format"] == "json":
            self.print_json(stereotyping_json(analysis))
        else:
            self.print_csv(*stereotyping_rows(stereotyping_json(analysis)))
