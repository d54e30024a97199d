"""The limits of IBM's service, which a plan needs even without an account."""

from functools import cached_property

from qfs.backends import Capabilities
from qfs.backends.remote import RemoteBackend
from qfs.circuits import Batch
from qfs.core.errors import UnsupportedError
from qfs_qiskit.compiling import IBMDevice

RATE_LIMIT = (5, 60.0)


class IBMQueue(IBMDevice, RemoteBackend):
    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            gates=self.compiler.gates,
            max_qubits=self.compiler.target.num_qubits,
            max_rows=None,
            max_executions=10_000_000,
            max_batches=1000,
            rate_limit=RATE_LIMIT,
            default_shots=4096,
            noisy=True,
            seeded=False,
            remote=True,
            paid=True,
        )


class UnreachedQueue(IBMQueue):
    """The real device of a snapshot, to be priced."""

    def __init__(self, snapshot: IBMDevice) -> None:
        super().__init__(snapshot.name)
        self.compiler = snapshot.compiler

    def submit(self, batch: Batch, tag: str) -> str:
        raise UnsupportedError(f"The real device of {self.name!r} is only there to be priced.")

    def fetch(self, handle: str) -> None:
        return None
