from django.apps import apps

from coding import team
from coding.assigning import handing_on, queues
from coding.assigning.handout import cover, release
from coding.models import Assignment, Rating
from studies.jobs.running import work_on
from studies.models import BulkWrite, User
from tests.factories import code, hand_out, make_images, make_member, make_rating, make_study, waiting

WITHDRAW = {"leave": "", "understood": "on"}


def whole_database():
    return repr(
        [list(model._base_manager.values()) for model in apps.get_models() if model._meta.app_label != "sessions"]
    )


def test_withdrawing_hands_open_images_on_and_keeps_the_answers(world, client_of):
    kim, client, ratings = make_member(world.study, "kim"), client_of(world.coder), Rating.objects.count()
    left = {each.image for each in waiting(world.coder) if each.batch.kind == "main"}
    client.post("/studies/audit/coding/taking-part/", WITHDRAW)
    assert left <= {each.image for each in waiting(kim)}
    assert Rating.objects.count() == ratings
    assert client.get("/studies/audit/coding/").status_code == 404
    assert client.get(f"/api/v1/assignments/{world.rated_assignment.pk}/").status_code == 404


def test_many_images_are_handed_on_by_a_job_that_can_run_twice(study, ada, monkeypatch):
    monkeypatch.setattr(handing_on, "GAPS_AT_ONCE", 3)
    images = make_images(study, 12)
    hand_out(study, 1)
    for assignment in waiting(ada)[:5]:
        code(assignment)
    kim = make_member(study, "kim")

    team.leave(ada, ada, erase_ratings=True)
    assert waiting(ada) == waiting(kim) == []
    for _ in range(2):
        study.jobs.update(state="waiting")
        for job in study.jobs.all():
            work_on(job.pk)
        assert {job.state for job in study.jobs.all()} == {"done"}
        assert sorted(each.image_id for each in waiting(kim)) == [image.pk for image in images]
        assert queues.workload_of(kim).remaining == 12


def test_handing_on_again_and_again_does_not_stretch_a_queue_without_bound(study, ada):
    make_images(study, 40)
    hand_out(study, 1)
    for _ in range(30):
        middle = Assignment.objects.filter(pk__in=[each.pk for each in waiting(ada)[1:-1]])
        cover(study, release(middle))
    assert len(waiting(ada)) == 40
    assert waiting(ada)[-1].position <= (40 + 30) * queues.GAP


def test_only_ratings_point_to_an_assignment():
    """Erasure deletes assignments without Django's cascade."""
    pointing = [field for field in Assignment._meta.get_fields(include_hidden=True) if field.auto_created]
    assert [field.related_model for field in pointing] == [Rating]


def test_erasing_an_identity_leaves_no_trace_of_it_and_keeps_the_answers(world, client_of):
    traces = ["'ada'", "autistic'", world.coder.pseudonym, "My own note", "A fidget toy", "I read them as an adult."]
    assert all(trace in whole_database() for trace in traces)
    ratings = Rating.objects.count()
    page = client_of(world.coder).post(
        "/studies/audit/coding/taking-part/", WITHDRAW | {"erase_identity": "on"}, follow=True
    )
    assert "You have withdrawn" in page.text
    assert [trace for trace in traces if trace in whole_database()] == []
    assert Rating.objects.count() == ratings


def test_erasure_keeps_an_account_that_another_study_uses(study, paula, ada, client_of):
    make_member(make_study("second"), "ada")
    client_of(paula).post(f"/studies/audit/team/{ada.pk}/", WITHDRAW | {"erase_identity": "on"})
    assert [each.study.slug for each in User.objects.get(username="ada").memberships.all()] == ["second"]


def test_erased_ratings_are_gone_and_their_images_go_to_someone_else(world, client_of):
    kim = make_member(world.study, "kim")
    client_of(world.pi).post(f"/studies/audit/team/{world.coder.pk}/", WITHDRAW | {"erase_ratings": "on"})
    assert not Rating.objects.filter(assignment__member=world.coder).exists()
    assert world.rated_assignment.image in [each.image for each in waiting(kim)]
    assert client_of(world.pi).get(f"/studies/audit/browse/{world.decided.image_id}/").status_code == 200


def test_the_only_pi_cannot_leave_or_step_down(paula, client_of):
    client = client_of(paula)
    assert "only PI" in client.post("/studies/audit/coding/taking-part/", WITHDRAW).text
    assert "only PI" in client.post(f"/studies/audit/team/{paula.pk}/", {"role": "coder"}).text


def test_a_member_names_their_own_groups_and_the_log_does_not_repeat_them(ada, client_of):
    client_of(ada).post("/studies/audit/coding/taking-part/", {"groups": "Deaf,  Wheelchair   user"})
    ada.refresh_from_db()
    assert ada.groups == ["deaf", "wheelchair user"]
    assert "deaf" not in str(list(ada.study.events.values()))


def test_consent_keeps_the_briefing_that_was_agreed_to(paula, ada, client_of):
    form = {"title": "T", "briefing": "New words.", "contact": "Dr Example", "seconds_per_image": 20, "image_size": 512}
    client_of(paula).post("/studies/audit/settings/", form)
    page = client_of(ada).get("/studies/audit/coding/briefing/").text
    assert ("New words." in page, "Dr Example" in page) == (False, True)


def test_erasure_leaves_no_assignment_of_a_running_import_without_its_rating(study, ada):
    (image,) = make_images(study, 1)
    staged = make_rating(ada, image, {"blue": "yes"}).assignment
    write = BulkWrite.objects.create(study=study, action="ratings.imported")
    Assignment.objects.filter(pk=staged.pk).update(bulk_write=write)
    team.leave(ada, ada, erase_ratings=True)
    assert Assignment.including_staged.filter(state="rated").count() == Rating.objects.count()
