import exports.report.tasks  # noqa: F401  registers the report's jobs
from exports.scratch import scratch_folder
from exports.writing import EXPORT_JOB, Export, write_export
from studies.errors import UserError
from studies.jobs.registry import register
from studies.jobs.work import Work


@register(EXPORT_JOB)
def export(work: Work) -> None:
    if work.actor is None or work.actor.left_at or not work.actor.is_pi:
        raise UserError("The person who asked for this export is no longer a PI of the study.")
    wanted = Export(**work.arguments)
    with scratch_folder() as folder:
        path = folder / "export"
        write_export(work.study, work.actor, wanted, path, work.progress)
        with path.open("rb") as file:
            work.keep_file(wanted.file_name(work.study), file)
