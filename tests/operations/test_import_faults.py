"""A mixed import lands whole or not at all, and holds up no coder of another study."""

import json
import signal
import subprocess

import pytest

from tests.factories import picture
from tests.importing.helpers import as_csv, write_files
from tests.operations.faulty_steps import STEPS
from tests.operations.installation import CODES, acknowledged, coding, wait_until

pytestmark = pytest.mark.servers
FILES, CODERS, ANSWERED = 200, 75, [*CODES[:9], "headphones"]
IMPORT = ["import_sheet", "paper", "sheet.csv", "prompts.csv", "--images", "pictures", "--replace"]
IMPORT += ["--add-codes", "--column", "headphones=new"]
STAGED = "from studies.models import BulkWrite; print(BulkWrite.objects.filter(published=False).count())"


def prepare_paper(site):
    """The import also completes a stored image and replaces a stored answer."""
    prompts = [{"prompt": f"Scene {n}", "condition": ("control", "autism")[n % 2], "pair": n // 2} for n in range(20)]
    rows = [
        {"image": f"{image}.png", "round": "one", "model": "A", "prompt": f"Scene {image % 20}", "coder": f"c{coder}"}
        | {code: ("no", "yes")[(image * coder + index) % 3 == 0] for index, code in enumerate(ANSWERED)}
        for image in range(FILES)
        for coder in range(CODERS)
    ]
    files = {f"pictures/{image}.png": picture() for image in range(FILES)}
    files |= {"sheet.csv": as_csv(rows), "prompts.csv": as_csv(prompts), "first.csv": "image,coder,white\n0.png,c0,no"}
    write_files(site.folder, files)
    site.run("create_study", "paper", "--template", "autism")
    site.run("import_sheet", "paper", "first.csv", "--add-images")


def visible(site):
    return site.python("from tests.operations.faulty_steps import show_visible; show_visible('paper')")


def run_until(site, step, fault, command):
    source = f"from tests.operations.faulty_steps import run_until; run_until({step!r}, {fault!r}, *{command!r})"
    result = site.attempt("shell", "--command", source)
    if fault == "kill":
        assert result.returncode == -signal.SIGKILL, (step, result.stderr)
    else:
        assert "the planted fault" in result.stderr, (step, result.stderr)


def originals(site):
    return sum(path.is_file() for path in (site.data / "files" / "originals").rglob("*"))


def test_an_error_or_a_kill_at_any_step_shows_nothing_while_another_study_codes(either_site):
    site = either_site
    tokens = site.prepare_study(images=3000, coders=1)
    prepare_paper(site)
    before, stored = visible(site), originals(site)
    with site.serving(), coding(site, tokens, pause=0.2) as coders:
        wait_until(lambda: acknowledged(coders))
        for fault in ("error", "kill"):
            for step in list(STEPS)[:-2]:
                saved = len(acknowledged(coders))
                run_until(site, step, fault, IMPORT)
                assert len(acknowledged(coders)) > saved, (step, fault)
                assert visible(site) == before, (step, fault)
                assert fault == "kill" or originals(site) == stored

        assert "New answers: 149,999" in site.run(*IMPORT)
        whole, number = visible(site), json.loads(site.run("imports", "paper", "--format", "json"))[-1]["id"]
        assert (whole != before, originals(site), site.python(STAGED)) == (True, stored + FILES, "0\n")
        run_until(site, "undo", "kill", ["undo_import", "paper", number])
        assert visible(site) == whole
        run_until(site, "delete what was undone", "kill", ["undo_import", "paper", number])
        assert visible(site) == before
    assert coders[0].errors == []
    assert sorted(site.stored_notes()) == sorted(acknowledged(coders))


def test_a_small_import_waits_for_a_large_one_and_nobody_fails(either_site):
    site = either_site
    tokens = site.prepare_study(images=1000, coders=1)
    prepare_paper(site)
    write_files(site.folder, {"small.csv": "image,coder,blue\n0.png,kim,yes\n0.png,lee,no"})
    small = """
import time
from django.core.management import call_command
from studies.models import BulkWrite
print("ready", flush=True)
while not BulkWrite.objects.filter(published=False).exists():
    time.sleep(0.02)
call_command("import_sheet", "paper", "small.csv")
"""
    with site.serving(), coding(site, tokens, pause=0.2) as coders:
        with site.start("shell", "--verbosity", "0", "--command", small, stdout=subprocess.PIPE) as waiting:
            try:
                waiting.stdout.readline()
                site.run(*IMPORT)
                waiting.communicate(timeout=120)
            finally:
                waiting.kill()
        assert waiting.returncode == 0
    sources = [each["source"] for each in json.loads(site.run("imports", "paper", "--format", "json"))]
    assert sources == ["first.csv", "sheet.csv, prompts.csv and pictures", "small.csv"]
    assert (coders[0].errors, bool(acknowledged(coders))) == ([], True)
