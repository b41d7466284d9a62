from argparse import ArgumentParser
from functools import partial
from typing import Any

from studies.commands import StudyCommand
from studies.errors import UserError
from studies.models import Study
from tropescope.correcting.coder_merge import AnswersDiffer
from tropescope.correcting.correction import NothingToChange, correct
from tropescope.correcting.renaming import KEEP, KINDS, renaming


class Command(StudyCommand):
    help = "Rename a model, round, condition or imported coder, or merge it into another."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("kind", choices=KINDS)
        add("old", metavar="OLD")
        add("new", metavar="NEW", help="for a condition, `control` makes it the control")
        add("--merge", action="store_true", help="if NEW exists, make the two one")
        add("--keep", choices=KEEP, default="", help="whose answer stands where two merged coders differ")
        add("--former-control", default="", metavar="NAME", help="what to call the control that OLD replaces")
        add("--dry-run", action="store_true", help="say what would change, and save nothing")

    def run(self, study: Study, **options: Any) -> None:
        choices = {name: options[name] for name in ("kind", "old", "new", "merge", "keep", "former_control")}
        plan = partial(renaming, study, **choices)
        try:
            correction = plan() if options["dry_run"] else correct(study, None, plan)
        except NothingToChange as reason:
            self.stdout.write(f"Nothing to change. {reason}")
            return
        except AnswersDiffer as differences:
            hint = "\nTo choose, add --keep old or --keep new." if differences.may_choose else ""
            raise UserError(f"{differences}{hint}") from None
        for doubt in correction.doubts:
            self.warn(str(doubt))
        counts = [f"Images: {correction.images:,}", f"Ratings: {correction.ratings:,}"]
        for line in (correction.summary, *counts, *correction.consequences):
            self.stdout.write(line)
        if options["dry_run"]:
            self.stdout.write("This was a dry run. Nothing was saved.")
