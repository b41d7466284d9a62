"""The retest that would link a later round's new coders to the earlier ones."""

from dataclasses import dataclass

from coding.models import Assignment, Batch
from metrics.analysis.stereotyping import Stereotyping
from studies.models import Member
from studies.text import counted

RETESTED_IMAGES = 100
RETESTED_PER_CONDITION = 30


@dataclass(frozen=True)
class RetestOffer:
    round: str  # whose images are to be coded again
    later_round: str
    coders: list[Member]  # who had more of the later round than of the earlier
    images: int
    assigned: bool  # One of those coders already has a retest to do.
    query: dict[str, str]  # for the page that makes a batch

    @property
    def sentence(self) -> str:
        problem = (
            f"Rounds “{self.round}” and “{self.later_round}” had different coders, so a change in the images cannot "
            "yet be told from a change in the coders."
        )
        if self.assigned:
            return f"{problem} The retest that links them is waiting to be coded."
        return f"{problem} A retest of {counted(self.images, 'image')} from round “{self.round}” would link them."


def retest_offer(analysis: Stereotyping) -> RetestOffer | None:
    """None unless a comparison of rounds is inconclusive for want of one."""
    contrasts = (each for each in analysis.comparisons.of_kind("round_pooled") if each.correction.link == "unlinked")
    contrast = next(contrasts, None)
    if contrast is None:
        return None
    earlier, later = contrast.levels
    before, after = contrast.coder_shares().mean(axis=1)
    coders = [coder for coder, is_new in zip(analysis.data.coders, after > before, strict=True) if is_new]
    cells = [cell for cell in analysis.cells if cell.labels["round"] == earlier]
    wanted = max(RETESTED_IMAGES, RETESTED_PER_CONDITION * len({cell.labels["condition"] for cell in cells}))
    images = min(wanted, sum(len(cell.values) for cell in cells))
    waiting = Assignment.objects.filter(member__in=coders, batch__kind=Batch.Kind.RETEST, state=Assignment.State.OPEN)
    round_id = analysis.data.study.rounds.get(name=earlier).pk
    query = {"kind": Batch.Kind.RETEST.value, "round": str(round_id), "sample": str(images)}
    return RetestOffer(earlier, later, coders, images, waiting.exists(), query)
