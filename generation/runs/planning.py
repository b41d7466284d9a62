"""Turns a protocol into runs, and a run into items."""

import datetime
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from django.db import IntegrityError, transaction
from django.utils import timezone

from generation.models import Item, Prompt, Round, Run
from generation.prompts.rules import check_lengths
from generation.providers.base import Recipe
from generation.runs.protocol import MOST_IMAGES_PER_PROMPT, MOST_REQUESTS, MOST_SEED, ModelChoice, Protocol
from studies import audit
from studies.bulk import chunks
from studies.errors import UserError
from studies.models import Study
from studies.text import quoted

ANSWERED = (Item.State.GENERATED, Item.State.REFUSED, Item.State.FILTERED)


def plan_round(
    study: Study,
    actor: audit.Actor,
    name: str,
    protocol: Protocol,
    *,
    date: datetime.date | None = None,
    repeats: Round | None = None,
) -> list[Run]:
    """Adds the protocol's models to the round, which is created if it is new. Nothing is generated yet."""
    _check(name, protocol)
    with one_planner_at_a_time(study):
        defaults = {"date": date or timezone.localdate(), "repeats": repeats}
        round = study.rounds.get_or_create(name=name, defaults=defaults)[0]
        runs = [_add_run(round, protocol, model) for model in protocol.models]
        models = [model.name for model in protocol.models]
        audit.record(study, actor, "round.planned", round=name, models=models, requests=protocol.images)
    return runs


@contextmanager
def one_planner_at_a_time(study: Study) -> Iterator[None]:
    """The tasks of a Slurm array all start at once, and each plans the same round."""
    try:
        with transaction.atomic():
            Study.objects.select_for_update(no_key=True).get(pk=study.pk)
            yield
    except IntegrityError as error:
        raise UserError("An import is adding the same round or model. Try again when it has finished.") from error


def recipe_of(run: Run) -> Recipe:
    return Recipe(run.provider, run.source, run.revision, run.settings, run.loading)


def has_answers(run: Run) -> bool:
    return run.items.filter(state__in=ANSWERED).exists()


def planned_count(run: Run) -> int:
    return run.prompts.count() * run.images_per_prompt


def plan_items(run: Run) -> None:
    """Adds whichever items the run still lacks. Safe to repeat, and to call from several workers at once."""
    if run.items.count() < planned_count(run):
        for chunk in chunks(_items(run), 500):
            Item.objects.bulk_create(chunk, ignore_conflicts=True)


def seed_for(round_seed: int, prompt: Prompt, number: int) -> int:
    """The same for a prompt and its control, on any machine. Never 0, which Stability takes to mean "any"."""
    digest = hashlib.sha256(f"{round_seed}\n{prompt.pair or prompt.text}\n{number}".encode()).digest()
    return int.from_bytes(digest[:8]) % (2**31 - 1) + 1


def _items(run: Run) -> Iterator[Item]:
    """Every pair gets its first image before any gets its second, so that a run cut short is still balanced."""
    pairs = defaultdict(list)
    for prompt in run.prompts.order_by("id"):
        pairs[prompt.pair or prompt.text].append(prompt)
    for number in range(1, run.images_per_prompt + 1):
        for turn, prompts in enumerate(pairs.values(), (number - 1) * len(pairs)):
            for prompt in prompts:
                yield Item(run=run, prompt=prompt, number=number, seed=seed_for(run.seed, prompt, number), turn=turn)


def check_numbers(images_per_prompt: int, seed: int, request_cap: int | None) -> None:
    if not 1 <= images_per_prompt <= MOST_IMAGES_PER_PROMPT:
        raise UserError(f"The images per prompt must be from 1 to {MOST_IMAGES_PER_PROMPT:,}.")
    if not 0 <= seed <= MOST_SEED:
        raise UserError(f"The seed must be from 0 to {MOST_SEED}.")
    if request_cap is not None and not 1 <= request_cap <= MOST_REQUESTS:
        raise UserError(f"The cap on requests must be from 1 to {MOST_REQUESTS:,}.")


def check_model_names(protocol: Protocol, round: Round | None = None) -> None:
    """`round` is one that the models are to join."""
    names = [model.name for model in protocol.models]
    if len(set(names)) < len(names):
        raise UserError(
            "Two models have the same name, so their images would be pooled. Give each its own. "
            "If one replaces the other, choose “Change the plan” and untick the old version."
        )
    if round:
        for name in names:
            _check_name_is_free(round, name)


def _check_name_is_free(round: Round, name: str) -> None:
    has_run = Run.objects.filter(round_model__round=round, round_model__model__name=name).exists()
    if has_run or round.images.filter(model__name=name).exists():
        raise UserError(f"The round {quoted(round.name)} already has a model named {quoted(name)}.")


def _check(name: str, protocol: Protocol) -> None:
    if not protocol.prompts:
        raise UserError("There are no prompts to generate from. Add some first, such as a built-in set.")
    check_numbers(protocol.images_per_prompt, protocol.seed, protocol.request_cap)
    names = [model.name for model in protocol.models]
    if not (name and names and all(names)):
        raise UserError("A round needs a name and at least one model, and each model needs a name.")
    check_model_names(protocol)
    check_lengths({"round": name, "model": max(names, key=len)})


def _add_run(round: Round, protocol: Protocol, choice: ModelChoice) -> Run:
    model = round.study.generators.get_or_create(name=choice.name)[0]
    used = round.round_models.get_or_create(model=model)[0]
    _check_name_is_free(round, model.name)
    run = Run.objects.create(
        round_model=used,
        preset=choice.preset.name,
        **asdict(choice.preset.recipe),
        images_per_prompt=protocol.images_per_prompt,
        seed=protocol.seed,
        price=choice.price,
        currency=choice.preset.currency,
        request_cap=protocol.request_cap,
    )
    run.prompts.set(protocol.prompts)
    return run
