"""What work costs, and the count of what has run."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from qfs.backends import Backend

T = TypeVar("T")


@dataclass(frozen=True)
class Cost:
    """What a device counts and charges. Costs can be added, and multiplied by a count.

    Attributes
    ----------
    circuits, shots, jobs : int
        In all. Exact values take no shots.
    seconds, usd : float or None
        QPU seconds and US dollars. None means unknown, which is not the same as free.
    """

    circuits: int = 0
    shots: int = 0
    jobs: int = 0
    seconds: float | None = 0.0
    usd: float | None = 0.0

    @classmethod
    def of_job(cls, backend: Backend, circuits: int, shots: int) -> "Cost":
        """With ``shots`` for each circuit, or 0 for exact values."""
        price = backend.price(circuits, shots)
        return cls(circuits, circuits * shots, 1, price.seconds, price.usd)

    def __add__(self, other: "Cost") -> "Cost":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        amounts: list[Any] = [None if None in pair else sum(pair) for pair in pairs]
        return Cost(*amounts)

    def __sub__(self, other: "Cost") -> "Cost":
        """What remains, which is never less than nothing."""
        amounts: list[Any] = [a and max(0, a) for a in vars(self + other * -1).values()]
        return Cost(*amounts)

    def __mul__(self, times: int) -> "Cost":
        amounts: list[Any] = [amount and amount * times for amount in vars(self).values()]
        return Cost(*amounts)


@dataclass
class Usage:
    """The work done so far, as in a model's ``usage_``.

    Attributes
    ----------
    circuits, shots, jobs : int
        In all. A prepared state counts as one circuit.
    seconds : float
        The time that this process spent on them, waiting included.
    mitigation_circuits, mitigation_shots : int
        The part that mitigation added.
    qpu_seconds, usd : float or None
        At the device's prices. They are None where it states none.
    """

    circuits: int = 0
    shots: int = 0
    jobs: int = 0
    seconds: float = 0.0
    mitigation_circuits: int = 0
    mitigation_shots: int = 0
    qpu_seconds: float | None = 0.0
    usd: float | None = 0.0

    def add(self, cost: Cost, unmitigated: Cost) -> None:
        self.circuits += cost.circuits
        self.shots += cost.shots
        self.jobs += cost.jobs
        self.mitigation_circuits += cost.circuits - unmitigated.circuits
        self.mitigation_shots += cost.shots - unmitigated.shots
        priced = Cost(seconds=self.qpu_seconds, usd=self.usd) + cost
        self.qpu_seconds, self.usd = priced.seconds, priced.usd

    def timed(self, call: Callable[[Any], T], argument: Any) -> T:
        started = time.perf_counter()
        answer = call(argument)
        self.seconds += time.perf_counter() - started
        return answer


def amount(unit: str, value: float | None) -> str:
    """
    >>> amount("usd", 7192.5), amount("seconds", 1734.5), amount("shots", 4000), amount("usd", None)
    ('$7,192.50', '1,734.5 QPU seconds', '4,000 shots', 'an unknown price')
    """
    if value is None:
        return "an unknown price" if unit == "usd" else "unknown QPU seconds"
    formats = {"usd": "${:,.2f}", "seconds": "{:,.1f} QPU seconds", "shots": "{:,.0f} shots"}
    return formats[unit].format(value)
