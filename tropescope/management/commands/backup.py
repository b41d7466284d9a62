from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from studies import commands
from studies.errors import UserError
from studies.text import counted
from tropescope.operations.backups import back_up, dated_name


class Command(commands.Command):
    help = "Copy the database and the images into one file, while people go on working."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH", help="a .zip file, or a folder to put a dated file in")
        parser.add_argument("--no-images", action="store_true", help="for images that are backed up another way")

    def handle(self, *args: Any, **options: Any) -> None:
        path = Path(options["path"])
        if not path.suffix and not path.exists() and path.parent.is_dir():
            path.mkdir(mode=0o700)  # a file of that name would be replaced by each later backup
        output = path / dated_name("tropescope") if path.is_dir() else path
        replaced = ", in place of the backup that was there" * output.exists()
        missing = back_up(output, images=not options["no_images"])
        self.stdout.write(f"Wrote {output}{replaced}.")
        if missing:
            raise UserError(f"Missing, and so not in it: {counted(len(missing), 'image file')}. Run check_files.")
