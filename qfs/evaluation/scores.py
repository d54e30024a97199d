"""A score with its 95% interval, and one model's lead over another."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

Outcome = Literal["quantum", "classical", "tie"]


def json_number(value: float) -> float | None:
    """JSON has only null for what is undefined or without end."""
    return value if np.isfinite(value) else None


@dataclass(frozen=True)
class Score:
    """A score, with a 95% interval for the luck of the test rows."""

    value: float
    low: float
    high: float

    @classmethod
    def within(cls, value: float, low: float, high: float) -> Self:
        """Imagined units pull an interval toward chance, but never off the value itself."""
        return cls(value, float(np.minimum(low, value)), float(np.maximum(high, value)))

    def to_json(self) -> tuple[float | None, list[float | None]]:
        """The value and the interval."""
        return json_number(self.value), [json_number(self.low), json_number(self.high)]

    @property
    def interval(self) -> str:
        return "" if np.isnan(self.low) else f"{self.low:.3f} to {self.high:.3f}"


@dataclass(frozen=True)
class Lead(Score):
    """One model's score minus another's on the same rows, with a 95% interval."""

    p_value: float = np.nan

    @property
    def outcome(self) -> Outcome:
        """For a lead of the quantum model."""
        return "quantum" if self.low > 0 else "classical" if self.high < 0 else "tie"

    def __str__(self) -> str:
        return f"{self.value:+.3f} ({self.low:+.3f} to {self.high:+.3f})"
