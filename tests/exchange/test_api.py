import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from studies import accounts
from studies.jobs.running import work_on
from studies.tables import read_table
from tests.exchange.helpers import answers_in
from tests.factories import hand_out, make_image, make_member, make_rating, picture
from tests.routes import all_routes
from tropescope.api import rounds

STUDY = "/api/v1/studies/audit/"
JSON = "application/json"


def with_token(member):
    return Client(headers={"Authorization": f"Token {accounts.create_token(member.user, None)}"})


@pytest.fixture
def api(paula):
    return with_token(paula)


def test_the_document_is_valid_and_covers_every_route(client, db):
    document = client.get("/api/v1/openapi.json").json()
    validate_schema(document)
    assert not GENERATOR_STATS
    routes = [route for route in all_routes() if route.name.startswith("api:") and route.name != "api:openapi"]
    assert len(document["paths"]) == len(routes)
    page = client.get("/api/").text
    assert all(path in page for path in document["paths"])
    assert not re.search(r'(src|href)="(https?:)?//', page)


def test_a_study_goes_from_creation_to_export(api):
    made = api.post("/api/v1/studies/", {"study": "new", "codebook": "code\nhat"}, JSON)
    assert (made.status_code, made.json()["role"]) == (201, "pi")
    base = "/api/v1/studies/new/"
    assert api.get(f"{base}codebooks/").json()["results"][0]["codes"][0]["code"] == "hat"
    content, manifest = picture(), b"file,condition,pair\na.png,blind,p1"
    files = {"pictures": SimpleUploadedFile("a.png", content), "manifest": SimpleUploadedFile("m.csv", manifest)}
    assert api.post(f"{base}imports/images/", files | {"round": "one"}).json()["counts"]["New images"] == 1
    (image,) = api.get(f"{base}images/", {"condition": "blind"}).json()["results"]
    assert (image["round"], image["model"], api.get(image["file_url"]).getvalue()) == ("one", None, content)

    api.post(f"{base}ratings/", {"ratings": [{"image": "a.png", "coder": "kim", "answers": {"hat": "yes"}}]}, JSON)
    sheet = {"files": SimpleUploadedFile("s.csv", b"image,H\na,nein"), "column": "H=hat@lee", "no": "nein"}
    assert api.post(f"{base}imports/sheets/", sheet).json()["changes"]
    assert answers_in("new") == {("a.png", "kim", "hat"): "yes", ("a.png", "lee", "hat"): "no"}
    listed = api.get(f"{base}ratings/")
    assert [rating["answers"] for rating in listed.json()["results"]] == [{"hat": "yes"}, {"hat": "no"}]
    assert "kim" not in listed.text

    job = api.post(f"{base}exports/", {"format": "parquet"}, JSON).json()
    assert (job["state"], job["file_url"]) == ("waiting", None)
    work_on(job["id"])
    exported = api.get(api.get(f"{base}jobs/{job['id']}/").json()["file_url"]).getvalue()
    streamed = api.get(f"{base}exports/ratings.csv", headers={"Accept": "text/csv"}).getvalue()
    assert [row.cells for row in read_table(exported)] == [row.cells for row in read_table(streamed)] != []


def test_filters_take_any_case_unless_the_study_spells_a_name_in_several(api, study):
    for name, model, condition in [("a", "Écru XL", "autism"), ("b", "flux", "autism"), ("c", "FLUX", "control")]:
        make_image(study, name, model=model, condition=condition, content=False)

    def found(**filters):
        return "".join(image["image"] for image in api.get(f"{STUDY}images/", filters).json()["results"])

    assert [found(model=model) for model in ("écru  xl", "FLUX", "Flux", "other")] == ["a", "c", "bc", ""]
    assert (found(model="Flux", condition="Autism"), found(image="b"), found(image="B")) == ("b", "b", "")
    assert api.get(f"{STUDY}prompts/", {"condition": "Control"}).json()["count"] == 1


@pytest.mark.parametrize("name", ["Pair", "x" * 101])
def test_the_page_and_the_api_refuse_the_same_tag_names(api, paula, client_of, name):
    assert "A tag needs a name" in api.post(f"{STUDY}prompts/", {"prompt": "A", "tags": {name: "b"}}, JSON).text
    sent = {"text": "A", "condition": "autism", "tags": f"{name}: b"}
    assert "A tag needs a name" in client_of(paula).post("/studies/audit/prompts/new/", sent).text


def test_prompts_are_added_paged_edited_and_removed(api, study):
    ids = [api.post(f"{STUDY}prompts/", {"prompt": f"A person {n}", "pair": "p"}, JSON).json()["id"] for n in range(5)]
    seen, url = [], f"{STUDY}prompts/?page_size=2"
    while url:
        page = api.get(url).json()
        seen, url = [*seen, [prompt["id"] for prompt in page["results"]]], page["next"]
    assert seen == [ids[:2], ids[2:4], ids[4:]]
    edited = api.put(f"{STUDY}prompts/{ids[0]}/", {"prompt": "B", "condition": "Control", "tags": {"A b": "c"}}, JSON)
    assert (edited.json()["condition"], edited.json()["tags"]) == ("control", {"a_b": "c"})
    assert api.delete(f"{STUDY}prompts/{ids[1]}/").status_code == 204
    assert study.prompts.count() == 4
    assert api.get(f"{STUDY}prompts/?page_size=1001").status_code == 400


def test_a_round_is_started_cancelled_and_renamed(api, study, monkeypatch):
    monkeypatch.setattr("generation.runs.starting.obstacle_for_pages", lambda preset: "")
    api.post(f"{STUDY}prompts/", {"prompt": "A person"}, JSON)
    assert "no preset" in api.post(f"{STUDY}rounds/", {"name": "one", "models": ["/a/folder"]}, JSON).json()["detail"]
    asked = {"name": "one", "models": [next(iter(rounds.load_catalogue().allowed))], "images_per_prompt": 3}
    round = api.post(f"{STUDY}rounds/", asked, JSON).json()
    assert round["runs"][0]["planned"] == 3
    assert api.post(f"{STUDY}jobs/{round['runs'][0]['job']}/cancel/").json()["state"] == "cancelled"
    assert api.put(f"{STUDY}rounds/{round['id']}/", {"name": "two", "date": None}, JSON).json()["name"] == "two"


def test_a_pi_who_still_codes_must_ask_to_be_unblinded(study, ada):
    pi = make_member(study, "pia", "pi", takes_assignments=True)
    image = make_image(study, "a.png")
    make_rating(ada, image, {"puzzle": "yes"})
    hand_out(study, 2)
    api = with_token(pi)
    for path in ("images/", f"images/{image.pk}/", f"images/{image.pk}/file/", "ratings/", "exports/images.csv"):
        assert api.get(STUDY + path).status_code == 409
    assert api.post(f"{STUDY}exports/", {"format": "archive"}, JSON).status_code == 409
    assert not pi.exposures.exists()
    assert api.get(f"{STUDY}ratings/?unblind=true").json()["count"] == 1
    assert pi.exposures.get().image == image
    assert study.events.filter(action="unblinding.accepted").count() == 1


def test_only_the_pi_who_asked_gets_an_export(api, study):
    job = api.post(f"{STUDY}exports/", {"format": "qdc"}, JSON).json()["id"]
    work_on(job)
    other = with_token(make_member(study, "pia", "pi"))
    assert other.get(f"{STUDY}jobs/{job}/").json()["file_url"] is None
    assert other.get(f"{STUDY}jobs/{job}/file/").status_code == 404


def test_a_coder_sees_only_their_studies_and_creates_none(ada, otto):
    api = with_token(ada)
    assert [study["study"] for study in api.get("/api/v1/studies/").json()["results"]] == ["audit"]
    assert api.post("/api/v1/studies/", {"study": "new"}, JSON).status_code == 403


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(paula, ada, client_of):
    page = client_of(paula)
    secret = re.search("[0-9a-f]{40}", page.post("/preferences/tokens/", {"label": "R"}).text)[0]
    api, revoke = Client(headers={"Authorization": f"Token {secret}"}), {"revoke": paula.user.tokens.get().pk}
    assert secret not in page.get("/preferences/tokens/").text
    client_of(ada).post("/preferences/tokens/", revoke)
    assert api.get(STUDY).status_code == 200
    page.post("/preferences/tokens/", revoke)
    assert api.get(STUDY).status_code == 401


def test_empty_filters_are_no_filters(api):
    assert api.get(f"{STUDY}stereotyping/?successors=&without_tags=").json() == api.get(f"{STUDY}stereotyping/").json()


def test_a_token_revokes_itself(api):
    assert api.delete("/api/v1/tokens/current/").status_code == 204
    assert api.get(STUDY).status_code == 401
