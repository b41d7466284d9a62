import io

import pytest
from django.core.management import call_command

from tests.exchange.import_page import ImportPage


@pytest.fixture
def university(reference_data):
    return reference_data / "university"


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file of that name."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def import_page(paula, client_of):
    """Opens the Import page's next step for some files."""
    return lambda files: ImportPage(client_of(paula), files)


@pytest.fixture
def import_sheet(study, saved):
    """Runs the command on some files, and gives all that it printed."""

    def run(files, *flags):
        said = io.StringIO()
        paths = [str(saved(name, content)) for name, content in files.items()]
        call_command("import_sheet", "audit", *paths, *flags, stdout=said, stderr=said)
        return said.getvalue()

    return run


@pytest.fixture(params=["command", "page"])
def bring_in(request, import_sheet, import_page):
    """Imports files with the flags, and in a second run of the test with the page's choices. Gives what was said."""

    def by_page(files, flags=(), choices=None):
        page = import_page(files)
        for label, choice in (choices or {}).items():
            page.choose(label, choice)
        return page.finish().preview

    def by_command(files, flags=(), choices=None):
        return import_sheet(files, *flags)

    return by_page if request.param == "page" else by_command
