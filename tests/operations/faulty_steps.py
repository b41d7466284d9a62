"""Runs inside an installation: a command that fails or is killed at a chosen step, and what is visible afterwards."""

import hashlib
import itertools
import os
import pkgutil
import signal

from django.core.management import call_command

from studies.models import BulkWrite, Study
from tests.importing.helpers import exports

# By step: the function after which the fault comes, and at which of its calls.
STEPS = {
    "read": ("generation.importing.reading:examine", 1),
    "plan": ("coding.importing.merging:Merge.add", 5000),
    "stage codes": ("coding.importing.codes:CodesPart.stage", 1),
    "stage prompts": ("generation.prompts.importing:PromptsPart.stage", 1),
    "stage files": ("generation.files:store_content", 100),
    "stage ratings": ("coding.importing.layout:Layout.pack", 7000),
    "publish": ("coding.importing.ratings:RatingsPart.publish", 1),
    "undo": ("tropescope.moving.undo.images:ImagesUndo.tidy", 1),
    "delete what was undone": ("coding.models:Assignment.including_staged.filter", 4),
}


def run_until(step, fault, *command):
    target, nth = STEPS[step]
    module, _, path = target.partition(":")
    owner, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{owner}")
    original, calls = getattr(owner, name), itertools.count(1)

    def faulty(*arguments, **options):
        result = original(*arguments, **options)
        if next(calls) == nth:
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise RuntimeError("the planted fault")
        return result

    setattr(owner, name, faulty)
    call_command(*command)


def show_visible(slug):
    """Also ages what a killed command left, in place of waiting half a minute."""
    study = Study.objects.get(slug=slug)
    standing = study.imports.filter(undone_at=None).count()
    print(hashlib.sha256(repr(exports(study)).encode()).hexdigest(), standing)
    BulkWrite.objects.filter(published=False).update(heartbeat_at="2000-01-01T00:00Z")
