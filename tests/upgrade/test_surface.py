"""A program written against the release keeps working."""

import argparse
from pathlib import Path

import pytest
from django.urls import path

from tests.upgrade import python_surface, site_surface
from tests.upgrade.fixtures import RELEASED

ROOT = Path(__file__).parents[2]


def test_no_released_function_class_or_argument_is_gone():
    record = (RELEASED / "python_names.txt").read_text(encoding="utf-8")
    found = python_surface.breaks(record, ROOT)
    assert not found, "\n".join(found)


def test_no_released_command_flag_or_route_is_gone():
    record = (RELEASED / "commands_and_routes.txt").read_text(encoding="utf-8").splitlines()
    found = site_surface.breaks(record, site_surface.facts())
    assert not found, "\n".join(found)


SOURCE = """
from dataclasses import dataclass
LIMIT = 3
def load(study, rounds=None, *, strict=False): return _helper()
def _helper(): pass
class Reader:
    def __init__(self, path): self.path = path
    def read(self): pass
@dataclass
class Plan:
    coders: int
    seed: int = 1
"""


def python_breaks(folder, old, new, other_module=""):
    package = folder / "shop"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "tools.py").write_text(SOURCE)
    record = python_surface.outline(folder, ["shop"])
    assert old in SOURCE
    (package / "tools.py").write_text(SOURCE.replace(old, new))
    (package / "other.py").write_text(other_module)
    return python_surface.breaks(record, folder)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("def load", "def fetch", "load: Public object was removed"),
        ("class Reader", "class Opener", "Reader: Public object was removed"),
        ("def read", "def scan", "Reader.read: Public object was removed"),
        ("self.path", "self.file", "Reader.path: Public object was removed"),
        ("LIMIT", "MOST", "LIMIT: Public object was removed"),
        ("rounds=None", "round=None", "load(rounds): Parameter was removed"),
        ("study, rounds", "study, models=None, rounds", "load(rounds): Positional parameter was moved"),
        ("strict=False", "strict=True", "load(strict): Parameter default was changed"),
        ("strict=False", "strict=False, actor", "load(actor): Parameter was added as required"),
        ("seed: int = 1", "seed: int", "Plan.__init__(seed): Parameter is now required"),
    ],
)
def test_a_planted_break_in_python_is_named(tmp_path, old, new, named):
    assert python_breaks(tmp_path, old, new) == [f"shop.tools.{named}"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 3", "LIMIT = 4"),
        ("_helper", "_other"),
        ("strict=False", "strict=False, actor=None"),
        ("def load(study, rounds=None, *, strict=False): return _helper()", "from shop.other import load"),
    ],
)
def test_additions_and_moves_that_keep_the_name_are_allowed(tmp_path, old, new):
    assert python_breaks(tmp_path, old, new, "def load(study, rounds=None, *, strict=False): pass") == []


def command(name="export", **flags):
    parser = argparse.ArgumentParser()
    for flag, options in flags.items():
        parser.add_argument(f"--{flag}", **options)
    return list(site_surface.command_facts({name: parser}))


TABLE = {"choices": ["ratings", "images"], "default": "ratings"}


@pytest.mark.parametrize(
    ("now", "named"),
    [
        (command("write", table=TABLE), "no longer true: command export"),
        (command(sheet=TABLE), "no longer true: command export --table is passed as table"),
        (command(table=TABLE | {"choices": ["ratings"]}), "no longer true: command export --table accepts images"),
        (command(table=TABLE | {"default": "images"}), "no longer true: command export --table defaults to ratings"),
        (command(table=TABLE, output={"required": True}), "new demand: command export --output is required"),
    ],
)
def test_a_planted_break_in_a_command_is_named(now, named):
    assert named in site_surface.breaks(command(table=TABLE), now)


def test_a_command_may_be_widened():
    released = command(table=TABLE, output={"required": True})
    assert site_surface.breaks(released, command(table={"default": "ratings"}, output={}, encoding={})) == []


@pytest.mark.parametrize(("address", "name"), [("team/", "people"), ("people/", "team")])
def test_a_moved_or_renamed_route_is_named(address, name):
    released = site_surface.route_facts([path("team/", print, name="team")])
    now = site_surface.route_facts([path(address, print, name=name)])
    assert site_surface.breaks(released, now) == ["no longer true: route /team/ is named team"]
