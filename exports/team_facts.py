"""What the Method says about the team, and an archive's records hide if it has no names or no groups.

None of it tells whose a pseudonym is. An archive states it apart from its records, and a restored study keeps it in the
log entry of its restoring.
"""

from typing import Any, NamedTuple

from coding.answers import rated_assignments
from studies.models import Member, Study

RESTORED = "study.restored"


class TeamFacts(NamedTuple):
    investigators_who_coded: int = 0
    investigators_unblinded: int = 0
    coders_with_a_group: int = 0
    batches_with_a_mix: int = 0


def team_facts(study: Study) -> TeamFacts:
    coders = list(study.members.filter(pk__in=rated_assignments(study).values("member")))
    on_record = TeamFacts(
        sum(coder.role == Member.Role.PI for coder in coders),
        study.events.filter(action="unblinding.accepted").values("actor").distinct().count(),
        sum(bool(coder.groups) for coder in coders),
        sum(bool(batch.group_mix) for batch in study.batches.all()),
    )
    restored = map(stated_in, study.events.filter(action=RESTORED).values_list("details", flat=True))
    # The larger and not the sum, since someone who gets their role or group back would be counted twice.
    return TeamFacts(*(max(counts) for counts in zip(on_record, *restored, strict=True)))


def stated_in(stated: Any) -> TeamFacts:
    """An archive can come from anyone, so whatever is not a count is taken as none."""
    values = (stated.get(name) if isinstance(stated, dict) else 0 for name in TeamFacts._fields)
    return TeamFacts(*(value if type(value) is int and value > 0 else 0 for value in values))


def roles_were_lost(study: Study) -> bool:
    """Whether it came from an archive that had neither the members' roles nor these facts."""
    return study.events.filter(action=RESTORED, details__has_key="roles_unknown").exists()
