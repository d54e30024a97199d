"""Whether a number of shots can tell a kernel's entries apart, judged from a rehearsal."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from qfs.analysis.planning.rehearsal import Rehearsal, StandIn
from qfs.core.component import to_plain
from qfs.core.errors import QfsError, UnsupportedError
from qfs.evaluation.scores import json_number
from qfs.kernels import Kernel

MOST_ROWS, FEWEST_ROWS = 40, 6
_SECONDS = 1.5
_LEAST_SPREAD = 1e-9

Kind = Literal["bit_flips", "projected", "bandwidth", "n_qubits", "shots"]


@dataclass(frozen=True)
class Remedy:
    """A change with which the shots resolved the kernel in the rehearsal.

    Attributes
    ----------
    kind : "bit_flips", "projected", "bandwidth", "n_qubits" or "shots"
    advice : str
    settings : dict
        What to give to the model's ``set_params``.
    survival, shots_needed : float
        As in :class:`Resolution`, after the change.
    """

    kind: Kind
    advice: str
    settings: dict[str, Any]
    survival: float
    shots_needed: float


@dataclass(frozen=True)
class Resolution:
    """Whether shot noise is smaller than the differences between a kernel's measured values.

    Attributes
    ----------
    spread : float
        The standard deviation of the measured probabilities across the data, without noise.
    survival : float
        The share of that spread which the device's noise leaves, before mitigation; 1 if unknown.
    shots : int
    shots_needed : float
        With fewer, shot noise is larger than what is left of the spread. Mitigation counts.
    rows : int
        How many training rows were rehearsed.
    bit_flips : int
        The rehearsal's tolerance. With one, ``spread`` is that under noise, and ``survival`` is 1.
    unsimulated, unmitigated : str or None
        Why the device's noise, or the mitigation, could not be simulated and is left out.
    remedies : tuple of Remedy
    caveats : tuple of str
        What the rehearsal leaves out.
    """

    spread: float
    survival: float
    shots: int
    shots_needed: float
    rows: int
    bit_flips: int = 0
    unsimulated: str | None = None
    unmitigated: str | None = None
    remedies: tuple[Remedy, ...] = ()
    caveats: tuple[str, ...] = ()

    @classmethod
    def of(cls, rehearsal: Rehearsal) -> "Resolution":
        noisy, flips = rehearsal.noisy, rehearsal.bit_flips
        raw, left = map(rehearsal.spread, (noisy.unmitigated, noisy.values))
        # Without noise, a tolerance that suits the device lets every pair pass.
        spread = raw if flips else rehearsal.spread(rehearsal.ideal.values)
        survival, needed = 1.0, math.inf
        if spread >= _LEAST_SPREAD:
            survival = raw / spread
            if left > 1e-150:
                needed = max(1.0, float(np.ceil(rehearsal.shot_variances.mean() / left**2)))
        spread *= 1 if rehearsal.counts_an_event else 0.5  # from a mean of ±1 to a probability
        shots, caveats = rehearsal.shots or 0, rehearsal.caveats
        return cls(spread, survival, shots, needed, len(rehearsal.X), flips, caveats=caveats)

    @property
    def resolved(self) -> bool | None:
        """Whether the shots suffice. None if they do without the noise, which was not simulated."""
        if self.shots < self.shots_needed:
            return False
        return None if self.unsimulated else True

    @property
    def has_signal(self) -> bool:
        """Whether the measured values differ across the data at all."""
        return self.spread >= _LEAST_SPREAD / 2

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values."""
        return asdict(self) | {
            "shots_needed": json_number(self.shots_needed),
            "resolved": self.resolved,
            "remedies": [to_plain(vars(remedy)) for remedy in self.remedies],
        }

    def __str__(self) -> str:
        lines = [self.verdict]
        if self.remedies:
            lines.append("Each of these helped in the rehearsal:")
            lines += [f"  - {remedy.advice}" for remedy in self.remedies]
        elif self.resolved is False and self.has_signal:
            lines.append("No single change was enough in the rehearsal.")
        if self.unmitigated and not self.unsimulated:
            lines.append(
                f"Mitigation adds to the shots needed, but was not rehearsed: {self.unmitigated}"
            )
        return "\n".join([*lines, *self.caveats])

    @property
    def verdict(self) -> str:
        """Whether the shots suffice, in words."""
        if not self.has_signal:
            return "No number of shots can resolve this kernel: its entries are all alike."
        verdict = (
            f"{self.shots:,} shots {'can' if self.resolved else 'cannot'} resolve this kernel."
        )
        signal = f"On {self.rows} rehearsed rows its measured values spread by {self.spread:.2g}"
        if self.unsimulated:
            if self.resolved is None:
                verdict = f"Whether {self.shots:,} shots resolve this kernel is not known."
            verdict += f" The device's noise could not be simulated: {self.unsimulated}"
            signal += " without noise"
        elif self.bit_flips:
            signal += f", with bit_flips={self.bit_flips}"
        elif self.survival != 1:
            signal += f", and the device's noise leaves {share(self.survival)} of that"
        if math.isinf(self.shots_needed):
            return f"{verdict} {signal}."
        return f"{verdict} {signal}; shot noise is as large at about {count(self.shots_needed)}."


def share(value: float) -> str:
    """
    >>> share(0.943), share(0.00412), share(3e-9)
    ('94%', '0.41%', '3e-07%')
    """
    return f"{value:.0%}" if value >= 0.1 else f"{100 * value:.2g}%"


def count(shots: float) -> str:
    return "1 shot" if shots == 1 else f"{shots:{',.0f' if shots < 1e12 else '.0e'}} shots"


def resolution(
    kernel: Kernel, X: np.ndarray, stand_in: StandIn, seconds: float = _SECONDS
) -> Resolution | None:
    """From a sample of the prepared rows. None if not even the ideal kernel can be simulated."""
    X, executor = X[np.random.default_rng(0).permutation(len(X))[:MOST_ROWS]], stand_in.executor
    try:
        size = stand_in.affordable_rows(kernel, X, FEWEST_ROWS, seconds)
        return Resolution.of(Rehearsal(kernel, X[:size], stand_in))
    except QfsError as error:
        if executor.settings.mitigation and not isinstance(error, UnsupportedError):
            found = resolution(kernel, X, stand_in.changed(mitigation=[]), seconds)
            return found and replace(found, unmitigated=str(error))
        if executor.capabilities.noisy:
            found = resolution(kernel, X, stand_in.without_noise, seconds)
            return found and replace(found, unsimulated=str(error))
    return None
