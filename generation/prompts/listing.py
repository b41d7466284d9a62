"""A study's prompts as a round takes them, and as a table that `import_prompts` reads back."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from django.db.models import QuerySet

from generation.models import Prompt
from generation.prompts.matching import parts
from studies.models import Study


def prompts_in_use(study: Study) -> QuerySet[Prompt]:
    """Those that a new round can take: not retired, and with their wording known."""
    return study.prompts.filter(retired=False).exclude(text="").order_by("id")


def tags_and_rows(prompts: Sequence[Prompt]) -> tuple[list[str], Iterator[list[object]]]:
    """The tags' names, and rows under `PROMPT_COLUMNS` and then those."""
    tags = list(dict.fromkeys(name for prompt in prompts for name in prompt.tags))
    return tags, ([*parts(prompt), *map(prompt.tags.get, tags)] for prompt in prompts)


def tag_label(name: str, value: str) -> str:
    """As filters take it."""
    return f"{name}={value}"


def tags_as_text(tags: dict[str, str], separator: str = "; ") -> str:
    return separator.join(starmap(tag_label, tags.items()))
