import json

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError

from coding.discussion.adjudication import decide
from coding.models import Assignment, Exposure, Rating
from coding.rating import save_rating
from coding.versions import current_version
from exports.report.snapshots import frozen_report
from generation.models import ImageFile
from studies.errors import UserError
from studies.jobs.running import work_on
from studies.models import Study
from tests.correcting.helpers import carry_out, disclosed, labels
from tests.exchange.helpers import answers_in
from tests.factories import answers, code, hand_out, make_image, make_study, picture, run, waiting
from tests.importing.helpers import bring, exports, undo
from tests.upgrade import outputs
from tests.upgrade.fixtures import load_released_data, released_exports
from tropescope.correcting.excluding import Exclude
from tropescope.moving.undo import preview_undo, undo_import, views

pytestmark = pytest.mark.django_db
MANIFEST = "image,file,round,model,prompt,condition,pair\na,a.png,one,Midjurney,A person,control,work\n"
NEW_CODE = ("--add-codes", "--column", "hat=new")


@pytest.fixture
def image(study):
    return make_image(study, "a", "one", "SDXL", "control", "work", "A person")


def page_of_undo(record):
    return f"/studies/audit/import/{record.pk}/undo/"


def test_undoing_images_takes_their_labels_and_files_but_not_a_file_of_another_study(study):
    before, shared, own = exports(study), picture(), picture()
    kept = make_image(make_study("other"), "x", content=shared).file
    record = bring("import_images", study, f"{MANIFEST}b,b.png,,,,,", pictures={"a.png": own, "b.png": shared})
    path = study.images.get(name="a").file.storage_name
    assert undo(record).goes == [
        "2 images: “a” and “b”",
        "1 round: “one”",
        "1 model: “Midjurney”",
        "1 prompt: “A person”",
    ]
    assert exports(study) == before
    assert list(ImageFile.objects.all()) == [kept]
    assert (default_storage.exists(path), default_storage.exists(kept.storage_name)) == (False, True)
    assert bring("import_images", study, MANIFEST, pictures={"a.png": own})


def test_the_preview_shows_the_replaced_answers_and_notes_that_come_back(study, image, paula, client_of):
    bring("import_ratings", study, "image,coder,puzzle,blue,note\na,kim,yes,no,First thoughts")
    before = exports(study)
    record = bring("import_ratings", study, "image,coder,puzzle,child,note\na,kim,no,no,<b>Wrong</b>", "--replace")
    printed = run("undo_import", "audit", record.pk, "--dry-run")
    assert "Goes: 1 answer\nRestored: 1 answer that it replaced\nRestored: 1 note that it replaced" in printed
    assert "Puzzle pieces No -> Yes" in printed
    assert "note '<b>Wrong</b>' -> 'First thoughts'" in printed

    client = client_of(paula)
    page = client.get(page_of_undo(record)).text
    assert ("First thoughts" in page, "&lt;b&gt;Wrong" in page) == (True, True)
    assert Exposure.objects.filter(member=paula, image=image).exists()
    assert exports(study) != before
    assert "is undone" in client.post(page_of_undo(record), follow=True).text
    assert exports(study) == before
    assert "has already been undone" in client.post(page_of_undo(record), follow=True).text


def test_the_list_of_imports_keeps_an_undone_one_and_knows_no_other_study(study, image):
    first = bring("import_prompts", study, "prompt,condition\nA deaf person,deaf")
    second = bring("import_ratings", study, "image,coder,puzzle\na,kim,yes")
    run("undo_import", "audit", first.pk)
    listed = json.loads(run("imports", "audit", "--format", "json"))
    assert [(each["id"], each["kind"], each["source"], each["undone"]) for each in listed] == [
        (first.pk, "prompts", "table.csv", True),
        (second.pk, "ratings", "table.csv", False),
    ]
    make_study("other")
    for slug, number, cause in [("audit", first.pk, "already been undone"), ("other", second.pk, "has no import")]:
        with pytest.raises(CommandError, match=cause):
            run("undo_import", slug, number)


def test_a_coders_work_stands_in_the_way_and_the_page_offers_correction(study, paula, ada, client_of):
    record = bring("import_images", study, MANIFEST, pictures={"a.png": picture()})
    hand_out(study, 1)
    assert "in a coder’s queue" in preview_undo(record).obstacles[0]
    code(waiting(ada)[0])
    before, client = exports(study), client_of(paula)
    page = client.post(page_of_undo(record), follow=True).text
    assert "1 image is coded in Tropescope: “a”." in page
    assert f"/browse/?import={record.pk}" in page
    assert exports(study) == before


def test_images_that_nobody_coded_can_be_undone_once_they_have_left_the_queues(study, ada):
    record = bring("import_images", study, MANIFEST, pictures={"a.png": picture()})
    hand_out(study, 1)
    carry_out(Exclude, study, [study.images.get().pk], "Wrong folder")
    undo(record)
    assert (study.images.exists(), waiting(ada), study.batches.exists()) == (False, [], False)


def test_a_later_import_or_decision_stands_in_the_way(study, paula):
    images = bring("import_images", study, MANIFEST, pictures={"a.png": picture()})
    ratings = bring("import_ratings", study, "image,coder,puzzle\na,kim,yes\na,lee,no")
    with pytest.raises(UserError, match=f"Import {ratings.pk} .table.csv. rates its images. Undo that one first"):
        undo_import(images, None)
    decide(paula, study.images.get(), current_version(study).by_key["puzzle"], "yes", "It is on the shirt.")
    assert preview_undo(ratings).obstacles == ["1 image is decided by the team, on these answers: “a”."]


def test_a_coder_gets_back_an_image_that_an_import_answered_unless_they_have_changed_it(study, image, ada):
    hand_out(study, 1)
    record = bring("import_ratings", study, "image,coder,puzzle\na,ada,yes")
    assert waiting(ada) == []
    assert undo(record).restored == ["1 image in coders’ queues"]
    (assignment,) = waiting(ada)

    record = bring("import_ratings", study, "image,coder,puzzle\na,ada,yes")
    code(assignment)
    assert preview_undo(record).obstacles == ["1 image is rated by answers that a coder has changed since: “a”."]


def test_an_import_that_replaced_a_coders_own_answer_gives_it_back(study, image, ada):
    hand_out(study, 1)
    code(waiting(ada)[0], note="Mine", puzzle="yes")
    before = exports(study)
    undo(bring("import_ratings", study, "image,coder,puzzle,note\na,ada,no,Theirs", "--replace"))
    assert exports(study) == before


def test_a_code_stays_if_a_coder_has_answered_it(study, image, ada):
    hand_out(study, 1)
    record = bring("import_sheet", study, "image,coder,hat\na,kim,yes\na,lee,no", *NEW_CODE)
    code(waiting(ada)[0], hat="yes")
    assert undo(record).stays == ["the code “hat”, since it is answered in 1 rating"]
    assert {key: value for key, value in answers_in(study).items() if key[2] == "hat"} == {("a", "ada", "hat"): "yes"}


def test_an_answer_that_waited_on_a_device_is_saved_after_its_code_has_gone(study, image, ada):
    hand_out(study, 1)
    record = bring("import_sheet", study, "image,coder,hat\na,kim,yes\na,lee,no", *NEW_CODE)
    unsent, version = answers(study, puzzle="yes"), current_version(study).number
    undo(record)
    save_rating(Assignment.objects.get(member=ada), unsent, version_number=version)
    assert answers_in(study)["a", "ada", "puzzle"] == "yes"


def test_a_corrected_manifest_keeps_ratings_is_disclosed_and_can_be_undone(study, image):
    bring("import_ratings", study, "image,coder,puzzle\na,kim,yes")
    before, manifest = exports(study), "image,model,condition\na,FLUX,autism"
    with pytest.raises(CommandError, match="import again with the “correct” option"):
        bring("import_images", study, manifest)
    record = bring("import_images", study, manifest, "--correct")
    assert labels(study, "model", "condition", "prompt") == {"a": ("FLUX", "autism", "A person")}
    assert (list(study.generators.values_list("name", flat=True)), Rating.objects.count()) == (["FLUX"], 1)
    assert {"what": "model", "old": "SDXL", "new": "FLUX", "images": 1} in study.events.latest("id").details["changes"]
    assert "model" in disclosed(study)
    undo(record)
    assert (exports(study) | {"models of rounds": []}, disclosed(study)) == (before, "")


def test_a_snapshot_keeps_what_an_undo_takes_away(study, image, blank_figures, tmp_path):
    record = bring("import_ratings", study, "image,coder,puzzle\na,kim,yes\na,lee,no")
    run("report", "audit", "--output", tmp_path / "frozen.html", "--freeze", "First")
    frozen = frozen_report(study.snapshots.get())
    undo(record)
    assert frozen_report(study.snapshots.get()) == frozen
    run("report", "audit", "--output", tmp_path / "again.html", "--snapshot", "First")
    assert (tmp_path / "again.html").read_text() == (tmp_path / "frozen.html").read_text()


def test_a_program_lists_and_undoes_imports_by_the_api(study, image, paula, client_of):
    client, imports = client_of(paula), "/api/v1/studies/audit/imports/"
    bring("import_ratings", study, "image,coder,puzzle\na,kim,yes")
    url = f"{imports}{client.get(imports).json()['results'][0]['id']}/undo/"
    assert "1 answer" in client.post(url, {"dry_run": True}, "application/json").json()["goes"]
    assert answers_in(study)
    assert [client.post(url, {}, "application/json").status_code for _ in range(2)] == [200, 400]
    assert (answers_in(study), client.get(imports).json()["results"][0]["undone"]) == ({}, True)


def test_a_large_undo_is_a_job(study, image, paula, client_of, monkeypatch):
    monkeypatch.setattr(views, "LARGE", 0)
    record = bring("import_ratings", study, "image,coder,puzzle\na,kim,yes")
    client_of(paula).post(page_of_undo(record))
    assert answers_in(study)
    work_on(study.jobs.get().pk)
    assert (study.jobs.get().state, answers_in(study)) == ("done", {})


@pytest.mark.django_db(transaction=True)
def test_imports_of_the_first_release_are_undone_where_their_records_allow():
    load_released_data()
    study, steps = Study.objects.get(slug="imports"), released_exports("steps")
    *_, completing, ratings, replacing, codes, sheet = study.imports.all()
    for records, step in [([sheet, codes], 5), ([replacing], 4), ([ratings], 3)]:
        for record in records:
            undo(record)
        assert list(outputs.differences(steps[step]["before"], outputs.tables("imports"))) == []
    with pytest.raises(UserError, match="An earlier version of Tropescope made this import"):
        undo_import(completing, None)
