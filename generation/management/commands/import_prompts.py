from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from generation.prompts.importing import import_prompt_set, import_prompts, read_prompts
from generation.prompts.sets import SET_NAMES
from studies.commands import StudyCommand
from studies.errors import UserError
from studies.models import Study


class Command(StudyCommand):
    help = "Add prompts from a table with the columns prompt, condition and pair, or a built-in set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", metavar="FILE", nargs="?", help="further columns become tags")
        parser.add_argument("--set", choices=SET_NAMES, help="a built-in set")
        parser.add_argument("--encoding", default="", metavar="NAME", help="of a file that is not UTF-8, such as cp932")
        parser.add_argument("--dry-run", action="store_true", help="check everything and save nothing")

    def run(self, study: Study, **options: Any) -> None:
        dry_run = options["dry_run"]
        if bool(options["file"]) == bool(options["set"]):
            raise UserError("Give either a file or --set.")
        if options["set"]:
            summary = import_prompt_set(study, None, options["set"], dry_run=dry_run)
        else:
            table = read_prompts(Path(options["file"]), encoding=options["encoding"])
            summary = import_prompts(study, None, table, dry_run=dry_run)
        self.print_summary(summary, dry_run=dry_run)
