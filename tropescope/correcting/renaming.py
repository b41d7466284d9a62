"""One way in to renaming or merging a model, a round, a condition or a coder."""

from generation.models import CONTROL
from studies.errors import UserError
from studies.models import Study
from studies.tables.cells import folded
from tropescope.correcting import names
from tropescope.correcting.coders import MergeCoders, RenameCoder
from tropescope.correcting.conditions import ChangeControl, RenameCondition
from tropescope.correcting.correction import Correction
from tropescope.correcting.models_and_rounds import RenameModel, RenameRound

KINDS = ("model", "round", "condition", "coder")
KEEP = ("old", "new")


def renaming(
    study: Study, kind: str, old: str, new: str, *, merge: bool = False, keep: str = "", former_control: str = ""
) -> Correction:
    """`merge` allows `new` to exist. `keep` is for coders, and `former_control` for a change of control."""
    if keep and not (kind == "coder" and merge):
        raise UserError("Whose answers to keep (--keep) is asked only when coders are merged (--merge).")
    if former_control:
        if kind != "condition" or folded(new) != CONTROL or merge:
            raise UserError("--former-control goes with `condition OLD control`, and without --merge.")
        return ChangeControl(study, old, former_control)
    if kind == "model":
        return RenameModel(study, old, new, merge=merge)
    if kind == "round":
        return RenameRound(study, old, new, merge=merge)
    if kind == "condition":
        return RenameCondition(study, old, new, merge=merge)
    known = list(study.members.values_list("name", flat=True))
    old = names.existing("coder", old, known)
    if merge and (target := names.merge_target("coder", old, new, known, merge=True)):
        return MergeCoders(study, old, target, keep)
    return RenameCoder(study, old, new)
