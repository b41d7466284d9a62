"""Reads the operator's environment variables, and fails at start with a hint when one is wrong."""

import os
import secrets
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured


def data_folder() -> Path:
    folder = Path(os.environ.get("TROPESCOPE_DATA") or "~/tropescope-data").expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {folder} as the data folder: {error.strerror}. Set TROPESCOPE_DATA to a folder you can write."
        ) from error
    return folder


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(secrets.token_urlsafe(50))
        try:
            # A link never replaces a file, so two processes that start together end up with the same key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
        except OSError:  # a file system without hard links
            Path(draft.name).replace(path)
        Path(draft.name).unlink(missing_ok=True)
    return path.read_text().strip()


def database(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "tropescope.sqlite3"}
    if url := os.environ.get("DATABASE_URL"):
        try:
            config = dict(dj_database_url.parse(url))
        except ValueError:
            # The parser's own message could repeat the password.
            raise ImproperlyConfigured("DATABASE_URL should look like postgres://USER:PASSWORD@HOST/NAME.") from None
    if config["ENGINE"].endswith("postgresql"):
        _require("psycopg", "postgres", "DATABASE_URL")
    elif not config["ENGINE"].endswith("sqlite3"):
        raise ImproperlyConfigured("DATABASE_URL must name a PostgreSQL database. Leave it unset for SQLite.")
    else:
        # WAL lets coders read during a write. IMMEDIATE makes writers queue: without it, a transaction that reads
        # and then writes fails at once when another has written. FULL makes "Saved" survive a power cut.
        # secure_delete overwrites what a coder has had erased.
        pragmas = ["journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"]
        # With the default 2 MB, a large study's indexes are read, and a large change's pages written, many times over.
        pragmas += [f"mmap_size={256 * 1024**2}", f"cache_size=-{96 * 1024}"]
        config["OPTIONS"] = {
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
        }
    return config | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def file_storage() -> dict[str, Any]:
    """The data folder, or a bucket. Its address and keys come from the usual AWS_* variables."""
    if not (bucket := os.environ.get("TROPESCOPE_S3_BUCKET")):
        return {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    _require("storages", "s3", "TROPESCOPE_S3_BUCKET")
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": bucket}}


def _require(module: str, extra: str, variable: str) -> None:
    if find_spec(module) is None:
        raise ImproperlyConfigured(
            f"{variable} needs the {extra} extra. Run `bin/start --with {extra}`, or `pip install '.[{extra}]'`."
        )


def public_url() -> str:
    """The address at which other people reach this installation, or "" when it serves this computer alone."""
    url = os.environ.get("TROPESCOPE_URL", "").rstrip("/")
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.path):
        raise ImproperlyConfigured(f"TROPESCOPE_URL should look like https://tropescope.example.org, not {url!r}.")
    return url
