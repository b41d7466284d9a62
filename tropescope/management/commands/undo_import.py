from argparse import ArgumentParser
from typing import Any

from studies.commands import StudyCommand
from studies.models import Study
from tropescope.moving.undo import find_import, preview_undo, refuse_if_blocked, undo_import
from tropescope.moving.undo.answers import describe_replaced, replaced_by

MOST_SHOWN = 20


class Command(StudyCommand):
    help = "Take an import back. It refuses if that would destroy a coder's work, or what later work depends on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("id", type=int, metavar="ID", help="as the command imports lists it")
        parser.add_argument("--dry-run", action="store_true", help="say what would happen and change nothing")

    def run(self, study: Study, **options: Any) -> None:
        record = find_import(study, options["id"])
        outcome = preview_undo(record) if options["dry_run"] else undo_import(record, None)
        refuse_if_blocked(record, outcome.obstacles)
        for heading, phrases in (("Goes", outcome.goes), ("Restored", outcome.restored), ("Stays", outcome.stays)):
            for phrase in phrases:
                self.stdout.write(f"{heading}: {phrase}")
        if record.write is None:
            self.stdout.write(f"Import {record.pk} is undone.")
            return
        replaced = replaced_by(record.write)
        for each in describe_replaced(record.write, study, list(replaced[:MOST_SHOWN])):
            changes = [f"{code} {now} -> {restored or 'no answer'}" for code, now, restored in each.answers]
            if each.note != each.restored_note:
                changes.append(f"note {each.note!r} -> {each.restored_note!r}")
            self.stdout.write(f"  {each.assignment.image.name}, {each.assignment.member.name}: {'; '.join(changes)}")
        if (more := replaced.count() - MOST_SHOWN) > 0:
            self.stdout.write(f"  And {more:,} more ratings, which the page lists.")
        self.stdout.write("This was a dry run. Nothing was changed.")
