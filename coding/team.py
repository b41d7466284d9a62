"""Changes to a member that affect their work: their rights, leaving, and erasure."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from coding.assigning.handing_on import hand_on
from coding.assigning.handout import Gap, release
from coding.assigning.queues import locked_workload
from coding.models import Assignment, Comment, Dissent, Rating
from studies import accounts, audit, members
from studies.jobs.control import forget
from studies.models import JoinLink, Member


@transaction.atomic
def update_member(
    member: Member, actor: Member, *, role: str, groups: Iterable[str], takes_assignments: bool, may_adjudicate: bool
) -> None:
    if role != Member.Role.PI:
        members.keep_a_pi_besides(member)
    member.role, member.groups = role, members.tidy_groups(groups)
    member.takes_assignments, member.may_adjudicate = takes_assignments, may_adjudicate
    member.save(update_fields=["role", "groups", "takes_assignments", "may_adjudicate"])
    if member.user:
        accounts.end_outdated_links(member.user)
    if not takes_assignments:
        hand_on(member.study, actor, release(member.assignments.all()))
    rights = {"role": role, "codes": takes_assignments, "adjudicates": may_adjudicate}
    audit.record(member.study, actor, "member.changed", subject=member, **rights)


@transaction.atomic
def leave(member: Member, actor: Member, *, erase_identity: bool = False, erase_ratings: bool = False) -> None:
    """Withdraw, or be removed. Open images go to others. Erasure can also be asked for later, and cannot be undone."""
    members.keep_a_pi_besides(member)
    locked_workload(member.pk)
    if member.left_at is None:
        member.left_at, member.consented_at = timezone.now(), None
        member.save(update_fields=["left_at", "consented_at"])
        hand_on(member.study, actor, release(member.assignments.all()))
        audit.record(member.study, actor, "member.withdrew" if actor == member else "member.removed", subject=member)
    JoinLink.objects.filter(member=member).delete()
    if member.user:
        accounts.end_outdated_links(member.user)
    if erase_ratings or erase_identity:
        _erase_own_words(member)
        for job in member.study.jobs.filter(lane="short").exclude(finished_at=None):
            forget(job)  # previews and exports wait there for a day
    if erase_ratings:
        hand_on(member.study, actor, _erase_ratings(member))
        audit.record(member.study, actor, "ratings.erased", subject=member)
    if erase_identity:
        _erase_identity(member)
        audit.record(member.study, actor, "identity.erased", subject=member)


def _erase_own_words(member: Member) -> None:
    """Free text can identify its writer. Decisions stay, with their reasons, since results rest on them."""
    Rating.objects.filter(assignment__member=member).exclude(note="").update(note="")
    Comment.objects.filter(author=member).delete()
    Dissent.objects.filter(author=member).update(reason="")
    member.proposals.all().delete()


def _erase_ratings(member: Member) -> list[Gap]:
    rated = member.assignments.filter(state=Assignment.State.RATED)
    gaps = list(rated.values_list("batch", "image"))
    Rating.objects.filter(assignment__in=rated).delete()
    # delete() would fetch each row to look for what points to it, and only the ratings did.
    rated._raw_delete(rated.db)
    Dissent.objects.filter(author=member).delete()
    member.ratings_erased = True
    member.save(update_fields=["ratings_erased"])
    return gaps


def _erase_identity(member: Member) -> None:
    user = member.user
    # A new pseudonym, since the PI could tell whose the old one was.
    member.name = member.pseudonym = members.new_pseudonym(members.names_in_use(member.study))
    member.user, member.groups, member.identity_erased = None, [], True
    member.save(update_fields=["name", "pseudonym", "user", "groups", "identity_erased"])
    if user:
        accounts.delete_if_unused(user)
