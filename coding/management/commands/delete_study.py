from argparse import ArgumentParser
from typing import Any

from coding.study_deletion import finish_deletions, start_deletion
from studies import commands
from studies.errors import UserError
from studies.models import Study
from studies.text import quoted


class Command(commands.Command):
    help = "Delete a study for good, with the image files that only it uses."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", metavar="STUDY", help="the study's short name")
        parser.add_argument("--confirm", metavar="STUDY", help="its short name again")

    def handle(self, *args: Any, **options: Any) -> None:
        slug = options["study"]
        if not Study.objects.filter(slug=slug).exists():
            finish_deletions()  # the same command may have been killed half way
        study = commands.find_study(slug)
        if options["confirm"] != slug:
            raise UserError(
                f"Nothing was deleted. To delete {quoted(study.title)} for good, add --confirm {slug}. To keep a copy "
                f"first, run: export {slug} --output {slug}.zip --images --names --groups --notes"
            )
        start_deletion(study, None)
        try:
            finish_deletions()
        except KeyboardInterrupt:
            raise UserError("Stopped. The study is deleted, and `serve` will remove what is left of it.") from None
        self.stdout.write(f"Deleted {slug}. Backups made before now still hold it.")
