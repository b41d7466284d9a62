"""Has a release write the upgrade fixtures: `python -m tests.upgrade.write_fixtures CHECKOUT_OF_THE_RELEASE`.

TROPESCOPE_TEST_POSTGRES must name a PostgreSQL server, and `pg_dump` must be on the path.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import django
import psycopg
from django.db import connection

from tests.upgrade import fixtures, outputs
from tests.upgrade.outputs import run

LEFT_OUT = ("uploads", "scratch")


def main():
    checkout = Path(sys.argv[1]).resolve()
    sys.path.insert(0, str(checkout))
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)  # so that what the studies record of their files is relative
        data = Path(work, "data")
        data.mkdir()
        (data / "secret-key").write_text("a made-up key, for tests only")
        os.environ.update(DJANGO_SETTINGS_MODULE="tropescope.settings", TROPESCOPE_DATA=str(data))
        django.setup()
        _write(checkout, data)


def _write(checkout, data):
    from tests.upgrade import made_up_studies

    run("migrate")
    exports = {"steps": made_up_studies.imports_only()}
    made_up_studies.in_use()
    run("export", "audit", "--output", fixtures.ARCHIVE, "--images", *outputs.DISCLOSED)
    run("backup", fixtures.BACKUP)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
    connection.close()
    kept = sorted(path for path in data.rglob("*") if path.is_file() and path.parent.name not in LEFT_OUT)
    _zip(fixtures.DATA_FOLDER, {path.relative_to(data).as_posix(): path.read_bytes() for path in kept})
    _zip(fixtures.POSTGRES_DUMP, {"tropescope.sql": _postgres_dump(checkout)})

    exports |= {slug: outputs.everything(slug) for slug in fixtures.STUDIES}
    exports["snapshot"] = outputs.snapshot("audit", fixtures.SNAPSHOT)
    run("flush", "--no-input")
    run("import_study", fixtures.ARCHIVE)
    exports["restored"] = outputs.everything("audit")
    entries = {f"{name}.json": json.dumps(content) for name, content in exports.items()}
    _zip(fixtures.EXPORTS, entries, zipfile.ZIP_LZMA)


def _postgres_dump(checkout):
    """The same data, in the tables that the release makes on PostgreSQL."""
    server = os.environ["TROPESCOPE_TEST_POSTGRES"]
    url = urlsplit(server)._replace(path="/tropescope_fixtures").geturl()
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute("CREATE DATABASE tropescope_fixtures")
        try:
            restore = [sys.executable, checkout / "manage.py", "restore", fixtures.BACKUP]
            subprocess.run(restore, env=os.environ | {"DATABASE_URL": url}, check=True)
            dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", "--no-privileges", url], text=True)
        finally:
            admin.execute("DROP DATABASE tropescope_fixtures WITH (FORCE)")
    return re.sub(r"^\\(un)?restrict .*\n", "", dump, flags=re.M)  # only psql knows these lines


def _zip(path, entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


if __name__ == "__main__":
    main()
