from studies.models.accounts import ApiToken, Invitation, JoinLink, User
from studies.models.audit import AuditEvent, FormerName
from studies.models.bulk import BulkWrite, Staged
from studies.models.deletion import Deletion
from studies.models.imports import Import, JournalPage
from studies.models.study import Member, Study

__all__ = [
    "ApiToken",
    "AuditEvent",
    "BulkWrite",
    "Deletion",
    "FormerName",
    "Import",
    "Invitation",
    "JoinLink",
    "JournalPage",
    "Member",
    "Staged",
    "Study",
    "User",
]
