"""Images as a part of an import."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

from generation.importing.plan import ImageSummary, Plan
from generation.importing.reading import ReadImages
from generation.importing.saving import Saving
from generation.prompts.importing import PromptsPart
from generation.unused_files import remove_unused
from studies.bulk import Writer
from studies.errors import InputError, Problems
from studies.importing.pipeline import Part
from studies.models import Study


class ImagesPart(Part):
    kind = "images"
    summary: ImageSummary

    def __init__(
        self,
        study: Study,
        read: ReadImages,
        answers: Mapping[str, str],
        keep_alive: Callable[[], None],
        prompts: PromptsPart | None = None,
        round_dates: Mapping[str, date] | None = None,
    ) -> None:
        """`prompts` are those that the same import brings. `round_dates` are for rounds that have none."""
        self.plan = Plan(study, read.options, answers, read.problems, read.warnings, prompts)
        self.plan.recall_control(read.entries)
        self.plan.foresee(read.entries)
        for entry in read.entries:
            self.plan.add(entry)
            read.steps.row_done()
            keep_alive()
        read.problems.raise_if_any()
        self.plan.date_rounds(round_dates or {})
        self.summary = self.plan.summary()
        self._saving = Saving(self.plan, read.steps)

    def check(self) -> None:
        if questions := self.summary.questions:
            listed = [question.as_problem() for question in questions[: Problems.LISTED]]
            raise InputError(listed, len(questions) - len(listed))

    def stage(self, write: Writer) -> None:
        self._saving.stage(write)

    def publish(self, write: Writer) -> None:
        self._saving.publish()

    def details(self) -> dict[str, Any]:
        return self._saving.details()

    def clean_up(self) -> None:
        remove_unused(file.sha256 for file in self._saving.files)
