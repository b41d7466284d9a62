import atexit
import os
import shutil
import tempfile

# Tests never touch the data folder of the person who runs them.
os.environ["TROPESCOPE_DATA"] = tempfile.mkdtemp(prefix="tropescope-tests-")
os.environ.pop("TROPESCOPE_URL", None)
# The arrays are tiny, and each core already runs tests. Further threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
atexit.register(shutil.rmtree, os.environ["TROPESCOPE_DATA"], ignore_errors=True)

from tropescope.settings import *  # noqa: E402, F403
from tropescope.settings import DATA_FOLDER, DATABASES, MIDDLEWARE  # noqa: E402

MIDDLEWARE = ["tests.openapi.hold_replies_to_the_document", *MIDDLEWARE]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that the browser tests' server threads lock it as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_FOLDER / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 5000
DATABASES["default"]["CONN_MAX_AGE"] = 0
