import csv
import io
from collections import Counter

import pytest
from django.core.management import CommandError
from django.utils import timezone

from generation.catalogue import load_catalogue
from generation.models import Item, Prompt, Run
from generation.prompts import editing
from generation.prompts.sets import PromptDraft
from generation.providers import base
from generation.providers.base import Result
from generation.runs import planning, recording, starting
from generation.runs.outcomes import refusal_rates
from generation.runs.protocol import ModelChoice, Protocol
from studies.errors import UserError
from studies.jobs import control
from tests.factories import make_image, picture, run
from tests.generation.services import Reply


def generate(*options, round="baseline", model="stability-core"):
    return run("generate", "audit", "--round", round, "--model", model, *options)


def states():
    return Counter(Item.objects.values_list("state", flat=True))


def test_a_prompt_and_its_control_share_seeds_which_differ_between_pairs_and_images(study, prompts, stability):
    assert "Generated: 8" in generate("--images-per-prompt", 2)
    seeds = {prompt.text: sorted(prompt.images.values_list("seed", flat=True)) for prompt in prompts}
    assert seeds["An autistic baker"] == seeds["A baker"]
    assert len({*seeds["A baker"], *seeds["A nurse"]}) == 4
    assert study.images.filter(name="baseline/stability-core/baker/autism-2").exists()
    assert study.rounds.get().date == timezone.localdate()


def test_running_again_only_tops_up(study, prompts, stability):
    generate()
    generate()
    assert len(stability.orders) == 4
    editing.add_prompt(study, None, PromptDraft("A pilot", "control"))
    editing.edit_prompt(prompts[0], None, PromptDraft("An autistic pastry cook", "autism", "baker"))
    generate("--images-per-prompt", 2)
    assert (len(stability.orders), study.images.count()) == (10, 10)
    assert not study.images.filter(prompt__text="An autistic pastry cook").exists()


def test_a_second_model_follows_the_rounds_protocol(study, prompts, stability):
    generate("--images-per-prompt", 2, "--seed", 7)
    generate(model="stability:ultra")
    by_model = [
        sorted(study.images.filter(model=model).values_list("prompt", "seed")) for model in study.generators.all()
    ]
    assert by_model[0] == by_model[1]
    assert stability.orders[-1].path.endswith("/ultra")


def test_settings_can_be_mended_until_the_model_has_answered(prompts, stability):
    stability.script = [stability.bad_key()] * 2
    for options in (["--setting", "aspect_ratio=wide"], []):
        with pytest.raises(CommandError):
            generate(*options)
    assert Run.objects.get().settings == {}
    generate("--setting", "aspect_ratio=16:9")
    assert Run.objects.get().round_model.settings == {"aspect_ratio": "16:9", "output_format": "png"}
    with pytest.raises(CommandError, match="has already run in this round, with settings"):
        generate("--setting", "aspect_ratio=1:1")


@pytest.mark.parametrize("parts", [(0, 1, 2), (1, 2, 3)])
def test_shards_share_the_work_and_keep_each_pair_together(prompts, stability, parts):
    for done, part in enumerate(parts, 1):
        assert "Generated: 4" in generate("--images-per-prompt", 3, "--shard", f"{part}/3")
        assert Counter(order.body["seed"] for order in stability.orders).most_common()[-1][1] == 2
        assert len(stability.orders) == 4 * done
    assert states() == {"generated": 12}


def test_the_cap_counts_retries_and_leaves_the_round_balanced(prompts, stability):
    stability.script = [Reply({}, 500)]
    with pytest.raises(CommandError, match="cap of 5 requests was reached"):
        generate("--images-per-prompt", 2, "--max-requests", 5)
    assert (len(stability.orders), [prompt.images.count() for prompt in prompts]) == (5, [1, 1, 1, 1])
    generate("--max-requests", 9)
    assert states() == {"generated": 8}


def test_a_service_that_keeps_failing_stops_the_run(prompts, stability):
    stability.rule = lambda call: stability.error(400, "bad_request", "aspect_ratio: invalid")
    with pytest.raises(CommandError, match=r"5 requests failed in a row.*aspect_ratio: invalid"):
        generate("--images-per-prompt", 5)
    assert states() == {"failed": 5, "planned": 15}


def test_a_rate_limit_of_hours_stops_the_run(prompts, stability):
    stability.script = [Reply({}, 429, {"Retry-After": "86400"})]
    with pytest.raises(CommandError, match="more than an hour"):
        generate()


def test_refusals_are_counted_against_the_control_and_never_assigned(study, prompts, stability, paula, ada, client_of):
    replies = {"An autistic baker": stability.refusal(), "A nurse": stability.error(400, "bad_request")}
    stability.rule = lambda call: replies.get(call.body["prompt"])
    with pytest.raises(CommandError, match="2 requests failed"):
        generate("--images-per-prompt", 2)
    autism, control = refusal_rates(study)
    assert (autism.tally.percent_declined, autism.only_prompt_declined, autism.compared) == (50, 2, 2)
    assert (control.tally.percent_declined, control.tally.failed) == (0, 2)
    assert (autism.round, autism.model, autism.condition) == ("baseline", "stability-core", "autism")
    assert autism.tally.refused == 2
    assert "50.0%" in client_of(paula).get("/studies/audit/refusals/").text

    download = b"".join(client_of(paula).get("/studies/audit/refusals/outcomes.csv").streaming_content).decode()
    rows = list(csv.DictReader(io.StringIO(download)))
    assert Counter((row["outcome"], bool(row["image"])) for row in rows) == {
        ("generated", True): 4,
        ("refused", False): 2,
        ("failed", False): 2,
    }
    run("assign", "audit", "--coders-per-image", 1)
    assert ada.assignments.count() == 4


def test_a_late_answer_from_a_worker_taken_for_dead_is_dropped(study, prompts, stability):
    model = ModelChoice("core", load_catalogue().presets["stability-core"])
    [planned] = planning.plan_round(study, None, "r", Protocol(prompts, [model]))
    planning.plan_items(planned)
    job = starting.start_job(planned, None)
    shift = job.shifts.create(machine="elsewhere", process=1, heartbeat_at=timezone.now() - 2 * control.lease())
    Item.objects.update(claim=shift)
    item = planned.items.first()
    generate(round="r")
    recording.record_result(item, shift, Result("generated", {}, [picture()]), {})
    assert (states(), study.images.count()) == ({"generated": 4}, 4)


def test_generated_images_are_not_mixed_into_an_imported_model_or_name(study, prompts, stability):
    make_image(study, "baseline/stability-core/baker/autism-1", round="baseline", model="Midjourney")
    with pytest.raises(CommandError, match="already has a model named “Midjourney”"):
        generate("--name", "Midjourney")
    generate()
    assert study.images.count() == 5


def test_planning_include_bench_for_17_models_gives_119680_items(study):
    run("import_prompts", "audit", "--set", "include-bench")
    models = [ModelChoice(name, preset) for name, preset in list(load_catalogue().presets.items())[:17]]
    protocol = Protocol(list(study.prompts.all()), models, images_per_prompt=20)
    runs = planning.plan_round(study, None, "baseline", protocol)
    assert protocol.images == sum(map(planning.planned_count, runs)) == 119_680
    for _ in range(2):
        planning.plan_items(runs[0])
    assert runs[0].items.count() == 7_040


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "nonsense"], "not a preset, a hub id or a folder. Presets: sd-1.5"),
        (["--shard", "4/3"], "--shard takes a part"),
        (["--shard", "0/0"], "--shard takes a part"),
        (["--images-per-prompt", "0"], "from 1 to 1,000"),
        (["--max-requests", "0"], "cap on requests must be from 1"),
        (["--batch-size", "0"], "at least 1"),
        (["--setting", "steps"], "NAME=VALUE"),
        (["--setting", "seed=1"], "Tropescope sets it"),
        (["--round", " "], "A round needs a name"),
    ],
)
def test_a_mistake_plans_nothing(study, prompts, stability, options, cause):
    with pytest.raises(CommandError, match=cause):
        generate(*options)
    assert not study.rounds.exists()


def test_without_prompts_or_the_extra_it_says_what_to_do(study, stability, monkeypatch):
    with pytest.raises(CommandError, match="no prompts"):
        generate()
    Prompt.objects.create(study=study, text="A baker")
    monkeypatch.setattr(base, "find_spec", lambda module: None)
    with pytest.raises(CommandError, match="bin/start --with models"):
        generate(model="sdxl")


def test_the_operator_can_price_add_and_limit_models(models_file):
    models_file(
        'allowed = ["sd-1.5", "ours"]\n[hardware]\nbatch_size = 4\n[models."sd-1.5"]\nprice = 0.002\n'
        '[models.ours]\nprovider = "diffusers"\nsource = "/models/ours"'
    )
    catalogue = load_catalogue()
    assert (list(catalogue.allowed), catalogue.hardware.batch_size) == (["sd-1.5", "ours"], 4)
    assert (str(catalogue.allowed["sd-1.5"].price), catalogue.resolve("sdxl").name) == ("0.0020", "sdxl")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("allowed = [", "models.toml: Invalid value"),
        ('allowed = ["sdx"]', "“sdx”, for which there is no model"),
        ("[models.sd-1.5]\nprice = 1", "A name with a dot needs quotes"),
        ('[models.ours]\nsource = "a/b"', "needs a source, and a provider"),
        ('[models.sdxl]\nprice = "1"', "wrong kind of value"),
        ('[hardware]\noffload = "disk"', "should be none, model or sequential"),
    ],
)
def test_a_fault_in_the_operators_file_is_named(models_file, text, cause):
    models_file(text)
    with pytest.raises(UserError, match=cause):
        load_catalogue()
