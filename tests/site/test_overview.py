from tests.factories import code_everything, hand_out, make_images


def standings(client):
    return {step.label: step.standing for step in client.get("/studies/audit/").context["steps"]}


def test_the_checklist_follows_the_study_and_claims_no_review(study, paula, ada, client_of):
    client = client_of(paula)
    assert standings(client)["Import or generate images"] == "Next"
    make_images(study, 2)
    assert standings(client)["Assign images to coders"] == "Next"
    hand_out(study, 1)
    assert (standings(client)["Follow the coding"], standings(client)["Check agreement"]) == ("Next", "Later")
    code_everything(ada)
    done = standings(client)
    assert (done["Follow the coding"], done["Check agreement"], done["Make the report"]) == ("Done", "Ready", "Ready")
    assert done["Review the codebook with your team"] == done["Record your analysis plan"] == "Advised"
