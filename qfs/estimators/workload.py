"""A fit that is set up and has run nothing: it can be planned, agreed to, and then run."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from qfs.execution import BackendOrExecutor, Executor, Phase


class Workload(ABC):
    """A fit that is set up and has run nothing, so that it can be priced before it runs.

    Attributes
    ----------
    model : Estimator
        The model that :meth:`run` fits.
    executor : Executor
        What it runs on.
    """

    model: Any
    executor: Executor

    @abstractmethod
    def phases(self) -> Iterator[Phase]:
        """What :meth:`run` will run, and then the most that predicting any test rows can."""

    @abstractmethod
    def run(self) -> None:
        """Do the fit. Call it within ``executor.approved``, as :meth:`approve_and_run` does."""

    def approve_and_run(self) -> None:
        """Hold all the phases against the budget, and then do the fit."""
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
