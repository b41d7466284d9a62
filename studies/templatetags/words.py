from collections.abc import Mapping

from django import template

from studies.text import counted

register = template.Library()


@register.filter
def spaced(name: str) -> str:
    """A program's name for something, as words: "password_link.made" gives "password link made"."""
    return name.replace("_", " ").replace(".", " ")


@register.filter
def plain(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


@register.filter
def entries(mapping: Mapping[str, object]) -> list[tuple[str, object]]:
    """For a mapping whose keys are data: in a template, `.items` would give the value of a key named "items"."""
    return list(mapping.items())


@register.filter
def in_words(details: Mapping[str, object]) -> dict[str, object]:
    """An event's `changes` as sentences, and its other details as they are."""
    others = {name: value for name, value in details.items() if value not in ("", [], None)}
    if "wording" in others:
        others.pop("prompt", None)  # its id, which undo reads
    changes = others.get("changes")
    if not (isinstance(changes, list) and all(isinstance(change, dict) for change in changes)):
        return {"changes": [], "others": entries(others)}
    del others["changes"]
    return {"changes": [_sentence(change) for change in changes], "others": entries(others)}


def _sentence(change: Mapping[str, object]) -> str:
    """A restored archive can hold anything here, so nothing is taken for granted."""
    what, old, new, images = (change.get(key) for key in ("what", "old", "new", "images"))
    if old and new:
        sentence = f"The {what} “{old}” became “{new}”"
    else:
        sentence = f"The {what} “{old}” was removed" if old else f"The {what} was set to “{new}”"
    return f"{sentence} for {counted(images, 'image')}." if images and isinstance(images, int) else f"{sentence}."
