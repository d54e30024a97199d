"""What a person has agreed to spend, and how much of an announced experiment is still to come."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from qfs.execution.shipments import Cost


@dataclass
class Outlook:
    """The most that an experiment has yet to run, whether the journal holds it or not.

    Where jobs depend on results, only a replay shows how far an earlier run got. So what is left
    is held against the budget when the first job has to be sent, and is ``approved`` from then on.
    """

    left: Cost = field(default_factory=Cost)
    approved: bool = False


@dataclass
class Consent:
    """``ask(backend, cost)`` returns if a person agrees to the cost, and else raises.

    ``outlooks`` holds, by backend, an experiment that spans several fits and predictions.
    """

    ask: Callable[[str, Cost], None]
    outlooks: dict[str, Outlook] = field(default_factory=dict)
    _agreed: Counter[str] = field(default_factory=Counter)

    def obtain(self, backend: str, cost: Cost) -> None:
        if _size(cost) > self._agreed[backend]:
            self.ask(backend, cost)
            self._agreed[backend] = _size(cost)

    def use(self, backend: str, cost: Cost) -> None:
        self._agreed[backend] -= _size(cost)


def _size(cost: Cost) -> int:
    return max(cost.shots, cost.circuits)  # an exact circuit counts as one shot


required: ContextVar[Consent | None] = ContextVar("qfs_consent", default=None)


@contextmanager
def needing(consent: Consent) -> Iterator[None]:
    """Within this block a budget is not enough: paid work also needs consent."""
    token = required.set(consent)
    try:
        yield
    finally:
        required.reset(token)
