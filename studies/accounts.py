"""Accounts, one-time links and API tokens. Secrets are shown once and stored only as digests."""

import hashlib
import secrets
from collections.abc import Mapping
from datetime import timedelta

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from studies import audit
from studies.errors import UserError
from studies.models import ApiToken, Invitation, Member, User
from studies.prepared import prepared
from studies.signals import first_account_created
from studies.text import quoted

LINK_LIFETIME = timedelta(days=7)


def find_user(username: str) -> User | None:
    return User.objects.filter(username__iexact=User.normalize_username(username)).first()


def throttled_name(request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    """Logging in ignores case, so counting failed attempts must too."""
    return str((credentials or request.POST).get("username") or "").lower()


def existing_user(username: str) -> User:
    if user := find_user(username):
        return user
    raise UserError(f"There is no account {quoted(username)}. Create it with add_member.")


def create_user(username: str) -> User:
    """An account that nobody can log in to until its link is used."""
    user = User(username=User.normalize_username(username))
    user.set_unusable_password()
    try:
        user.clean_fields()
    except ValidationError:
        raise UserError(
            f"{quoted(username)} cannot be a username. Use up to 100 letters, digits and @ . + - _ with no spaces."
        ) from None
    user.save()
    return user


def anyone_can_log_in() -> bool:
    return User.objects.filter(is_active=True).exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()


def may_set_password(issuer: User, user: User) -> bool:
    """A link opens all of its user's studies, so it can only come from someone who is already PI of each."""
    if issuer.is_operator or issuer == user:
        return True
    led = Member.objects.filter(user=issuer, role=Member.Role.PI, left_at=None).values("study")
    return not user.is_operator and not user.memberships.filter(left_at=None).exclude(study__in=led).exists()


@transaction.atomic
def invite(member: Member, actor: Member | None) -> str:
    """The path of a link that sets the member's password. It replaces any earlier link."""
    issuer = actor.user if actor else None
    if member.user is None:
        raise UserError(f"{member.name} has no account.")
    if issuer and not may_set_password(issuer, member.user):
        raise UserError(
            f"{member.name} also has rights outside your studies, so only the person who runs this installation "
            "can make a password link for them."
        )
    audit.record(member.study, actor, "password_link.made", subject=member)
    return _new_link(member.user, issuer)


@transaction.atomic
def link_from_command_line(user: User | None) -> str:
    """The full address of a link that sets a user's password or, with no user, creates the first account."""
    audit.record(None, None, "password_link.made", user=user.pk if user else None)
    return site_address() + _new_link(user, None)


def find_invitation(secret: str) -> Invitation | None:
    invitation = Invitation.objects.filter(digest=digest_of(secret), expires_at__gt=timezone.now()).first()
    if invitation is None:
        return None
    if invitation.user is None:
        return None if anyone_can_log_in() else invitation
    # The account may have joined someone else's study since the link was made.
    if invitation.issued_by and not may_set_password(invitation.issued_by, invitation.user):
        return None
    return invitation


@transaction.atomic
def accept_invitation(invitation: Invitation, password: str, username: str = "") -> User:
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise UserError("This link has already been used.")
    user = invitation.user or find_user(username) or create_user(username)
    user.is_operator |= invitation.user is None
    user.set_password(password)
    user.save()
    AccessAttempt.objects.filter(username__iexact=user.username).delete()  # ends a lock-out
    audit.record(None, user, "password.set")
    if invitation.user is None:
        first_account_created.send(User, user=user)
    return user


@transaction.atomic
def change_password(user: User, current: str, new: str) -> None:
    if not user.check_password(current):
        raise UserError("The current password is wrong.")
    user.set_password(new)
    user.save(update_fields=["password"])
    audit.record(None, user, "password.set")


@transaction.atomic
def set_preferences(user: User, preferences: Mapping[str, object]) -> None:
    if changed := [name for name, value in preferences.items() if getattr(user, name) != value]:
        for name in changed:
            setattr(user, name, preferences[name])
        user.save(update_fields=changed)
        audit.record(None, user, "preferences.changed")


@transaction.atomic
def create_token(user: User, actor: User | None, label: str = "") -> str:
    secret = secrets.token_hex(20)
    token = ApiToken.objects.create(user=user, digest=digest_of(secret), label=label)
    audit.record(None, actor, "token.created", token=token.pk)
    return secret


def user_for_token(secret: str) -> User | None:
    return next(iter(_holders(digest_of(secret))), None)


@prepared
def _holders(token_digest: str) -> QuerySet[User]:
    return User.objects.filter(tokens__digest=token_digest, is_active=True)


def site_address() -> str:
    """The start of the links that commands print: the public address, else the one that `serve` last used."""
    last_served = settings.DATA_FOLDER / "address"
    return settings.PUBLIC_URL or (last_served.read_text() if last_served.exists() else "http://127.0.0.1:8000")


def remember_site_address(address: str) -> None:
    (settings.DATA_FOLDER / "address").write_text(address)


def _new_link(user: User | None, issuer: User | None) -> str:
    secret = secrets.token_urlsafe(24)
    Invitation.objects.filter(user=user).delete()
    Invitation.objects.create(
        digest=digest_of(secret), user=user, issued_by=issuer, expires_at=timezone.now() + LINK_LIFETIME
    )
    return reverse("invitation", args=[secret])


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
