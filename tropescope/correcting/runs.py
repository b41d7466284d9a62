"""Keeps runs, and each model's version in each round, right when models and rounds are merged."""

from collections.abc import Iterator

from django.db.models import QuerySet

from generation.models import Generator, Round, RoundModel, Run
from generation.runs.starting import jobs_of
from studies.errors import UserError
from studies.jobs.models import Job
from studies.text import quoted

LONGEST_VERSION = 200


def refuse_while_generating(runs: QuerySet[Run]) -> None:
    """A worker keeps its round, model and prompts in memory, and would store images under the old ones."""
    for run in runs.distinct():
        if job := jobs_of(run).filter(state__in=Job.ACTIVE).first():
            raise UserError(f"The job {quoted(job.title, 200)} is using this. Let it finish, or cancel it.")


class VersionMerge:
    """Moves the `RoundModel` rows of one model, or one round, to another."""

    def __init__(self, source: Generator | Round, target: Generator | Round) -> None:
        self._field, across = ("model", "round") if isinstance(source, Generator) else ("round", "model")
        self._source, self._target = source, target
        theirs = {getattr(row, across): row for row in target.round_models.all()}
        rows = source.round_models.all()
        self._twins = [(row, theirs[getattr(row, across)]) for row in rows if getattr(row, across) in theirs]
        self._check()

    def notes(self) -> Iterator[str]:
        for old, new in self._twins:
            place = f"{quoted(new.model.name)} in the round {quoted(new.round.name)}"
            if old.version and new.version and old.version != new.version:
                yield f"The two versions differ, so {place} gets both: {quoted(_version(old, new), 200)}."
            if old.settings and new.settings and old.settings != new.settings:
                yield f"The recorded settings differ, and {place} keeps its own."

    def apply(self) -> None:
        self._check()
        for old, new in self._twins:
            Run.objects.filter(round_model=old).update(round_model=new)
            new.version, new.settings = _version(old, new), new.settings or old.settings
            new.save(update_fields=["version", "settings"])
            old.delete()
        self._source.round_models.update(**{self._field: self._target})

    def _check(self) -> None:
        refuse_while_generating(Run.objects.filter(round_model__in=self._source.round_models.all()))
        for old, new in self._twins:
            if Run.objects.filter(round_model__in=[old, new]).count() > 1:
                raise UserError(
                    f"Tropescope generated images for both, so {quoted(new.model.name)} would have two runs in the "
                    f"round {quoted(new.round.name)}, and it can have only one. To pool their images, relabel them."
                )


def _version(old: RoundModel, new: RoundModel) -> str:
    return "; ".join(dict.fromkeys(filter(None, [new.version, old.version])))[:LONGEST_VERSION]
