from generation.models import Prompt, Round
from generation.prompts.importing import import_prompts
from studies.jobs.models import Job
from studies.tables import read_table


def samples(world):
    prompt = Prompt.objects.create(study=world.study, text="A blind person", condition="blind")
    round = Round.objects.get_or_create(study=world.study, name="baseline")[0]
    job = Job.objects.create(study=world.study, started_by=world.pi, kind="export", title="Export", state="stopped")
    import_prompts(world.study, world.pi, read_table(b"prompt,condition\nA deaf person,deaf\n", name="prompts.csv"))
    return {
        **{name: {"import_id": world.study.imports.latest("id").pk} for name in ("moving:undo", "api:undo_import")},
        "api:prompt": {"prompt_id": prompt.pk},
        "api:round": {"round_id": round.pk},
        **{name: {"image_id": world.images[0].pk} for name in ("api:image_details", "api:image_file")},
        **{name: {"job_id": job.pk} for name in ("api:job", "api:cancel_job", "api:job_file")},
        **{name: {"table": "ratings"} for name in ("api:table", "api:dictionary", "exports:dictionary")},
    }
