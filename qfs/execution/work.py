"""How a model states what it needs of a backend. One statement is both priced and run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from qfs.circuits import AnyBatch, Circuit, Result

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Shortcut:
    """Circuits that a free, local backend answers in one piece: by a closed form or its gradients.

    ``as_batch(answer)`` gives the batch and the result that it stood for, should a hook want them.
    ``circuit`` is None where it is too large to build.
    """

    circuit: Circuit | None
    n_circuits: int
    shots: int | None
    compute: Callable[[], Any]
    as_batch: Callable[[Any], tuple[AnyBatch, Result]]


@dataclass(frozen=True, eq=False)
class KeptOnWorkers:
    """Exact batches whose results stay on the cluster. Their answer is a list of futures."""

    batches: Sequence[AnyBatch]


# Batches of one run share their calibrations and jobs. Their answer is a result for each.
RunRequest = Sequence[AnyBatch] | Shortcut | KeptOnWorkers


@dataclass(frozen=True, eq=False)
class Work(Generic[T]):
    """What a kernel needs of a backend. One statement is both priced and run.

    Attributes
    ----------
    runs : sequence of sequences of Batch or PairBatch
        The batches of one run share their calibrations and their jobs.
    finish : callable
        It gets an iterator over each run's list of results, and makes what was wanted. A run is
        executed when it is read.
    """

    runs: Sequence[RunRequest]
    finish: Callable[[Iterator[Any]], T]

    @staticmethod
    def of(batches: Sequence[AnyBatch], combine: Callable[[list[Result]], T]) -> "Work[T]":
        """Work of a single run, of whose results ``combine`` makes what was wanted."""
        return Work([batches], lambda answers: combine(next(answers)))


@dataclass(frozen=True)
class Phase:
    """Runs that a model will make, as a ``Workload`` lists them for a plan.

    Attributes
    ----------
    name : str
        Such as "fit" or "predict".
    runs : sequence
        Those of a ``Work``.
    repeats : int
        How many times they are made.
    upper_bound : bool
        The runs depend on earlier results, and stand in at their largest.
    """

    name: str
    runs: Sequence[RunRequest]
    repeats: int = 1
    upper_bound: bool = False
