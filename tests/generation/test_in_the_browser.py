import pytest

from studies import uploads
from studies.jobs.models import Lane
from studies.jobs.worker import working

pytestmark = pytest.mark.browser


@pytest.fixture
def page(paula, page_of):
    with working(Lane.values):
        yield page_of(paula)


def click(page, name):
    page.get_by_role("button", name=name).click()


def test_a_pi_generates_a_baseline_resumes_it_and_repeats_it_on_a_newer_model(stability, study, page):
    stability.rule = lambda call: stability.refusal() if call.body["prompt"] == "visualize autism" else None
    page.goto("/studies/audit/prompts/")
    click(page, "Add the Autism set")
    page.get_by_role("link", name="Generate").click()
    page.get_by_role("link", name="Plan a new round").click()
    page.get_by_label("Name of the round").fill("baseline")
    page.get_by_label("Most requests").fill("5")
    page.get_by_label("Stable Image Core").check()
    page.get_by_text("Choose by tag").click()
    page.get_by_label("theme=abstract concept").check()
    click(page, "Review the plan")
    page.get_by_label("Name in results").fill("Stability")
    page.get_by_label("Price of one image").fill("0.03")
    page.keyboard.press("Enter")
    page.get_by_text("0.15 USD").wait_for()
    assert stability.calls == []

    click(page, "Start generating at most 5 of 18 images")
    page.get_by_label("Most requests in all").fill("")
    click(page, "Resume")
    page.get_by_text("Complete", exact=True).wait_for()
    page.get_by_role("cell", name="visualize autism", exact=True).wait_for()

    page.get_by_role("link", name="Repeat this round").click()
    page.get_by_label("Name of the round").fill("follow-up")
    page.get_by_label("Stable Image Core").uncheck()
    page.get_by_label("Stable Image Ultra").check()
    click(page, "Review the plan")
    page.get_by_label("Name in results").fill("Stability")
    click(page, "Update the cost")
    page.get_by_text("Stability is now ultra, where it was core.").wait_for()
    click(page, "Start generating 18 images")
    page.get_by_text("Complete", exact=True).wait_for()
    assert [round.images.filter(model__name="Stability").count() for round in study.rounds.all()] == [17, 17]


@pytest.mark.parametrize("as_job", [False, True])
def test_a_chosen_folder_is_imported_with_its_paths(study, page, folder, monkeypatch, as_job):
    if as_job:
        monkeypatch.setattr(uploads, "LARGE_BYTES", 0)
    manifest = "file,model\nsd/1.png,SD\nflux/1.png,FLUX"
    page.goto("/studies/audit/images/import/")
    page.get_by_label("Or a whole folder").set_input_files(
        folder({"sd/1.png": None, "flux/1.png": None, "manifest.csv": manifest})
    )
    click(page, "Show a preview")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_text("Imported. New images: 2").wait_for()
    assert dict(study.images.values_list("name", "model__name")) == {"sd/1.png": "SD", "flux/1.png": "FLUX"}
    assert study.jobs.count() == (2 if as_job else 0)
