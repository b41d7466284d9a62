from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from exports.report.contents import build_report
from exports.report.files import CONTENT_TYPES, font_warning, report_file
from exports.report.sections import SECTIONS
from exports.report.snapshots import find_snapshot, freeze, frozen_report
from metrics.document.blocks import Document
from studies.commands import StudyCommand, replacing
from studies.errors import UserError
from studies.models import Study
from studies.statements import erasure_warnings
from studies.text import quoted

GROUPS_WARNING = (
    "This report has results by coder group. A small group can identify people: ask them before sharing it."
)


class Command(StudyCommand):
    help = "Write the study's method and results as one HTML or Word file, or its figures and tables as a ZIP file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--output", required=True, type=Path, metavar="PATH", help="ends in .html, .docx or .zip")
        parser.add_argument("--groups", action="store_true", help="include results by coder group, which are sensitive")
        parser.add_argument(
            "--leave-out",
            action="append",
            default=[],
            choices=list(SECTIONS),
            metavar="SECTION",
            help=f"can be repeated; one of {', '.join(SECTIONS)}",
        )
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--snapshot", metavar="NAME", help="write this snapshot in place of today's results")
        source.add_argument("--freeze", metavar="NAME", help="also keep today's results as a new snapshot")

    def run(self, study: Study, **options: Any) -> None:
        path: Path = Path(options["output"])
        format = path.suffix.lower().removeprefix(".")
        if format not in CONTENT_TYPES:
            raise UserError(f"{path}: a report's name must end in .html, .docx or .zip.")
        with replacing(path) as draft:
            document = self._document(study, options)
            draft.write_bytes(report_file(document, format))
        for warning in filter(None, [font_warning(document, format), *erasure_warnings(study)]):
            self.warn(warning)
        self.stdout.write(f"Wrote {path}.")

    def _document(self, study: Study, options: dict[str, Any]) -> Document:
        groups, leave_out = options["groups"], options["leave_out"]
        if options["snapshot"] is not None:
            if leave_out:
                raise UserError("A snapshot keeps the sections that it was frozen with, so --leave-out cannot apply.")
            snapshot = find_snapshot(study, options["snapshot"])
            if groups and not snapshot.has_groups:
                raise UserError(f"The snapshot {quoted(snapshot.name)} was frozen without results by coder group.")
            document, groups = frozen_report(snapshot), snapshot.has_groups
        elif options["freeze"] is not None:
            snapshot = freeze(study, None, options["freeze"], groups=groups, leave_out=leave_out)
            self.stdout.write(f"Froze the snapshot {quoted(snapshot.name, 100)}.")
            document = frozen_report(snapshot)
        else:
            document = build_report(study, groups=groups, leave_out=leave_out)[0]
        if groups:
            self.warn(GROUPS_WARNING)
        return document
