"""The guard that checks, asks and charges. Spending is in the journal, so processes share it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from shlex import quote
from typing import Protocol

from qfs.backends import Backend
from qfs.core.deadlines import within
from qfs.core.errors import BudgetError
from qfs.execution.alike import Alike
from qfs.execution.cost import Cost, amount
from qfs.execution.jobs import Job
from qfs.execution.journal import Journal, JournalTransaction, new_tag
from qfs.execution.journal.outstanding import Outstanding, missing, outstanding
from qfs.execution.plan import Plan, PlannedRun
from qfs.execution.settings import BackendSettings

_ROUNDING = 1e-9

# Takes a backend's name and a cost. It returns if a person agrees to that, and else raises.
Ask = Callable[[str, Cost], None]


class JobKeeper(Protocol):
    """What a guard needs of a ``Tracker``."""

    backend: Backend
    journal: Journal

    def check(self, jobs: Sequence[Job]) -> None:
        """Refuse jobs that the device would not take."""

    def settle(self) -> None:
        """Bring in the bills of jobs that have ended."""


def missing_budget(name: str, units: Sequence[str] = ("shots",)) -> BudgetError:
    return BudgetError(
        f"{name!r} costs money or quota, and has no budget. See the cost with qfs.plan or "
        f"`qfs plan`, then give the backend a `budget` in a unit that the plan states, such as "
        f"{{{units[-1]}: 100}}."
    )


@dataclass
class _Approval:
    """``ahead`` is the most that an approved plan has yet to run, in the journal or not.

    Where jobs depend on results, only a replay shows how far an earlier run got. So what is ahead
    is held against the budget when the first job has to be sent, and is ``checked`` from then on.
    """

    ahead: Cost = field(default_factory=Cost)
    checked: bool = False
    runs: dict[str, PlannedRun] = field(default_factory=dict)


class Guard:
    """The budget as it applies to one backend. A free backend keeps one too, as a rehearsal.

    With ``ask``, a budget is not enough: paid work also needs a person's consent.
    """

    def __init__(
        self,
        settings: BackendSettings,
        tracker: JobKeeper,
        ask: Ask | None,
    ) -> None:
        backend = tracker.backend
        budget, self.is_paid = settings.budget, backend.capabilities.paid
        self.backend, self.side_by_side = backend, settings.copies != 1
        self.journal, self._tracker, self._ask = tracker.journal, tracker, ask
        self._timeout, self.options = settings.timeout or inf, settings.options
        self.limits = budget.limits if budget else {}
        self.account = (budget and budget.name) or backend.name.lower()
        if budget and budget.name and not self.is_paid:
            self.account += " (rehearsal)"  # a free run must not use up a real budget
        self._approval: _Approval | None = None
        self._agreed = 0

    def check_limits(self) -> None:
        """Refuse a paid device that has no budget, and a limit that could not be kept."""
        price = vars(self.backend.price(1, 1))
        priced = ["shots", *(unit for unit, value in price.items() if value is not None)]
        if self.is_paid and not self.limits:
            raise missing_budget(self.backend.name, priced)
        if unpriced := sorted(self.limits.keys() - priced):
            raise BudgetError(
                f"{self.backend.name!r} states no price in {unpriced[0]}, so that limit could not "
                f"be kept. Give the budget in {' or '.join(priced)} alone."
            )

    @contextmanager
    def approving(self, plan: Plan) -> Iterator[None]:
        """Refuse, before its first job, a plan that would pass the budget or lacks consent.

        Plans that are approved within the block count as parts of this one.
        """
        outer = self._approval
        self._approval = approval = outer or _Approval(plan.total)
        try:
            approval.runs |= {run.name: run for run in plan.runs}
            due = self.outstanding(plan.runs) if self.may_resume(plan) else self.check(plan.runs)
            self.get_consent(due.cost)
            yield
        finally:
            self._approval = outer
            if outer is None:
                self._agreed = 0  # what is left of an upper bound is no consent to other work

    def approved_run(self, name: str) -> PlannedRun | None:
        return self._approval.runs.get(name) if self._approval else None

    def outstanding(self, runs: Sequence[PlannedRun]) -> Outstanding:
        with self.journal.open() as journal:
            return outstanding(journal, runs, self.backend, self.side_by_side)

    def check_device(self, runs: Sequence[PlannedRun]) -> None:
        """Refuse what the device would. It makes no journal, and needs no budget."""
        jobs = Alike.joined(run.jobs for run in runs)
        self._tracker.check(self.outstanding(runs).jobs if self.journal.path.exists() else jobs)

    def has_begun(self, runs: Sequence[PlannedRun]) -> bool:
        """Whether the journal holds the first run, and so may hold those that follow from it."""
        if all(run.is_known for run in runs) or not runs[0].has_keys:
            return False
        with self.journal.open() as journal:
            pieces, tags = missing(journal, runs[0].chunks)
        return bool(tags) and not pieces

    def may_resume(self, plan: Plan) -> bool:
        """Whether the journal may hold more of the plan than can be told beforehand."""
        if not self.backend.capabilities.journaled or all(run.is_known for run in plan.runs):
            return False
        return not (plan.runs[0].is_known and self.outstanding(plan.runs[:1]).cost.jobs)

    def check(self, runs: Sequence[PlannedRun]) -> Outstanding:
        """Hold what the runs would send against the device's limits and the budget.

        The first time, so is all that is ahead. Work that the journal holds needs neither.
        """
        if not (due := self.outstanding(runs)).cost.jobs:
            return due
        approval = self._approval or _Approval()
        self._tracker.check(due.jobs)
        if not approval.checked:
            self.check_device([run for run in approval.runs.values() if run not in runs])
        if self.backend.capabilities.journaled:
            within(self._timeout, self._tracker.settle)
        # One transaction, or jobs that another client reserves meanwhile would count twice.
        with self.journal.open() as journal:
            due = outstanding(journal, runs, self.backend, self.side_by_side)
            if due.cost.jobs:
                later = Cost() if approval.checked else self.after(runs)
                self._check_cost(journal, due.cost + later, due.unsent)
                approval.checked = True
        return due

    def check_cost(self, cost: Cost) -> None:
        """Refuse what would pass the budget, such as all the work of backends that share it."""
        with self.journal.open() as journal:
            self._check_cost(journal, cost)

    def after(self, runs: Sequence[PlannedRun]) -> Cost:
        """The most that the approved plan has to run besides these runs."""
        ahead = self._approval.ahead if self._approval else Cost()
        return ahead - sum((run.cost * run.repeats for run in runs), Cost())

    def finished(self, run: PlannedRun) -> None:
        if self._approval is not None:
            self._approval.ahead -= run.cost

    def get_consent(self, cost: Cost) -> None:
        if self._ask is not None and self.is_paid and _size(cost) > self._agreed:
            self._ask(self.backend.name, cost)
            self._agreed = _size(cost)

    def charge(self, journal: JournalTransaction, costs: dict[str, Cost]) -> None:
        """Charge the jobs with these tags, all or none, in a transaction that writes."""
        total = sum(costs.values(), Cost())
        self._check_cost(journal, total)
        self._agreed = max(0, self._agreed - _size(total))
        for tag, cost in costs.items() if self.limits else ():
            journal.charge(tag, self.account, vars(cost))

    def charge_rehearsal(self, run: PlannedRun) -> None:
        with self.journal.open(writing=True) as journal:
            self.charge(journal, {new_tag(): run.cost})

    def seconds_left(self, journal: JournalTransaction) -> float:
        return self.limits.get("seconds", inf) - (journal.spending(self.account)["seconds"] or 0)

    def _check_cost(
        self, journal: JournalTransaction, cost: Cost, recharged: Iterable[str] = ()
    ) -> None:
        """``recharged`` names the jobs whose charges the cost will replace."""
        if not cost.jobs:
            return
        if self.is_paid and not cost.shots and set(self.limits) == {"shots"}:
            raise BudgetError(
                f"Exact values take no shots, so a budget in shots would not cap "
                f"{self.backend.name!r}. Set `shots`."
            )
        spending = journal.spending(self.account, recharged)
        for unit, limit in self.limits.items():
            needed, spent = vars(cost)[unit], spending[unit] or 0
            if needed and spent + needed > limit * (1 + _ROUNDING):
                used = reset = ""
                if spent:
                    used = f", of which {amount(unit, spent)} are spent or set aside"
                    reset = f", begin again with `qfs jobs reset {quote(self.account)}`"
                raise BudgetError(
                    f"This needs {amount(unit, needed)} on {self.backend.name!r}, but the budget "
                    f"is {amount(unit, limit)}{used}. None of it was sent. Raise the budget"
                    f"{reset}, or use fewer rows or shots."
                )


def _size(cost: Cost) -> int:
    return max(cost.shots, cost.circuits)  # an exact circuit counts as one shot
