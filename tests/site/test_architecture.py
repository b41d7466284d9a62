import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DJANGOS_OWN = {"management", "migrations", "templatetags"}


def test_the_architecture_page_names_each_folder_and_only_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", page, re.M))
    assert set(rows) == {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"tests"}
    for package, text in rows.items():
        folders = {path.parent.name for path in ROOT.glob(f"{package}/*/*") if path.suffix in (".py", ".toml")}
        assert set(re.findall(r"`(\w+)/`", text)) == folders - DJANGOS_OWN, package
    assert [path for path in re.findall(r"`(\w+/[\w/]+\.py)`", page) if not (ROOT / path).exists()] == []
