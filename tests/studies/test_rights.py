"""A seeded walk through invitations, memberships, resets and tokens in three studies, by pages, API and commands.

Each username belongs to the person of that name, who is sent every link that is made for it. The PI who makes a link
also knows it, and anyone uses any secret that they know. After each step, every login and token is asked what it opens.

A place in a study is given to the username's owner, and is at the disposal of those who lead the study when it is
given or when they reset its password. Nobody else may ever reach it.
"""

import os
import random
import re
from contextlib import suppress
from dataclasses import dataclass, field

import pytest
from django.core.management import CommandError
from django.test import Client

from studies.models import Member, Study
from tests.factories import make_study, run

FOUNDERS = {"a": "ann", "b": "bob", "c": "cyd"}
PEOPLE = [*FOUNDERS.values(), "kim", "lee"]
SEEDS = int(os.environ.get("TROPESCOPE_TEST_SEEDS", 6))
STEPS = 60
RANK = {"coder": 1, "pi": 2}
LINK = re.compile(r"http://[^/\s]+(/(?:invitation|join)/[\w-]+/)")


@dataclass(eq=False)
class Key:
    """What one person holds of one account: a password with a login, or a token."""

    person: str
    username: str
    client: Client
    password: str = ""
    opens: dict = field(default_factory=dict)

    def works(self):
        reply = self.client.get("/api/v1/studies/")
        if reply.status_code != 200 and self.password:
            self.client.post("/login/", {"username": self.username, "password": self.password})
            reply = self.client.get("/api/v1/studies/")
        self.opens = {row["study"]: row["role"] for row in reply.json().get("results", [])}
        return reply.status_code == 200


@dataclass
class Place:
    role: str
    people: set


class Walk:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.keys, self.links, self.places, self.story = [], [], {}, []
        for slug, founder in FOUNDERS.items():
            make_study(slug, codebook="code\nblue\n")
            self.keep_link(run("add_member", slug, founder, "--role", "pi"), founder, "operator")
            self.places[slug, founder] = Place("pi", {founder})
            self.open_link(founder, *self.links.pop()[1:])
        self.check()

    def step(self):
        steps = {
            self.invite: 8,
            self.use_link: 12,
            self.make_password_link: 5,
            self.change_role: 2,
            self.remove: 3,
            self.withdraw: 1,
            self.make_token: 3,
            self.change_password: 1,
            self.pass_password_on: 2,
            self.import_coder: 1,
            self.operator_adds: 2,
            self.operator_resets: 1,
        }
        with suppress(IndexError):  # there was nothing to choose from
            self.random.choices(list(steps), list(steps.values()))[0]()
        self.check()

    def check(self):
        self.keys = [key for key in self.keys if key.works()]
        for key in self.keys:
            for slug, role in key.opens.items():
                place = self.places.get((slug, key.username))
                is_given = place and key.person in place.people and RANK[role] <= RANK[place.role]
                assert is_given, self.told(f"GAIN: {key.person}, as {key.username}, is {role} in {slug}")

    def told(self, ending):
        return "\n".join([*self.story, ending])

    def leaders(self, slug):
        return {key.person for key in self.keys if key.opens.get(slug) == "pi"}

    def a_login(self):
        return self.random.choice([key for key in self.keys if key.password])

    def a_pi(self):
        return self.random.choice(
            [(key, slug) for key in self.keys if key.password for slug, role in key.opens.items() if role == "pi"]
        )

    def a_member(self, slug):
        return self.random.choice(list(Member.objects.filter(study__slug=slug, identity_erased=False).order_by("pk")))

    def keep_link(self, text, username, maker):
        if found := LINK.search(text):
            self.links += [(person, username, found[1]) for person in sorted({username, maker} - {"operator"})]

    def give(self, slug, username, role, is_new):
        earlier = set() if is_new else self.places[slug, username].people
        self.places[slug, username] = Place(role, earlier | {username} | self.leaders(slug))

    def is_in(self, slug, username):
        return Member.objects.filter(study__slug=slug, user__username=username, left_at=None).exists()

    def invite(self):
        (key, slug), username, role = self.a_pi(), self.random.choice(PEOPLE), self.random.choice(list(RANK))
        if not self.is_in(slug, username):
            self.story.append(f"{key.person}, as {key.username}, invites {username} to {slug} as {role}")
            page = key.client.post(f"/studies/{slug}/team/", {"username": username, "role": role, "same_person": "on"})
            self.give(slug, username, role, is_new=True)
            self.keep_link(page.text, username, key.person)

    def make_password_link(self):
        key, slug = self.a_pi()
        member = self.a_member(slug)
        self.story.append(f"{key.person}, as {key.username}, asks in {slug} for a link for {member.name}")
        self.keep_link(
            key.client.post(f"/studies/{slug}/team/{member.pk}/", {"link": ""}).text, member.name, key.person
        )

    def use_link(self):
        # Mostly a fresh one. The others are kept, to be tried when the team has changed.
        link = self.random.choice(self.links[-4:] if self.random.random() < 0.6 else self.links)
        self.story.append(f"{link[0]} tries a link for {link[1]}")
        if self.open_link(*link):
            self.links = [each for each in self.links if each[2] != link[2]]

    def open_link(self, person, username, path):
        own = [key for key in self.keys if (key.person, key.username) == (person, username) and key.password]
        key = Key(person, username, Client(), self.new_password())
        form = {"password": key.password, "again": key.password, "current": own[0].password if own else "a guess"}
        if key.client.post(path, form).status_code != 302:
            return False
        self.story.append("  and it works")
        for (slug, name), place in self.places.items():
            if name == username and person in self.leaders(slug):
                place.people.add(person)
        self.password_was_set(key)
        return True

    def new_password(self):
        return f"a password, number {len(self.story)}-{len(self.keys)}"

    def password_was_set(self, key):
        for old in self.keys:
            if old.username == key.username and old is not key:
                assert not old.works(), self.told(f"LEFT OVER: {old.person} can still act as {old.username}")
        if key not in self.keys:
            self.keys.append(key)

    def change_role(self):
        key, slug = self.a_pi()
        member, role = self.a_member(slug), self.random.choice(list(RANK))
        self.story.append(f"{key.person}, as {key.username}, makes {member.name} {role} in {slug}")
        reply = key.client.post(f"/studies/{slug}/team/{member.pk}/", {"role": role})
        if reply.status_code == 302 and (slug, member.name) in self.places:
            self.places[slug, member.name].role = role

    def remove(self):
        key, slug = self.a_pi()
        member = self.a_member(slug)
        self.leave(key, slug, member.name, f"/studies/{slug}/team/{member.pk}/")

    def withdraw(self):
        key = self.a_login()
        slug = self.random.choice(sorted(key.opens))
        self.leave(key, slug, key.username, f"/studies/{slug}/coding/taking-part/")

    def leave(self, key, slug, username, path):
        erasure = self.random.choice([{}, {}, {"erase_identity": "on"}])
        self.story.append(f"{key.person}, as {key.username}, takes {username} out of {slug} {list(erasure)}")
        if key.client.post(path, {"leave": "", "understood": "on"} | erasure).status_code == 302:
            self.places.pop((slug, username), None)

    def make_token(self):
        key = self.a_login()
        self.story.append(f"{key.person}, as {key.username}, makes a token")
        page = key.client.post("/preferences/tokens/", {"label": "a script"})
        token = re.search(r"<code>([0-9a-f]{40})</code>", page.text)[1]
        self.keys.append(Key(key.person, key.username, Client(headers={"Authorization": f"Token {token}"})))

    def change_password(self):
        key, new = self.a_login(), self.new_password()
        self.story.append(f"{key.person} changes the password of {key.username}")
        assert (
            key.client.post("/password/", {"current": key.password, "password": new, "again": new}).status_code == 302
        )
        key.password = new
        self.password_was_set(key)

    def pass_password_on(self):
        """As a PI does who sets up an account for someone."""
        key = self.random.choice([key for key in self.keys if key.password and key.person != key.username])
        self.story.append(f"{key.person} tells {key.username} the password that they chose")
        self.keys.append(Key(key.username, key.username, Client(), key.password))

    def import_coder(self):
        """With the rights that an archive can bring along."""
        study, name = self.random.choice(list(Study.objects.order_by("pk"))), self.random.choice(PEOPLE)
        if not study.members.filter(name=name).exists():
            self.story.append(f"{name} is imported into {study.slug}")
            study.members.create(name=name, pseudonym=f"coder-{len(self.story)}", role="pi", may_adjudicate=True)

    def operator_adds(self):
        slug, username = self.random.choice(list(FOUNDERS)), self.random.choice(PEOPLE)
        role, is_new = self.random.choice(list(RANK)), not self.is_in(slug, username)
        self.story.append(f"the operator adds {username} to {slug} as {role}")
        with suppress(CommandError):
            self.keep_link(run("add_member", slug, username, "--role", role), username, "operator")
            self.give(slug, username, role, is_new)

    def operator_resets(self):
        username = self.random.choice(PEOPLE)
        self.story.append(f"the operator resets {username}")
        with suppress(CommandError):
            self.keep_link(run("reset_password", username), username, "operator")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_order_of_steps_gives_anyone_rights_that_they_were_not_given(db, seed):
    walk = Walk(seed)
    for _ in range(STEPS):
        walk.step()
    assert "  and it works" in walk.story[len(FOUNDERS) :]
