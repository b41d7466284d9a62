"""What a file is called once it has been uploaded to Label Studio."""

from django.core.exceptions import SuspiciousFileOperation
from django.utils.text import get_valid_filename


def upload_name(path: str) -> str:
    """In lower case. Label Studio stores uploads through Django, which drops punctuation and replaces spaces."""
    try:
        return get_valid_filename(path.rpartition("/")[2]).casefold()
    except SuspiciousFileOperation:  # nothing is left of it
        return ""
