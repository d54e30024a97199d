"""Runs jobs under a budget."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from qfs.backends import Backend
from qfs.circuits import Result
from qfs.execution.budget import Account
from qfs.execution.jobs import Job
from qfs.execution.journal import Journal, new_tag
from qfs.execution.settings import BackendSettings
from qfs.execution.shipments import Cost, cost_of
from qfs.execution.work import Work

if TYPE_CHECKING:
    from qfs.execution.executor import Phase
    from qfs.execution.runners import Runner

Runs = Sequence[tuple["Phase", Sequence[Job]]]


class MeteredRunner:
    """The base of the runners that charge an account before they run anything."""

    def __init__(self, backend: Backend, settings: BackendSettings) -> None:
        self.backend, self.packed = backend, settings.copies != 1
        self.account = Account(backend, settings.budget)
        self.journal = Journal()

    def outstanding(self, runs: Runs) -> Cost:
        """What the runs would add to the account's spending."""
        costs = (cost_of(jobs, self.backend, self.packed) * phase.repeats for phase, jobs in runs)
        return sum(costs, Cost())

    def check_affordable(self, runs: Runs) -> None:
        self.check(cost := self.outstanding(runs))
        self.account.get_consent(cost)

    def check(self, cost: Cost) -> None:
        with self.journal.open() as pages:
            self.account.check(pages, cost)

    def prepare(self, jobs: Sequence[Job], work: Work) -> None:
        """Called with all the jobs of a run, before any of them is asked for."""
        cost = cost_of(jobs, self.backend, self.packed)
        with self.journal.open(writing=True) as pages:
            self.account.check(pages, cost)
            self.account.charge(pages, new_tag(), cost)


class BudgetedSimulator(MeteredRunner):
    """A free backend that was given a budget, to rehearse a paid run."""

    def __init__(self, backend: Backend, settings: BackendSettings, runner: "Runner") -> None:
        super().__init__(backend, settings)
        self.runner = runner

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        return self.runner.run(jobs)
