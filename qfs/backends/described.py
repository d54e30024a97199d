"""A queued machine whose limits, compiler and price all follow from its description."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

from qfs.backends.base import Capabilities, Placement
from qfs.backends.device import Device
from qfs.backends.price import Price
from qfs.backends.remote import RemoteBackend
from qfs.backends.routing import compiled
from qfs.circuits import Batch, Circuit
from qfs.core.errors import UnsupportedError

_MOST_BATCHES = 1000


class DescribedBackend(RemoteBackend):
    """Subclasses give ``description``, ``submit`` and ``fetch``.

    Circuits arrive routed and in the native gates, and the machine must run them as they are.
    """

    @property
    @abstractmethod
    def description(self) -> Device: ...

    @cached_property
    def capabilities(self) -> Capabilities:
        device, limits = self.description, self.description.limits
        fewest = limits.min_shots or 1
        return Capabilities(
            gates=frozenset(device.gates),
            max_qubits=device.n_qubits,
            min_shots=fewest,
            max_shots=limits.max_shots,
            default_shots=min(max(1000, fewest), limits.max_shots or fewest * 1000),
            max_gates=limits.max_gates,
            max_rows=limits.max_circuits,
            min_executions=limits.min_executions or 0,
            max_executions=limits.max_executions,
            noisy=True,
            seeded=False,
            remote=True,
            paid=True,
        )

    def compile(self, circuit: Circuit) -> Placement:
        return compiled(circuit, self.description)

    def price(self, circuits: int, shots: int) -> Price:
        return self.description.price.of_job(circuits, shots)


class UnreachedDevice(DescribedBackend):
    """The real machine behind a rehearsal, which a plan prices and holds to its limits."""

    def __init__(self, description: Device) -> None:
        super().__init__(description.name)
        self._description = description

    @property
    def description(self) -> Device:
        return self._description

    @cached_property
    def capabilities(self) -> Capabilities:
        own = super().capabilities
        return replace(own, max_batches=own.max_rows or _MOST_BATCHES, decoupling=True)

    def availability(self) -> str | None:
        windows = self.description.windows
        return (
            f"The real device runs jobs at these times: {'; '.join(windows)}." if windows else None
        )

    def submit(self, batch: Batch, tag: str) -> str:
        raise UnsupportedError(f"The real device of {self.name!r} is only there to be priced.")

    def fetch(self, handle: str) -> None:
        return None
