"""The commands, flags and routes as lines of text. Widening any of them adds lines, and only a break removes one."""

import argparse

from django.core.management import get_commands, load_command_class
from django.urls import URLResolver, get_resolver

from tests.upgrade.python_surface import PACKAGES

DJANGOS_FLAGS = {
    "help",
    "version",
    "verbosity",
    "settings",
    "pythonpath",
    "traceback",
    "no_color",
    "force_color",
    "skip_checks",
}
ANY_VALUE = " accepts any value"
REQUIRED = " is required"


def parsers():
    return {
        name: load_command_class(app, name).create_parser("tropescope", name)
        for name, app in sorted(get_commands().items())
        if app.split(".")[0] in PACKAGES
    }


def command_facts(parsers):
    for name, parser in parsers.items():
        yield f"command {name}"
        positions = [action for action in parser._actions if not action.option_strings]
        for action in parser._actions:
            if action.dest in DJANGOS_FLAGS:
                continue
            for flag in action.option_strings or [f"argument {positions.index(action) + 1}"]:
                yield from (f"command {name} {flag}{fact}" for fact in _argument_facts(action))


def _argument_facts(action):
    yield f" is passed as {action.dest}"  # the name that `call_command` takes
    yield REQUIRED if action.required else " may be left out"
    if action.default not in (None, False, "", []) and not isinstance(action.default, list | tuple):
        yield f" defaults to {action.default}"
    if action.nargs == 0:
        yield " takes no value"
        return
    if action.nargs in ("+", "*"):
        yield " takes several values"
    if isinstance(action, argparse._AppendAction):
        yield " may be repeated"
    if action.choices is None:
        yield ANY_VALUE
    else:
        yield from (f" accepts {choice}" for choice in action.choices)


def route_facts(patterns=None, address="/", namespace=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        here = f"{address}{entry.pattern}"
        if isinstance(entry, URLResolver):
            inner = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
            yield from route_facts(entry.url_patterns, here, inner)
            continue
        yield f"route {here} is named {namespace}{entry.name}"
        if view := getattr(entry.callback, "cls", None):
            methods = [name for name in ("get", "post", "put", "patch", "delete") if hasattr(view, name)]
            yield from (f"route {here} answers {name.upper()}" for name in methods)


def facts():
    return [*command_facts(parsers()), *sorted(route_facts())]


def breaks(released, now):
    released, now = set(released), set(now)
    commands = {line for line in released if len(line.split()) == 2}
    lost = [
        f"no longer true: {line}"
        for line in released - now
        if line.partition(" accepts ")[0] + ANY_VALUE not in now or " accepts " not in line
        if not line.endswith(REQUIRED)
    ]
    demanded = [
        f"new demand: {line}"
        for line in now - released
        if line.endswith(REQUIRED) and " ".join(line.split()[:2]) in commands
    ]
    return sorted(lost + demanded)
