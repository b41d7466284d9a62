"""Finding what a typed name refers to, and checking a new one."""

from collections.abc import Collection

from studies.errors import UserError
from studies.tables.cells import folded
from studies.text import quoted, some_of


class NameTaken(UserError):
    """The new name is that of another of the same kind, and no merge was asked for."""


def tidy(what: str, name: str, longest: int) -> str:
    name = name.strip()
    if not name:
        raise UserError(f"Give the {what} a name.")
    if len(name) > longest:
        raise UserError(f"The name of a {what} can have at most {longest} characters.")
    if len(name.splitlines()) > 1 or "\x00" in name:
        raise UserError(f"The name of a {what} must be one line of text.")
    return name


def match(name: str, known: Collection[str]) -> str | None:
    """The study's spelling, whatever the case and spacing. None if it has no such name."""
    if name in known:
        return name
    alike = sorted(each for each in known if folded(each) == folded(name))
    return alike[0] if alike else None


def existing(what: str, name: str, known: Collection[str]) -> str:
    if found := match(name, known):
        return found
    choices = f" It has {some_of([quoted(each) for each in sorted(known)])}." if known else ""
    raise UserError(f"The study has no {what} {quoted(name)}.{choices}")


def merge_target(what: str, old: str, new: str, known: Collection[str], merge: bool) -> str | None:
    """What `old` would be merged into, or None if `new` is free."""
    target = match(new, set(known) - {old})
    if target and not merge:
        raise NameTaken(
            f"The study already has the {what} {quoted(target)}. To make the two one, merge them (--merge)."
        )
    return target
