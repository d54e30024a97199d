"""Compares answers with the truth, allowing for rounding, shots and noise."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from qfs.circuits import Circuit, Measurement
from qfs.circuits.outcomes import from_states
from qfs.native.reference import reference_states

FALSE_ALARM = 1e-10  # for one bound on one value; the suite sets fewer than 100,000


class Mismatch(Exception):
    """The backend's answer is wrong."""


class NotApplicable(Exception):
    """The backend does not claim what the check is about."""


def ideal(circuit: Circuit, values: np.ndarray, measurement: Measurement) -> np.ndarray:
    return from_states(reference_states(circuit, values), measurement)


def interval(frequencies: np.ndarray, shots: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's bounds on the probabilities behind these frequencies."""
    if shots is None:
        return frequencies, frequencies
    counts, where = np.unique(np.clip(frequencies, 0, 1) * shots, return_inverse=True)
    low = np.where(counts > 0, betaincinv(counts, shots - counts + 1, FALSE_ALARM), 0)
    high = 1 - np.where(counts < shots, betaincinv(shots - counts, counts + 1, FALSE_ALARM), 0)
    return low[where], high[where]


def shot_slack(shots: int | None) -> float:
    """Hoeffding's bound on the error of a mean of values in an interval of length 1."""
    return 0.0 if shots is None else float(np.sqrt(np.log(2 / FALSE_ALARM) / (2 * shots)))


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Mismatch(fault)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say what a mismatch within the block was found in."""
    try:
        yield
    except Mismatch as mismatch:
        raise Mismatch(f"{subject}: {mismatch}") from None


@dataclass(frozen=True)
class Margin:
    """How far an answer may stray. ``noise`` is a total variation distance."""

    rounding: float
    shots: int | None = None
    noise: float = 0.0

    def expect_distributions(self, got: np.ndarray, expected: np.ndarray) -> None:
        """Compare tables of probabilities, whose columns are outcomes in binary order."""
        low, high = interval(got, self.shots)
        above = np.maximum(low - expected - self.rounding, 0)
        below = np.maximum(expected - high - self.rounding, 0)
        distances = np.maximum(above.sum(axis=1), below.sum(axis=1))
        if (wrong := distances > self.noise).any():
            row = wrong.argmax()
            outcome = int(np.argmax(above[row] + below[row]))
            bits = f"{outcome:0{got.shape[1].bit_length() - 1}b}"
            place = f"In row {row} the outcome {bits} has the probability"
            raise self._mismatch(place, got[row, outcome], expected[row, outcome])

    def expect_values(self, got: np.ndarray, expected: np.ndarray, span: float = 1.0) -> None:
        """Compare means of values that lie in an interval of length ``span``."""
        allowed = self.rounding + span * (self.noise + shot_slack(self.shots))
        if not (close := abs(got - expected) <= allowed).all():
            row, column = np.argwhere(~close)[0]
            place = f"Row {row}, column {column} is"
            raise self._mismatch(place, got[row, column], expected[row, column])

    def _mismatch(self, place: str, got: complex, expected: complex) -> Mismatch:
        noise = f", where noise may explain {self.noise:.2g}" if self.noise else ""
        return Mismatch(
            f"{place} {got:.6g}, not {expected:.6g} (off by {abs(got - expected):.2g}{noise})."
        )
