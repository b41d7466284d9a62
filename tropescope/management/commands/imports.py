import json
from argparse import ArgumentParser
from typing import Any

from studies.commands import StudyCommand
from studies.models import Study
from tropescope.moving.history import describe_import


class Command(StudyCommand):
    help = "List a study's imports, oldest first. undo_import takes one back."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", choices=["table", "json"], default="table")

    def run(self, study: Study, **options: Any) -> None:
        records = list(study.imports.all())
        if options["format"] == "json":
            self.stdout.write(json.dumps([describe_import(record) for record in records], indent=2))
            return
        if not records:
            self.stdout.write("This study has no imports.")
            return
        rows = [["ID", "When (UTC)", "Kind", "State", "Source"]]
        for record in records:
            state = "undone" if record.undone_at else "stands"
            source = " ".join(record.source.split()) or "not recorded"
            rows.append([str(record.pk), f"{record.at:%Y-%m-%d %H:%M}", record.kind, state, source])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            self.stdout.write("  ".join(map(str.ljust, row, widths)).rstrip())
