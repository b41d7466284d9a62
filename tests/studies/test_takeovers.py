"""Ways to another study through someone's account, and the honest steps that look like them."""

import re
from importlib import import_module
from pathlib import Path

import pytest
from axes.models import AccessAttempt
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.test import Client

from coding import team
from studies import accounts, members
from studies.errors import UserError
from studies.models import User
from tests.factories import PASSWORD, make_member, make_study, run

FIRST, SECOND = "the first password", "the second password"


@pytest.fixture
def invite(client_of):
    def link_or_none(pi, username, role="coder"):
        form = {"username": username, "role": role, "same_person": "on"}
        page = client_of(pi).post(f"/studies/{pi.study.slug}/team/", form)
        found = re.search(r'id="link"[^>]* value="(\S+)"', page.text)
        return found and found[1]

    return link_or_none


def use(link, password=FIRST, current=""):
    client = Client()
    client.reply = client.post(link, {"password": password, "again": password, "current": current})
    return client


def studies_of(client):
    return sorted(row["study"] for row in client.get("/api/v1/studies/").json().get("results", []))


def with_token(username):
    return Client(headers={"Authorization": f"Token {run('create_token', username).strip()}"})


def test_a_pi_gets_no_link_for_someone_who_left_another_study(study, paula, otto, invite):
    former = make_member(study, "pat", "pi")
    team.leave(former, former)
    assert invite(otto, "pat") is None
    with pytest.raises(UserError, match="or once had"):
        accounts.invite(otto.study.members.get(name="pat"), otto)


def test_whoever_made_an_account_gains_nothing_when_another_study_invites_that_name(paula, otto, invite):
    squatter = use(invite(otto, "kim"))
    token = with_token("kim")
    link = invite(paula, "kim", "pi")
    assert studies_of(squatter) == studies_of(token) == ["other"]
    assert "password is wrong" in use(link, SECOND, current="a guess").reply.text
    assert studies_of(squatter) == ["other"]


def test_a_coder_joins_a_second_study_with_the_link_and_a_password_that_only_they_know(paula, otto, invite):
    earlier = use(invite(otto, "kim"))
    link = invite(paula, "kim")
    assert "differs from the current" in use(link, FIRST, current=FIRST).reply.text
    assert studies_of(use(link, SECOND, current=FIRST)) == ["audit", "other"]
    assert studies_of(earlier) == []
    assert Client().get(link).status_code == 404


def test_someone_invited_by_two_studies_at_once_can_join_both(paula, otto, invite):
    first, second = invite(otto, "kim"), invite(paula, "kim")
    use(first)
    assert studies_of(use(second, SECOND, current=FIRST)) == ["audit", "other"]


def test_guesses_at_a_join_link_are_limited(paula, otto, invite):
    use(invite(otto, "kim"))
    link = invite(paula, "kim")
    for _ in range(10):
        use(link, SECOND, current="a guess")
    assert use(link, SECOND, current=FIRST).reply.status_code == 429
    stored = repr(list(AccessAttempt.objects.values()))
    assert [secret for secret in (link.split("/")[-2], SECOND, "a guess") if secret in stored] == []


def test_a_pi_adds_their_own_coder_to_a_second_study_and_can_still_reset_them(paula, invite):
    second = members.add_member(make_study("second"), None, "paula", "pi")
    kim = use(invite(paula, "kim"))
    assert invite(second, "kim") is None
    assert studies_of(kim) == ["audit", "second"]
    assert studies_of(use(accounts.invite(second.study.members.get(name="kim"), second), SECOND)) == ["audit", "second"]


def test_an_account_that_was_set_up_from_a_stolen_one_is_not_trusted_after_the_recovery(study, paula, invite):
    second = members.add_member(make_study("second"), None, "paula", "pi")
    thief = use(invite(paula, "kim"))
    use(run("reset_password", "paula").strip())
    second.user.refresh_from_db()
    assert "/join/" in invite(second, "kim")
    assert studies_of(thief) == ["audit"]


def test_an_account_with_no_study_left_cannot_be_claimed(ada, otto, invite):
    ada.study.members.update(user=None)
    assert "/join/" in invite(otto, "ada")
    assert not accounts.may_set_password(otto.user, User.objects.get(username="ada"))


def test_a_pi_gets_no_link_for_someone_who_may_create_studies(study, paula, ada):
    User.objects.filter(pk=ada.user_id).update(led_a_deleted_study=True)
    with pytest.raises(UserError, match="rights outside your studies"):
        accounts.invite(ada, paula)


def test_the_command_takes_an_account_back_from_another_studys_pi(study, otto, invite, capsys):
    squatter, token = use(invite(otto, "kim")), with_token("kim")
    call_command("add_member", "audit", "kim", "--role", "pi")
    printed = capsys.readouterr()
    assert "it has been ended" in printed.err
    assert studies_of(squatter) == studies_of(token) == []
    assert studies_of(use(printed.out.strip(), SECOND)) == ["audit", "other"]


def test_the_command_leaves_alone_an_account_that_only_the_operator_set_up(ada, otto, client_of):
    client, token = client_of(ada), with_token("ada")
    run("add_member", "other", "ada", "--role", "coder")
    assert studies_of(client) == studies_of(token) == ["audit", "other"]


@pytest.mark.parametrize("step", ["removed", "demoted"])
def test_a_former_pis_links_stay_dead_when_they_are_a_pi_again(study, paula, otto, invite, step):
    pat = make_member(study, "pat", "pi")
    use(invite(otto, "lee"))
    links = [invite(pat, "kim"), invite(pat, "lee")]
    if step == "removed":
        team.leave(pat, paula)
    else:
        team.update_member(pat, paula, role="coder", groups=[], takes_assignments=True, may_adjudicate=False)
    members.add_member(study, paula, "pat", "pi")
    assert [Client().get(link).status_code for link in links] == [404, 404]


def test_removing_someone_ends_their_link_to_join(paula, otto, invite):
    use(invite(otto, "kim"))
    link = invite(paula, "kim")
    team.leave(paula.study.members.get(name="kim"), paula)
    assert Client().get(link).status_code == 404


def test_the_right_to_adjudicate_does_not_come_back_unasked(study, paula, invite):
    team.leave(make_member(study, "pat", "pi"), paula)
    study.members.create(name="restored", pseudonym="coder-rrrr", role="pi", may_adjudicate=True)
    for name in ("pat", "restored"):
        invite(paula, name)
        assert not study.members.get(name=name).sees_disagreements


def test_a_reset_ends_logins_tokens_and_the_links_that_the_account_made(paula, client_of, invite):
    made, link = invite(paula, "kim"), accounts.invite(paula, None)
    login, token = client_of(paula), with_token("paula")
    use(link)
    assert studies_of(login) == studies_of(token) == []
    assert Client().get(made).status_code == 404


def test_the_reset_command_shuts_out_logins_and_tokens_before_its_link_is_used(ada, client_of):
    login, token = client_of(ada), with_token("ada")
    run("reset_password", "ada")
    assert studies_of(login) == studies_of(token) == []


def test_a_request_that_began_before_a_reset_leaves_no_way_in(ada):
    stale = User.objects.get(pk=ada.user_id)
    use(accounts.invite(ada, None))
    with pytest.raises(UserError, match="just been changed"):
        accounts.create_token(stale, stale)
    with pytest.raises(UserError, match="just been changed"):
        accounts.change_password(stale, PASSWORD, SECOND)


def test_a_person_sees_and_ends_their_own_logins_and_nobody_elses(ada, ben, client_of):
    phone = Client(headers={"User-Agent": "Mozilla/5.0 (Android 15; Mobile; rv:140.0) Gecko/140.0 Firefox/140.0"})
    phone.post("/login/", {"username": "ada", "password": PASSWORD})
    laptop, colleague = client_of(ada), client_of(ben)
    page = laptop.get("/preferences/tokens/").text
    assert "Firefox on Android" in page
    assert phone.session.session_key not in page
    (handle,) = re.findall(r'name="end" value="(\w+)"', page)
    colleague.post("/preferences/tokens/", {"end": handle})
    assert studies_of(phone) == ["audit"]
    laptop.post("/preferences/tokens/", {"end": handle})
    third = client_of(ada)
    laptop.post("/preferences/tokens/", {"end": "others"})
    assert [studies_of(each) for each in (phone, third, laptop, colleague)] == [[], [], ["audit"], ["audit"]]


def test_the_upgrade_reads_from_the_log_who_could_be_holding_an_account(paula, ada, otto, invite):
    use(invite(otto, "kim"))
    use(accounts.invite(ada, None))
    User.objects.update(password_from_pi=False, password_link_by=None)
    (path,) = Path(accounts.__file__).parent.glob("migrations/*_read_password_sources.py")
    import_module(f"studies.migrations.{path.stem}").read_sources_from_the_log(apps, connection.schema_editor())
    assert list(User.objects.filter(password_from_pi=True).values_list("username", "password_link_by")) == [
        ("kim", otto.user_id)
    ]


def test_a_very_long_login_name_is_refused(db):
    assert Client().post("/login/", {"username": "x" * 300_000, "password": "y"}).status_code == 400
