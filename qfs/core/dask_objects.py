"""A user's own Dask client or cluster, told from other values without importing Dask."""

from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable


@runtime_checkable
class DaskClient(Protocol):
    def submit(self, func: Any) -> Any: ...

    def nthreads(self) -> Any: ...


@runtime_checkable
class DaskCluster(Protocol):
    """``LocalCluster``, and those of dask-jobqueue, dask-kubernetes and dask-gateway."""

    @property
    def scheduler_address(self) -> str: ...


@dataclass(frozen=True)
class Borrowed:
    """A client or cluster that stays its owner's: it is never copied, closed or written out.

    A pickle holds just the scheduler's address, which is what another process needs.
    """

    source: Any

    @property
    def is_client(self) -> bool:
        return isinstance(self.source, DaskClient)

    @property
    def address(self) -> str | None:
        """None once it has been closed."""
        if self.is_client:
            return self.source.scheduler.address if self.source.scheduler else None
        is_closed = "clos" in str(self.source.status)  # an enum in Dask, text in dask-gateway
        return None if is_closed else self.source.scheduler_address

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return (type(None), ()) if self.address is None else (str, (self.address,))


def borrowed(scheduler: Any) -> Any:
    """A client or cluster as ``Borrowed``, and anything else as it is."""
    return Borrowed(scheduler) if isinstance(scheduler, DaskClient | DaskCluster) else scheduler
