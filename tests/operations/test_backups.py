import re
import sqlite3
import zipfile
from contextlib import closing

import pytest

from tests.operations.installation import Installation, acknowledged, coding, wait_until

pytestmark = pytest.mark.servers
EVERY_ROW = """
import hashlib, json
from django.apps import apps
for model in apps.get_models():
    rows = [row for row in model._base_manager.values() if row.get("action") != "backup.restored"]
    content = sorted(json.dumps(row, default=str, sort_keys=True) for row in rows)
    print(model.__name__, len(content), hashlib.sha256(str(content).encode()).hexdigest())
"""


def test_a_backup_made_while_people_work_holds_all_that_was_saved_before_it(either_site, tmp_path):
    site, other = either_site, Installation(tmp_path / "other")
    tokens = site.prepare_study(images=60, coders=3)
    with site.serving(), coding(site, tokens, pause=0.1) as coders:
        before = wait_until(lambda: len(acknowledged(coders)) > 5 and acknowledged(coders))
        site.run("backup", tmp_path / "copy.zip")
        assert len(acknowledged(coders)) > len(before)
    assert [coder.errors for coder in coders] == [[]] * 3

    other.run("restore", tmp_path / "copy.zip")
    notes = other.stored_notes()
    assert set(before) <= set(notes)
    assert "Checked 60 files" in other.run("check_files")
    with closing(sqlite3.connect(other.data / "tropescope.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM coding_assignment WHERE state = 'rated'").fetchone() == (
            len(notes),
        )
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []


def test_a_backup_moves_every_row_from_sqlite_to_postgresql(site, postgres_url, tmp_path):
    site.run("migrate")
    site.python("from tropescope.demo.study import ensure_demo; ensure_demo()")
    site.run("report", "demo", "--output", "report.html", "--freeze", "first")
    site.run("backup", tmp_path)
    server = Installation(tmp_path / "server", DATABASE_URL=postgres_url)
    server.run("restore", tmp_path)
    assert server.python(EVERY_ROW) == site.python(EVERY_ROW)
    assert server.run("agreement", "demo", "--format", "json") == site.run("agreement", "demo", "--format", "json")
    server.run("create_study", "next", "--template", "autism")  # new rows get ids past the restored ones


def test_restore_refuses_to_overwrite_unasked_or_from_a_damaged_file(site):
    site.prepare_study(images=2, coders=1)
    site.run("backup", "copy.zip")
    site.run("create_study", "newer", "--template", "autism")
    content = bytearray((site.folder / "copy.zip").read_bytes())
    content[2000] ^= 0xFF
    (site.folder / "damaged.zip").write_bytes(content)
    assert "add --overwrite" in site.attempt("restore", "copy.zip").stderr
    assert "is damaged" in site.attempt("restore", "damaged.zip", "--overwrite").stderr
    assert "was not replaced" in site.attempt("backup", "images/0.png").stderr
    assert "audit and newer" in site.attempt("agreement", "nope").stderr

    kept = re.search(r"kept in (.+)\.", site.run("restore", "copy.zip", "--overwrite"))[1]
    assert "Studies: audit." in site.attempt("agreement", "nope").stderr
    site.run("restore", kept, "--overwrite")
    assert "audit and newer" in site.attempt("agreement", "nope").stderr


def test_a_new_name_without_a_suffix_is_a_folder_and_replacing_a_backup_is_said(site):
    site.run("create_study", "audit", "--template", "autism")
    site.run("backup", "kept")
    assert len(list((site.folder / "kept").glob("tropescope-*.zip"))) == 1
    assert "Restored kept/tropescope-" in site.run("restore", "kept", "--overwrite")
    assert ["in place of" in site.run("backup", "copy.zip") for _ in range(2)] == [False, True]


def test_serve_backs_the_database_up_before_it_migrates(either_site, tmp_path):
    site = either_site
    site.run("create_study", "audit", "--template", "autism")
    site.run("migrate", "sessions", "zero")
    assert "earlier version" in site.attempt("agreement", "audit").stderr
    with site.serving():
        assert "Upgraded the database" in site.log
    (kept,) = (site.data / "backups").iterdir()
    with zipfile.ZipFile(kept) as backup, closing(sqlite3.connect(backup.extract("database.sqlite3", tmp_path))) as old:
        assert old.execute("SELECT name FROM sqlite_master WHERE name = 'django_session'").fetchall() == []
    other = Installation(tmp_path / "other")
    other.run("restore", kept)
    assert "white" in other.run("agreement", "audit", "--format", "json")


def test_missing_and_altered_images_are_found_and_mended(site):
    site.prepare_study(images=3, coders=1)
    site.run("backup", "copy.zip")
    gone, altered, _ = (site.data / "files" / "originals").glob("*/*")
    gone.unlink()
    altered.write_bytes(altered.read_bytes()[::-1])
    result = site.attempt("check_files")
    assert result.returncode != 0
    assert sorted(re.findall(r"(\w+): originals/../(\S+) \(audit: \d.png\)", result.stdout)) == [
        ("altered", altered.name),
        ("missing", gone.name),
    ]
    assert "Missing, and so not in it: 1 image file" in site.attempt("backup", "second.zip").stderr
    assert "All are present" in site.run("check_files", "--mend-from", "copy.zip")
