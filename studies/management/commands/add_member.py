from argparse import ArgumentParser
from typing import Any

from studies import accounts
from studies.commands import StudyCommand
from studies.members import add_member, needs_join_link
from studies.models import Member, Study


class Command(StudyCommand):
    help = "Add a person to a study, create their account if it is new, and print a link that sets their password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("username", metavar="USERNAME")
        parser.add_argument("--role", required=True, choices=Member.Role.values)
        parser.add_argument("--group", action="extend", nargs="+", metavar="G", help="such as expert or autistic")
        parser.add_argument("--codes", action="store_true", default=None, help="this PI also codes images")

    def run(self, study: Study, **options: Any) -> None:
        groups = options["group"] or []
        user = accounts.find_user(options["username"])
        is_taken_back = user is not None and needs_join_link(study, None, user)
        member = add_member(study, None, options["username"], options["role"], groups, options["codes"])
        if is_taken_back:
            self.warn(
                f"The password of {member.name} came from a link that another study's PI made, so it has been ended, "
                "with the account's logins and tokens. The new link opens all of the account's studies."
            )
        self.warn(f"Send this link to {member.name} alone. It works once, for {accounts.LINK_LIFETIME.days} days.")
        self.stdout.write(accounts.site_address() + accounts.invite(member, None))
