from dataclasses import dataclass
from functools import cache
from typing import Any, Self

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A number with its 95% interval, or the reason why there is none. Never NaN."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str = ""
    note: str = ""
    # False where the data cannot support an interval. `low` and `high` then span the whole possible range.
    informative: bool = True

    @classmethod
    def undefined(cls, reason: str) -> Self:
        return cls(None, reason=reason, informative=False)

    @property
    def excludes_zero(self) -> bool:
        """Whether the interval shows a clear difference. One of no width shows nothing."""
        low, high = self.low, self.high
        return self.informative and low is not None and high is not None and low < high and (low > 0 or high < 0)

    def as_json(self) -> dict[str, Any]:
        if self.value is None:
            return {"estimate": None, "reason": self.reason}
        numbers = {"estimate": self.value, "low": self.low, "high": self.high}
        return numbers | {"note": self.note} if self.note else numbers


@cache
def t_critical(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit  # SciPy takes a while to load, and most commands never need it.

    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))
