from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from coding.codebooks.files import TEMPLATES, read_codebook
from coding.new_study import create_study
from coding.versions import current_version
from studies import commands
from studies.text import counted


class Command(commands.Command):
    help = "Create a study with a built-in codebook, your own, or several together."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", metavar="STUDY", help="a short name for addresses and commands")
        parser.add_argument("--title", default="")
        parser.add_argument("--template", action="append", choices=TEMPLATES, help="may be given twice")
        parser.add_argument("--codebook", type=Path, metavar="FILE", help="a table of codes, or a REFI-QDA .qdc")
        parser.add_argument("--encoding", default="", metavar="NAME", help="of the codebook’s text, such as cp932")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["codebook"]
        codebook = read_codebook(Path(path), encoding=options["encoding"]) if path else None
        templates = options["template"] or []
        study = create_study(options["study"], None, title=options["title"], templates=templates, codebook=codebook)
        for warning in codebook.warnings if codebook else []:
            self.warn(warning)
        codes = current_version(study).active_codes
        if not codes:
            self.warn("With no --template or --codebook, the codebook is empty. Add codes in the browser.")
        self.stdout.write(f"Created the study {study.slug} with {counted(len(codes), 'code')}.")
