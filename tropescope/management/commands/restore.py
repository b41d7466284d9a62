from argparse import ArgumentParser
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from studies import commands
from studies.errors import UserError
from tropescope.operations.backups import restore


class Command(commands.Command):
    help = "Replace this installation's data with a backup. Stop the server and its workers first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH", help="a backup, or a folder to take the newest from")
        parser.add_argument("--overwrite", action="store_true", help="replace studies and accounts that are here")

    def hold_data(self) -> AbstractContextManager[None]:
        return nullcontext()  # restoring takes the data folder for itself alone

    def handle(self, *args: Any, **options: Any) -> None:
        path = Path(options["path"])
        backup = max(path.glob("tropescope-*.zip"), default=None) if path.is_dir() else path
        if backup is None:
            raise UserError(f"{path}: this folder holds no backup.")
        if kept := restore(backup, overwrite=options["overwrite"]):
            self.stdout.write(f"The database that was here is kept in {kept}.")
        self.stdout.write(f"Restored {backup}.")
