import tomllib
from functools import cache
from importlib import metadata
from pathlib import Path


@cache
def own_version() -> str:
    """In a clone, that of its own files: what pip recorded goes stale when the clone is updated."""
    clone = Path(__file__).resolve().parent.parent
    if (clone / "manage.py").exists() and (clone / "pyproject.toml").exists():
        project = tomllib.loads((clone / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        return str(project["version"])
    return metadata.version("tropescope")
