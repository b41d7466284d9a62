from coding.team import leave
from tests.factories import code_everything, hand_out, make_images


def standings(client):
    return {step.label: step.standing for step in client.get("/studies/audit/").context["steps"]}


def test_the_checklist_follows_the_study_and_claims_no_review(study, paula, ada, client_of):
    client = client_of(paula)
    assert standings(client)["Add prompts and their controls"] == "Next"
    make_images(study, 2)
    assert standings(client)["Assign images to coders"] == "Next"
    hand_out(study, 1)
    assert (standings(client)["Follow the coding"], standings(client)["Check agreement"]) == ("Next", "Later")
    code_everything(ada)
    done = standings(client)
    assert (done["Follow the coding"], done["Check agreement"], done["Make the report"]) == ("Done", "Ready", "Ready")
    assert done["Review the codebook with your team"] == done["Record your analysis plan"] == "Advised"


def test_new_images_and_those_that_lost_a_coder_are_named_as_short(study, paula, ada, ben, client_of):
    make_images(study, 2)
    hand_out(study, 2)
    assert "short of coders" not in client_of(paula).get("/studies/audit/").text
    make_images(study, 1)
    assert "1 image is short of coders" in client_of(paula).get("/studies/audit/").text
    leave(ben, ben)
    assert "3 images are short of coders" in client_of(paula).get("/studies/audit/").text
