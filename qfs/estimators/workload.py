"""A fit that is set up and has run nothing: it can be planned, agreed to, and then run."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from qfs.execution import BackendOrExecutor, Executor, Phase


class Workload(ABC):
    """``model`` is the one that :meth:`run` fits, on ``executor``."""

    model: Any
    executor: Executor

    @abstractmethod
    def phases(self) -> Iterator[Phase]:
        """What :meth:`run` will run, and then the most that predicting any test rows can."""

    @abstractmethod
    def run(self) -> None: ...

    def approve_and_run(self) -> None:
        with self.executor.approved(self.phases()):
            self.run()


class Plannable(ABC):
    """A model that ``qfs.plan`` can price."""

    backend: BackendOrExecutor

    @abstractmethod
    def workload(
        self, X: Any, y: Any, X_test: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Workload:
        """A copy of the model, set up for this fit. Nothing runs on the backend."""
