"""The `tropescope` command, which is also `manage.py`."""

import os
import sys
from contextlib import nullcontext

from studies.version import own_version
from tropescope.stopping import stopping_cleanly

# In these, Ctrl+C does not mean that the program should end.
INTERACTIVE = ("shell", "dbshell")


def main() -> None:
    if sys.argv[1:] in (["version"], ["--version"]):  # Django would answer with its own.
        print(f"Tropescope {own_version()}")
        return
    interactive = len(sys.argv) > 1 and sys.argv[1] in INTERACTIVE
    with nullcontext() if interactive else stopping_cleanly():
        _run()


def _run() -> None:
    # Imported here, so that a Ctrl+C in the first moments is handled too.
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tropescope.settings")
    try:
        # Django's own loader hides a bad setting behind "Unknown command".
        _ = settings.INSTALLED_APPS
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    execute_from_command_line(sys.argv)
