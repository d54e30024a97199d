"""A device behind a queue. It submits and fetches; the core does the rest."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from qfs.backends.base import Backend, Capabilities
from qfs.backends.price import Price
from qfs.circuits import Batch, Result
from qfs.core.errors import BackendError, UnsupportedError


class TryLater(BackendError):
    """The service is throttling or out of reach.

    From ``submit``, unless that is idempotent, it also means that the job was not taken.
    """


class Rejected(BackendError):
    """The service refused the request, so nothing was queued or charged."""


class JobFailed(BackendError):
    """The job has ended for good, without results."""


@dataclass(frozen=True, eq=False)
class Answer:
    """What a finished job gave, where a bare ``Result`` cannot say it all.

    Attributes
    ----------
    results : sequence of Result
        One for each batch. The values in failed rows are never read, and a batch whose rows all
        failed may have any shape.
    failed : mapping
        The reason for each failed row, by (batch, row).
    """

    results: Sequence[Result]
    failed: Mapping[tuple[int, int], str] = field(default_factory=dict)


class RemoteBackend(Backend):
    """Subclasses give :meth:`submit` and :meth:`fetch`, and may state ``capabilities``.

    The journal tells devices apart by their name and options alone.

    Batches ask for samples of all their qubits in rising physical order, so :meth:`fetch` needs
    only the handle. Any exception other than the three of this module leaves the job's fate open.

    Attributes
    ----------
    max_batches : int
        The most batches in one job. Above 1, implement :meth:`submit_together`.
    min_executions : int
        The fewest circuits times shots in one job.
    rate_limit : (int, float) or None
        At most so many jobs in so many seconds.
    idempotent : bool
        Submitting with the same tag again gives the same job.
    account_options : set of str
        The options that choose an account or a store, and have no bearing on the results.
    """

    max_batches: int = 1
    min_executions: int = 0
    rate_limit: tuple[int, float] | None = None
    idempotent: ClassVar[bool] = False
    account_options: ClassVar[frozenset[str]] = frozenset()

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(noisy=True, seeded=False, keeps_folds=False, remote=True, paid=True)

    @abstractmethod
    def submit(self, batch: Batch, tag: str) -> str:
        """Queue the batch and return its handle. Attach ``tag`` to the job if you can."""

    @abstractmethod
    def fetch(self, handle: str) -> Result | Answer | None:
        """The outcome, or None while there is none yet. It must work in a later process too."""

    def submit_together(self, batches: Sequence[Batch], tag: str, time_limit: float | None) -> str:
        """Queue batches of equal shots as one job, for which :meth:`fetch` gives an ``Answer``.

        With a :meth:`time_margin`, the device must stop it after ``time_limit`` QPU seconds.
        """
        (batch,) = batches
        return self.submit(batch, tag)

    def time_margin(self, seconds: float) -> float:
        """How much longer than its price says a job should be let run, if the budget allows."""
        return 0

    def bill(self, handle: str) -> Price | None:
        """What a job that has ended was charged, as far as known. None while that is pending.

        It replaces the estimate in the budget. A job without results and billed 0 is not counted.
        """
        return Price()

    def find(self, tag: str) -> list[str] | None:
        """The uncancelled jobs with this tag, oldest first; None if there is no telling."""
        return None

    def cancel(self, handle: str) -> bool:
        """Stop a job. False if it is too late, or if it may still run."""
        raise UnsupportedError(f"{self.name!r} cannot cancel jobs. Use its provider's own tools.")

    def check(self, batch: Batch) -> None:
        """Raise ``UnsupportedError`` for a circuit that the device would refuse or run wrongly.

        It is called with the first row of every batch, before the first job of a run is sent.
        """
        return

    def secrets(self) -> list[str]:
        """The credentials in use, which the core blanks out of every message."""
        return []

    def run(self, batch: Batch) -> Result:
        raise UnsupportedError(
            f"{self.name!r} is remote. Use qfs.Executor, which keeps the budget and the journal."
        )
