"""Records the public surface of a release: `python -m tests.upgrade.record_surface CHECKOUT_OF_THE_RELEASE`."""

import os
import sys
import tempfile
from pathlib import Path

import django

from tests.upgrade import python_surface, site_surface
from tests.upgrade.fixtures import RELEASED


def main():
    checkout = Path(sys.argv[1]).resolve()
    sys.path.insert(0, str(checkout))
    with tempfile.TemporaryDirectory() as data:
        os.environ.update(DJANGO_SETTINGS_MODULE="tropescope.settings", TROPESCOPE_DATA=data)
        django.setup()
        facts = site_surface.facts()
    (RELEASED / "commands_and_routes.txt").write_text("\n".join(facts) + "\n", encoding="utf-8")
    (RELEASED / "python_names.txt").write_text(python_surface.outline(checkout), encoding="utf-8")


if __name__ == "__main__":
    main()
