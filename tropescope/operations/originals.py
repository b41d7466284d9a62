"""Checks stored originals against the hashes that they are named by."""

import hashlib

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Q

from coding.models import Example
from generation.models import Image


def is_needed(sha256: str) -> bool:
    """Whether a study shows it. An import or a restore that is running has rows for files that it has yet to store."""
    images = Image.objects.filter(Q(file=sha256) | Q(grid_file=sha256)).exclude(study__slug__startswith="~")
    examples = Example.objects.filter(file=sha256).exclude(code__version__study__slug__startswith="~")
    return images.exists() or examples.exists()


def fault(name: str) -> str:
    """ "missing", "altered", or "" for a sound file."""
    try:
        with default_storage.open(name) as stored:
            digest = hashlib.sha256()
            for piece in stored.chunks():
                digest.update(piece)
    except FileNotFoundError:
        return "missing"
    return "" if digest.hexdigest() in name else "altered"


def put_back(name: str, content: bytes) -> None:
    """Store a copy from a backup, unless the stored file is sound or the copy is not."""
    if fault(name) and hashlib.sha256(content).hexdigest() in name:
        default_storage.delete(name)
        default_storage.save(name, ContentFile(content))
