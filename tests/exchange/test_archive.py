import hashlib
import io
import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection

from coding.models import Rating
from exports.archive.records import KINDS, LEFT_OUT
from exports.archive.writing import write_archive
from exports.tables import Disclosure
from studies import accounts, bulk
from studies.models import Study
from tests.exchange.helpers import import_tidy_files, results, unzipped, zipped
from tests.exchange.rich_study import LONG_AGO, SECRETS, rich_study
from tests.factories import make_image, make_rating, picture, run
from tests.metrics.studies import coder, rate, small_study, with_degrees

pytestmark = pytest.mark.django_db
EVERYTHING = ("--images", "--names", "--groups", "--notes")
OUTCOMES = ("autism", "white_boy", "2nd_look", "all=café")


@pytest.fixture
def archive_of(tmp_path):
    def write(study, *flags):
        run("export", study.slug, "--output", path := tmp_path / f"{study.slug}.zip", *flags)
        return path

    return write


def recompute(path, edit=lambda folder: None):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder := path.with_suffix(""))
    edit(folder)
    # Isolated and without site-packages, so that it can use nothing but the standard library.
    return subprocess.run([sys.executable, "-I", "-S", folder / "recompute.py"], capture_output=True, text=True)


def resealed(entries):
    sums = (
        f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in entries.items() if name != "SHA256SUMS"
    )
    return zipped(entries | {"SHA256SUMS": "".join(sums)})


def contents(study):
    """Every archived row, with only whether each pointer is set, since ids differ."""

    def plain(kind, row):
        fields = [field for field in kind.fields.values() if not field.primary_key]
        return str([row[f.name] is None if f.is_relation else row[f.name] for f in fields])

    return {
        kind.name: sorted(plain(kind, row) for row in kind.rows(study).values(*kind.fields)) for kind in KINDS[1:-1]
    }


def test_every_model_of_a_study_is_archived_or_named_as_left_out():
    belonging, models = {Study}, apps.get_models(include_auto_created=True)
    for _ in models:
        belonging |= {m for m in models if any(field.related_model in belonging for field in m._meta.concrete_fields)}
    assert {model._meta.label for model in belonging} == {kind.model._meta.label for kind in KINDS} | set(LEFT_OUT)


def test_a_whole_archive_restores_every_row_and_identical_statistics(archive_of):
    study = rich_study()
    path, before, statistics = archive_of(study, *EVERYTHING), contents(study), results("rich", *OUTCOMES)
    assert [name for name, rows in before.items() if not rows] == []
    study.delete()
    run("import_study", path)
    restored = Study.objects.get()
    assert contents(restored) == before
    assert results("rich", *OUTCOMES) == statistics
    assert restored.rounds.get(name="two").repeats == restored.rounds.get(name="one")
    assert restored.analysis_plans.get().created_at == LONG_AGO
    assert not restored.members.exclude(user=None).exists()


def test_by_default_it_holds_nobodys_name_group_note_or_token_and_the_statistics_stand(archive_of):
    study = rich_study()
    pi = study.members.get(role="pi")
    token = accounts.create_token(pi.user, None)
    path = archive_of(study)
    secrets = [*SECRETS, token, pi.user.password, pi.user.tokens.get().digest]
    entries = unzipped(path)
    assert [
        (name, secret) for name, content in entries.items() for secret in secrets if secret.encode() in content
    ] == []
    run("import_study", path, "--name", "copy")
    for member in study.members.all():
        study.members.filter(pk=member.pk).update(name=member.pseudonym)
    assert results("copy", *OUTCOMES) == results("rich", *OUTCOMES)
    assert not Study.objects.get(slug="copy").images.exclude(file=None).exists()


@pytest.mark.parametrize(
    "plan",
    [
        {},
        {"outcome": "white_boy", "combine": "majority", "not_sure": "yes", "without_tags": ["set=s1"]},
        {"outcome": "all=café", "not_sure": "no", "successors": [["old", "new"]]},
        {"outcome": "2nd_look"},
    ],
)
def test_its_script_agrees_under_each_analysis_plan(archive_of, plan):
    done = recompute(archive_of(rich_study(**plan)))
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{plan.get('outcome', 'autism')}: paired t" in done.stdout


def test_its_script_notices_a_changed_answer(archive_of):
    def edit(folder):
        path = folder / "tables/ratings.csv"
        path.write_bytes(path.read_bytes().replace(b",child,yes,", b",child,no,", 1))

    done = recompute(archive_of(rich_study()), edit)
    assert done.returncode == 1
    assert "ratings.csv is missing or has changed" in done.stdout
    assert "child: alpha is" in done.stdout


def test_the_university_study_survives_an_archive(archive_of, university):
    path = archive_of(import_tidy_files(university), "--names")
    run("import_study", path, "--name", "copy")
    assert results("copy", "visual_quality") == results("tidy", "visual_quality")
    assert recompute(path).returncode == 0


def test_pictures_lie_as_imagefolder_wants_them(archive_of):
    study = rich_study()
    entries = unzipped(archive_of(study, "--images"))
    rows = [json.loads(line) for line in entries.pop("images/metadata.jsonl").splitlines()]
    assert {f"images/{row['file_name']}" for row in rows} == {name for name in entries if name.startswith("images/")}
    hashes = {row["image_name"]: hashlib.sha256(entries[f"images/{row['file_name']}"]).hexdigest() for row in rows}
    assert hashes == dict(study.images.exclude(file=None).values_list("name", "file"))


@pytest.mark.parametrize(
    ("entry", "old", "new", "message"),
    [
        ("archive.json", b'"version": 1', b'"version": 99', "version 99"),
        ("records/ratings.jsonl", b'"answers": "', b'"answers": "9', "ratings.jsonl, line 1: its answers do not fit"),
        ("records/decisions.jsonl", b'"author": "', b'"author": "x', "its author is not in the archive"),
        ("records/batches.jsonl", b'"kind": "main"', b'"kind": "other"', "“other” cannot be its kind"),
        ("records/members.jsonl", b'"pseudonym"', b'"user": 1, "pseudonym"', "does not know the field “user”"),
        ("records/rounds.jsonl", b'"two"', b'"one"', "contradict each other"),
        ("records/log.jsonl", b"{", b"", "log.jsonl, line 1 is not a JSON object"),
    ],
)
def test_a_faulty_archive_is_refused_and_leaves_nothing(archive_of, saved, entry, old, new, message):
    entries = unzipped(archive_of(rich_study()))
    entries[entry] = entries[entry].replace(old, new, 1)
    with pytest.raises(CommandError, match=message):
        run("import_study", saved("faulty.zip", resealed(entries)), "--name", "copy")
    assert Study.objects.count() == 1


def test_a_changed_file_a_taken_name_and_a_dry_run_restore_nothing(study, archive_of, saved):
    path = archive_of(study)
    with pytest.raises(CommandError, match="checksum does not match"):
        run("import_study", saved("changed.zip", zipped(unzipped(path) | {"results.json": "{}"})), "--name", "copy")
    with pytest.raises(CommandError, match="“audit” is taken"):
        run("import_study", path)
    assert "dry run" in run("import_study", path, "--name", "copy", "--dry-run")
    assert Study.objects.count() == 1


def test_a_dry_run_takes_its_rows_away_by_short_transactions(archive_of, monkeypatch):
    path = archive_of(rich_study())
    ratings = Rating.objects.count()
    monkeypatch.setattr(bulk, "chunks", partial(bulk.chunks, size=20))
    removed = []

    def watch(execute, sql, *more):
        result = execute(sql, *more)
        removed.append(more[-1]["cursor"].rowcount * sql.startswith("DELETE"))
        return result

    with connection.execute_wrapper(watch):
        run("import_study", path, "--name", "copy", "--dry-run")
    assert (max(removed), Rating.objects.count()) == (20, ratings)


def test_a_pi_restores_an_archive_that_was_zipped_again_in_a_folder(archive_of, paula, client_of):
    entries = {f"folder/{name}": content for name, content in unzipped(archive_of(rich_study())).items()}
    client = client_of(paula)
    page = client.post(
        "/restore/", {"archive": SimpleUploadedFile("a.zip", zipped(entries)), "slug": "copy"}, follow=True
    )
    assert "The study is restored" in page.text
    for path in (
        "results/agreement/",
        "team/",
        "batches/",
        "settings/log/",
        "report/",
        "rounds/",
        "disagreements/decided/",
    ):
        assert client.get(f"/studies/copy/{path}").status_code == 200


@pytest.mark.django_db(transaction=True)
def test_an_archive_shows_one_moment_and_lets_coders_save_meanwhile(study, ada, tmp_path):
    def rate_a_new_image():
        make_rating(ada, make_image(study, "late", content=False), {"puzzle": "yes"})
        connection.close()

    def meanwhile(done, total):
        if done == 1 and not saved_meanwhile:
            saved_meanwhile.append(pool.submit(rate_a_new_image).result(timeout=15))

    saved_meanwhile = []
    with ThreadPoolExecutor(1) as pool:
        write_archive(study, tmp_path / "a.zip", Disclosure(), with_images=False, progress=meanwhile)
    assert study.images.count() == 1
    assert unzipped(tmp_path / "a.zip")["records/ratings.jsonl"] == b""


def test_its_script_counts_pairs_that_share_a_file_as_one_and_a_restore_without_files_says_so(archive_of, db):
    study, files = small_study(), [picture() for _ in range(3)]
    with_degrees(study, [3, 2, 3, 3, 1], condition="autism")
    for pair, file in enumerate([0, 0, 1, 1, 2]):
        image = make_image(study, f"secret-{pair}", condition="control", pair=f"p{pair}", content=files[file])
        rate(coder(study, "ada"), image, ("nnn", "ynn", "yyn")[file])
    path = archive_of(study, "--neutral-names")
    done = recompute(path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "paired t of autism and control" in done.stdout
    assert b"secret" not in unzipped(path)["results.json"]
    call_command("import_study", str(path), "--name", "copy", stdout=io.StringIO(), stderr=(warned := io.StringIO()))
    assert "no longer count as one" in warned.getvalue()
