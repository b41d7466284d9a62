import csv
import io
import tempfile
from pathlib import Path

from coding.versions import published_versions
from exports.tables import Disclosure, build_table
from generation.models import RoundModel
from studies.models import Study
from tests.factories import run
from tropescope.moving.undo import preview_undo, undo_import


def as_csv(rows):
    output = io.StringIO()
    writer = csv.DictWriter(output, dict.fromkeys(heading for row in rows for heading in row))
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def bring(command, study, table, *flags, pictures=None):
    """Run an import command on this CSV text. Returns the import, or None if it changed nothing."""
    known = list(study.imports.values_list("id", flat=True))
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_files(Path(scratch), {"table.csv": table})
        arguments = [folder / "table.csv"]
        if command == "import_images":
            arguments = [write_files(folder / "pictures", pictures)] if pictures else []
            arguments += ["--manifest", folder / "table.csv"]
        elif pictures:
            arguments += ["--images", write_files(folder / "pictures", pictures)]
        run(command, study.slug, *arguments, *flags)
    return study.imports.exclude(pk__in=known).first()


def undo(record):
    """As the page does. The preview must say what the undo then does."""
    preview = preview_undo(record)
    assert undo_import(record, None) == preview
    return preview


def exports(study, without=()):
    """Every exported table, and the names that pages and reports list."""
    study, found = Study.objects.get(pk=study.pk), {}
    for name in ("ratings", "ratings_wide", "images", "prompts", "decisions"):
        table = build_table(study, name, Disclosure(names=True, notes=True))
        headings = [variable.name for variable in table.variables]
        rows = (zip(headings, map(str, row), strict=True) for row in table.rows)
        found[name] = sorted([cell for cell in row if cell[0] not in without] for row in rows)
    for name in ("rounds", "generators", "members", "batches"):
        found[name] = sorted(getattr(study, name).values_list("name", flat=True))
    found["models of rounds"] = sorted(
        RoundModel.objects.filter(round__study=study).values_list("round__name", "model__name", "version")
    )
    found["codebook"] = [(each.number, list(each.by_key)) for each in published_versions(study).values()]
    return found


def differences(one, other):
    """Of two results of `exports`: by table, the rows that only the first has, and those that only the second has."""
    unequal = (name for name in one if one[name] != other[name])
    return {name: (_only(one[name], other[name]), _only(other[name], one[name])) for name in unequal}


def _only(rows, others):
    return [row for row in rows if row not in others]
