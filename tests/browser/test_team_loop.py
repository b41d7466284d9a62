import pytest

from coding.models import Assignment
from tests.browser.steps import at_image, click, open_screen, press, sees, stored
from tests.factories import make_images

pytestmark = pytest.mark.browser


def hand_out(pi, link, **fields):
    click(pi, "Batches")
    click(pi, link)
    for label, value in fields.items():
        pi.get_by_label(label).fill(value)
    click(pi, "Show a preview")
    click(pi, "Assign")
    sees(pi, "Made ")


def code_images(page, first, keys_by_image):
    page.goto("/studies/audit/coding/next/")
    for number in range(first, first + len(keys_by_image)):
        press(page, keys_by_image[Assignment.objects.get(pk=at_image(page, number)).image] + "r⏎")
    sees(page, "You have no more images to code")


def test_calibration_a_codebook_change_main_coding_and_adjudication(page_of, study, paula, ada, ben):
    images = make_images(study, 4)
    pi, first, second = page_of(paula), page_of(ada), page_of(ben)
    pi.goto("/studies/audit/")

    def results(name):
        return pi.request.get(f"/api/v1/studies/audit/{name}/").json()

    hand_out(pi, "Start a calibration", **{"Number of images": "1"})
    trial = ada.assignments.get().image
    code_images(first, 1, {trial: "5"})
    code_images(second, 1, {trial: ""})
    click(first, "Discussion")
    click(first, "Calibration image 1")
    first.get_by_label("Add a comment").fill("Does the sky count?")
    click(first, "Post the comment")
    sees(first, "Does the sky count?")
    click(pi, "Discussion")
    click(pi, "Calibration image 1")
    sees(pi, "Does the sky count?")
    assert results("agreement")["codes"]["blue"]["ratings"] == 0

    pi.locator("tr.marked").get_by_role("link").click()
    pi.get_by_label("What does not count").fill("The sky.")
    pi.get_by_label("No. The meaning changes").check()
    click(pi, "Save to the draft")
    click(pi, "Publish the changes")
    sees(pi, "Version 2 is published")

    hand_out(pi, "Assign main coding")
    split, both, neither = (image for image in images if image != trial)
    open_screen(first, 2)
    first.locator("[data-code=blue] summary").click()
    sees(first, "The sky.")
    code_images(first, 2, {split: "5", both: "5", neither: ""})
    code_images(second, 2, {split: "", both: "5", neither: ""})
    agreement = results("agreement")["codes"]
    assert (agreement["blue"]["ratings"], agreement["blue"]["percent_agreement"]["estimate"]) == (
        6,
        pytest.approx(2 / 3),
    )
    assert results("stereotyping")["groups"][0]["mean"]["estimate"] == pytest.approx(1.5 / 3)

    click(pi, "Discussion")
    click(pi, "Disagreements")
    name = pi.get_by_role("rowheader").inner_text()
    click(pi, name)
    pi.get_by_label("No", exact=True).check()
    pi.get_by_label("Reason").fill("It is only the sky.")
    click(pi, "Save and stay here")
    sees(pi, "ada answered Yes")
    assert results("agreement")["codes"] == agreement
    assert results("stereotyping")["groups"][0]["mean"]["estimate"] == pytest.approx(1 / 3)

    for link in ("Your coding", "Decisions on your images", name):
        click(first, link)
    first.get_by_text("Record a dissent").click()
    first.get_by_label("How you read the image").fill("The coat is blue too.")
    click(first, "Save my dissent")
    sees(first, "Dissent from ada")
    own = ada.assignments.get(image=split)
    first.goto(f"/assignments/{own.pk}/")
    at_image(first, own.number)
    press(first, "5⏎")
    sees(first, "You have no more images to code")
    assert stored(own.pk) == (set(), 2)
    assert results("agreement")["codes"] == agreement
