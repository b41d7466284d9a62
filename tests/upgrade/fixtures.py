"""What release 0.1.0 wrote, with the exports that it gave. All of it is simulated; see `made_up_studies.py`.

The study `audit` has a row in every table. The study `imports` has six imports and no other work.
"""

import json
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path

RELEASED = Path(__file__).parent / "released"
DATA_FOLDER, POSTGRES_DUMP = RELEASED / "data-folder.zip", RELEASED / "postgres.zip"
ARCHIVE, BACKUP, EXPORTS = RELEASED / "archive.zip", RELEASED / "backup.zip", RELEASED / "exports.zip"
STUDIES = ("audit", "imports")
SNAPSHOT = "First submission"
PASSWORD = "a made-up password"


@cache
def released_exports(name):
    """`audit`, `imports`, `restored` (from the archive), `snapshot` or `steps`. See `outputs.py` for their form."""
    with zipfile.ZipFile(EXPORTS) as exports:
        return json.loads(exports.read(f"{name}.json"))


def load_released_data():
    """Upgrade the release's data, and put it in the test database. The test needs `transactional_db`.

    To log in, use `client_of`: the tests' settings know only a quicker kind of password hash.
    """
    from django.conf import settings

    from tropescope.operations import database

    with zipfile.ZipFile(DATA_FOLDER) as folder:
        folder.extractall(settings.DATA_FOLDER, [name for name in folder.namelist() if name.startswith("files/")])
    with tempfile.TemporaryDirectory() as scratch:
        database.load_copy(Path(shutil.copy(_upgraded_database(), scratch)))


@cache
def _upgraded_database():
    from django.conf import settings

    from tropescope.operations import database

    with zipfile.ZipFile(DATA_FOLDER) as folder:
        path = Path(folder.extract("tropescope.sqlite3", settings.DATA_FOLDER / "released"))
    database.bring_up_to_date(path)
    return path
