from coding.assigning.queues import queue_of, workload_of
from coding.models import Assignment
from exports.report.method.design_changes import disclosure
from generation.models import IMAGE_FACTS, RoundModel, Run
from tests.factories import run
from tropescope.correcting.correction import correct


def carry_out(kind, study, *arguments, **options):
    """As a page does: preview first, and then confirm that preview."""
    preview = kind(study, *arguments, **options)
    return correct(study, None, lambda: kind(study, *arguments, **options), seen=preview.fingerprint)


def rename(study, *arguments):
    return run("rename", study.slug, *arguments)


def disclosed(study):
    return " ".join(block.text for block in disclosure(study))


def labels(study, *which):
    """Each image's labels, by its name."""
    rows = study.images.values_list("name", *(IMAGE_FACTS[each] for each in which))
    return {name: rest[0] if len(rest) == 1 else tuple(rest) for name, *rest in rows}


def last_event(study):
    event = study.events.latest("id")
    return event.action, event.details


def add_run(image, **version):
    """As if Tropescope had generated the image."""
    used = RoundModel.objects.get_or_create(round=image.round, model=image.model, defaults=version)[0]
    found = Run.objects.get_or_create(round_model=used, provider="bfl", source="x", images_per_prompt=1, seed=1)[0]
    if image.prompt:
        found.prompts.add(image.prompt)
        image.item = found.items.create(prompt=image.prompt, number=1, seed=1, turn=0, state="generated")
        image.save()
    return found


def assert_work_is_sound(study):
    for assignment in Assignment.objects.filter(batch__study=study):
        numbers = sorted(assignment.ratings.values_list("revision", flat=True))
        assert numbers == list(range(1, assignment.revision + 1))
    for member in study.members.all():
        assert workload_of(member).remaining == queue_of(member).count()
