from argparse import ArgumentParser
from typing import Any

from studies import accounts, commands


class Command(commands.Command):
    help = "End an account's logins and tokens, and print a one-time link that sets its password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", metavar="USERNAME")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(accounts.link_from_command_line(accounts.existing_user(options["username"])))
