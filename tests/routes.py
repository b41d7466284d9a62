"""Every route of the site, with arguments that lead to something real, for the tests that walk them all.

A route with arguments besides `slug` needs an entry in a `tests/*/route_samples.py`, whose `samples(world)` returns
`{route name: {argument: value}}`. `world` is described in tests/world.py.
"""

import importlib
from dataclasses import dataclass
from pathlib import Path

from django.urls import URLResolver, get_resolver, reverse

from tests.sharing import shared


@dataclass
class Route:
    name: str
    rule: str | None
    arguments: set[str]


def all_routes(patterns=None, prefix="", inherited=frozenset()):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        arguments = inherited | set(entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            namespace = f"{entry.namespace}:" if entry.namespace else ""
            yield from all_routes(entry.url_patterns, prefix + namespace, arguments)
        else:
            view = entry.callback
            rule = getattr(view, "access_rule", None) or getattr(getattr(view, "cls", None), "access_rule", None)
            yield Route(f"{prefix}{entry.name}", rule, set(arguments))


@shared
def _samples(world):
    samples = {}
    for path in sorted(Path(__file__).parent.glob("*/route_samples.py")):
        samples |= importlib.import_module(f"tests.{path.parent.name}.route_samples").samples(world)
    return samples


def sample_urls(world):
    """Each route with an address for it."""
    samples = _samples(world)
    for route in all_routes():
        arguments = {"slug": world.study.slug} | samples.get(route.name, {})
        assert route.arguments <= set(arguments), f"{route.name} needs an entry in a route_samples.py"
        yield route, reverse(route.name, kwargs={name: arguments[name] for name in route.arguments})
