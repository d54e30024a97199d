"""Runs jobs under a budget."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from qfs.backends import Backend
from qfs.circuits import Result
from qfs.execution import consent
from qfs.execution.budget import Account
from qfs.execution.consent import Outlook
from qfs.execution.jobs import Job
from qfs.execution.journal import Journal
from qfs.execution.pages import new_tag
from qfs.execution.settings import BackendSettings
from qfs.execution.shipments import Cost, cost_of
from qfs.execution.work import Work

if TYPE_CHECKING:
    from qfs.execution.executor import Phase
    from qfs.execution.runners import Runner

Runs = Sequence[tuple["Phase", Sequence[Job]]]


class Due(NamedTuple):
    """What is still to be sent. ``recharged`` names the part that an earlier run had reserved."""

    cost: Cost
    recharged: frozenset[str] = frozenset()


class MeteredRunner:
    """The base of the runners that charge an account before they run anything."""

    def __init__(self, backend: Backend, settings: BackendSettings) -> None:
        self.backend, self.packed = backend, settings.copies != 1
        self.account = Account(backend, settings.budget)
        self.journal = Journal()
        self._outlook = Outlook()

    @property
    def outlook(self) -> Outlook:
        wider = person.outlooks if (person := consent.required.get()) else {}
        return wider.get(self.backend.name, self._outlook)

    def whole(self, runs: Runs) -> Cost:
        costs = (cost_of(jobs, self.backend, self.packed) * phase.repeats for phase, jobs in runs)
        return sum(costs, Cost())

    def outstanding(self, runs: Runs) -> Due:
        """The most that the runs would send."""
        return Due(self.whole(runs))

    def may_resume(self, runs: Runs) -> bool:
        """Whether the journal may hold more of the runs than can be told beforehand."""
        return False

    def check_affordable(self, runs: Runs) -> None:
        self.account.get_consent(self.announce(runs))

    def announce(self, runs: Runs) -> Cost:
        """See that the runs are refused before their first job if they would pass the budget.

        Gives the most that they would send.
        """
        self._outlook = Outlook(whole := self.whole(runs))
        due = self.outstanding(runs)
        if not self.may_resume(runs):
            self.approve(due, whole)
        return due.cost

    def approve(self, due: Due, whole: Cost) -> None:
        """Check what is due of some work, and with the first job all that was announced too."""
        if due.cost.jobs:
            later = Cost() if self.outlook.approved else self.outlook.left - whole
            self.check(due._replace(cost=due.cost + later))
            self.outlook.approved = True

    def check(self, due: Due) -> None:
        with self.journal.open() as pages:
            self.account.check(pages, *due)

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
