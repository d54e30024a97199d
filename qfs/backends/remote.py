"""A device behind a queue. It submits and fetches; the core does the rest."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from qfs.backends.asking import asking
from qfs.backends.base import Backend, Capabilities
from qfs.backends.price import Price
from qfs.circuits import Batch, Result
from qfs.core.docstrings import documented
from qfs.core.errors import BackendError, PluginError, UnsupportedError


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
    short : mapping
        For each row of samples that has fewer shots than were asked for, how many it has, by
        (batch, row). They come first, and the rest of the row is never read.
    """

    results: Sequence[Result]
    failed: Mapping[tuple[int, int], str] = field(default_factory=dict)
    short: Mapping[tuple[int, int], int] = field(default_factory=dict)


@documented()
class RemoteBackend(Backend):
    """A device behind a queue. A subclass implements :meth:`submit` and :meth:`fetch`.

    Its limits, such as ``max_batches`` and ``rate_limit``, are in its ``capabilities``. The journal
    knows it by its name and options, or if it has no name by its constructor's arguments.

    Batches ask for samples of all their qubits in rising physical order, so :meth:`fetch` needs
    only the handle. Any exception other than ``TryLater``, ``Rejected`` and ``JobFailed`` leaves
    the job's fate open.

    Attributes
    ----------
    idempotent : bool
        Submitting with the same tag again gives the same job.
    """

    idempotent: ClassVar[bool] = False

    @classmethod
    def is_local(cls, device: str) -> bool:
        return False

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(noisy=True, seeded=False, keeps_folds=False, remote=True, paid=True)

    @abstractmethod
    def submit(self, batch: Batch, tag: str) -> str:
        """Queue a batch as one job.

        Parameters
        ----------
        batch : Batch
            As for ``Backend.run``.
        tag : str
            Attach it to the job if you can, so that :meth:`find` can recover the job after a crash.

        Returns
        -------
        str
            The job's handle.
        """

    @abstractmethod
    def fetch(self, handle: str) -> Result | Answer | None:
        """Ask for a job's outcome. It must work in a later process too.

        Parameters
        ----------
        handle : str
            What :meth:`submit` returned.

        Returns
        -------
        Result, Answer or None
            The samples, or None while there are none yet.
        """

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

    def find_since(self, tag: str, created: float) -> list[str] | None:
        """As :meth:`find`, for a service that searches by date. No such job is older than this."""
        return self.find(tag)

    def is_accepted(self, handle: str) -> bool:
        """Whether a job has passed the checks that the service makes after ``submit`` returns.

        A run's most demanding job goes first, and the others wait for this.
        """
        return True

    def availability(self) -> str | None:
        """A sentence for plans that says when the device runs jobs."""
        return None

    def cancel(self, handle: str) -> bool:
        """Stop a job. False if it is too late, or if it may still run."""
        raise UnsupportedError(f"{self.name!r} cannot cancel jobs. Use its provider's own tools.")

    def run(self, batch: Batch) -> Result:
        raise UnsupportedError(
            f"{self.name!r} is remote. Use qfs.Executor, which keeps the budget and the journal."
        )


def check_declaration(backend: Backend) -> Backend:
    """There is one way to be remote. Any other would lose the budget, or ``cancel``."""
    if isinstance(backend, RemoteBackend):
        with asking(backend, "read the capabilities"):  # they may come from its service
            claims = backend.capabilities
        if not claims.remote:
            raise PluginError(
                f"{backend.name!r} takes jobs through `submit`, but its capabilities do not say "
                "whether they cost anything. In the plugin, state `remote=True` and `paid`."
            )
    elif backend.capabilities.remote or "submit" in dir(backend):
        raise PluginError(
            f"{backend.name!r} claims to be remote or has a `submit`, but is no RemoteBackend. "
            "Derive its class from qfs.RemoteBackend."
        )
    return backend
