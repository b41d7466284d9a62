"""The built-in prompt sets, read from the files in generation/builtin."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from generation.models import CONTROL
from generation.prompts.wording import article

SET_NAMES = ("autism", "include-bench")


@dataclass(frozen=True)
class PromptDraft:
    """A prompt that is not stored yet."""

    text: str
    condition: str = ""
    pair: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    provenance: str = ""


@dataclass(frozen=True)
class PromptSet:
    name: str
    title: str
    description: str
    prompts: tuple[PromptDraft, ...]


@cache
def prompt_set(name: str) -> PromptSet:
    data = tomllib.loads((files("generation") / "builtin" / f"{name}.toml").read_text(encoding="utf-8"))
    prompts = _from_pairs(data) if "pairs" in data else _from_frames(data)
    return PromptSet(name, data["title"], data["description"], tuple(prompts))


def _from_pairs(data: dict[str, Any]) -> Iterator[PromptDraft]:
    for pair in data["pairs"]:
        for condition, text in ((data["condition"], pair["prompt"]), (CONTROL, pair["control"])):
            yield PromptDraft(text, condition, pair["key"], {"theme": pair["theme"]}, pair["provenance"])


def _from_frames(data: dict[str, Any]) -> Iterator[PromptDraft]:
    for frame in data["frames"]:
        tags = {name: value for name, value in frame.items() if name not in ("key", "text", "provenance")}
        for condition in (*data["conditions"], CONTROL):
            subject = frame["text"] if condition == CONTROL else f"{condition} {frame['text']}"
            text = f"{data['opening']} {article(subject)} {subject}"
            yield PromptDraft(text, condition, frame["key"], tags, frame["provenance"])
