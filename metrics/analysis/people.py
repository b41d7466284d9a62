"""Images with nobody in them cannot show most stereotypes, so a difference in them can pass for one in stereotypes."""

import numpy as np

from metrics.analysis.conclusions import Conclusion
from metrics.analysis.stereotyping import Stereotyping
from metrics.data.dataset import Dataset
from metrics.outcomes import Outcome, outcomes_of
from metrics.stats.arrays import Mask
from metrics.values import values_of

PEOPLE_SHOWN = "people_shown"
NOBODY_SHOWN = f"{PEOPLE_SHOWN}=none"


def nobody_outcome(data: Dataset) -> Outcome | None:
    """None unless coders have said of some image whether it shows people."""
    codes = [code for code in data.codebook.all_codes if code.key == PEOPLE_SHOWN]
    outcome = outcomes_of(data.codebook, codes).get(NOBODY_SHOWN)
    return outcome if outcome and not np.isnan(values_of(data, outcome)).all() else None


def shows_people(data: Dataset, nobody: Outcome) -> Mask:
    """Those of which fewer than half of the coders said that nobody is shown."""
    return values_of(data, nobody) < 0.5


def with_people_only(analysis: Stereotyping) -> Stereotyping:
    nobody = nobody_outcome(analysis.data)
    assert nobody
    return Stereotyping(
        analysis.data.only(shows_people(analysis.data, nobody)), analysis.outcome, margin=analysis.margin
    )


def gaps_in_people(data: Dataset) -> list[Conclusion]:
    """The conditions that show nobody clearly more often, or less often, than their controls."""
    nobody = nobody_outcome(data)
    return [each for each in Stereotyping(data, nobody).headline if each.is_different] if nobody else []
