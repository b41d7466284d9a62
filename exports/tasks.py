import exports.report.tasks  # noqa: F401  registers the report's jobs
from exports.writing import EXPORT_JOB, Export, write_export
from studies.jobs.registry import register
from studies.jobs.work import Work
from studies.uploads import scratch_folder


@register(EXPORT_JOB)
def export(work: Work) -> None:
    wanted = Export(**work.arguments)
    with scratch_folder() as folder:
        path = folder / "export"
        write_export(work.study, work.pi, wanted, path, work.progress)
        with path.open("rb") as file:
            work.keep_file(wanted.file_name(work.study), file)
