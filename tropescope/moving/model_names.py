"""Tells the names of image generators, so that a sheet or column for each model does not pass for a coder's."""

import re
from collections.abc import Collection

from studies.tables.cells import folded

# Each family, and the ways of writing it. Names that people have too, such as Leonardo, are not among them.
_FAMILIES = {
    "openai": r"dall\W?e|(?:chat)?gpt(?:\W?image)?|openai",
    "midjourney": r"mid\W?journey|mjd?",
    "stable diffusion": r"stable\W?diffusion(?:\W?xl)?|sd(?:\W?xl)?",
    "google": r"imagen|gemini|nano\W?banana",
    "flux": r"flux",
    "firefly": r"(?:adobe\W?)?firefly",
    "other": r"ideogram|grok|craiyon|recraft|qwen(?:\W?image)?|seedream|kandinsky|pixart|deepfloyd|hidream",
    "labelled": r"(?:model|generator)\W?(?:[a-z]|\d+)",
}
_VERSION = r"(?:\W*(?:v?\.?\d+o?|xl|pro|dev|schnell|turbo|ultra|large|medium|flash|mini))*"
_PATTERNS = {family: re.compile(rf"(?<![a-z])({name}){_VERSION}(?![a-z])") for family, name in _FAMILIES.items()}
_INITIALS = {"mj", "mjd", "sd"}


def bare(name: str) -> str:
    """The same for "DALL-E 3" and for a folder called dalle3."""
    return re.sub(r"[\W_]+", "", folded(name))


def model_in(name: str) -> str:
    """The part of a name such as "ratings_dalle3" that names a model, or nothing."""
    _, match = _search(name)
    return bare(match[0]) if match else ""


def family_of(name: str) -> str:
    family, match = _search(name)
    return bare(match[1]) if match and family in ("other", "labelled") else family


def is_model(name: str, known: Collection[str]) -> bool:
    """`known` are the study's models."""
    return bool(bare(name)) and (bare(name) == model_in(name) or bare(name) in map(bare, known))


def are_models(names: Collection[str], known: Collection[str]) -> bool:
    """Whether it is a model that tells these sheets or columns apart. A lone "MJ" is somebody's initials."""
    models = {bare(name) if is_model(name, known) else model_in(name) for name in names} - {""}
    return len(models) > 1 or any(is_model(name, known) and bare(name) not in _INITIALS for name in names)


def _search(name: str) -> tuple[str, re.Match[str] | None]:
    text = folded(name).replace("_", " ")
    matches = ((family, pattern.search(text)) for family, pattern in _PATTERNS.items())
    return next(((family, match) for family, match in matches if match), ("", None))
