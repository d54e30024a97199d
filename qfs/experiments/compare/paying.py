"""Holds all of a study's paid runs against their budgets, and asks about them once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from qfs.analysis.planning import Consent
from qfs.analysis.planning.approval import joint_plan
from qfs.core.errors import BudgetError, QfsError
from qfs.estimators.workload import Workload
from qfs.execution import Cost, Plan
from qfs.execution.budget import Guard


class JointConsent(ExitStack):
    """Executors are given its ``ask``. What ``approve`` lets through may run until it is closed."""

    def __init__(self, consent: Consent) -> None:
        super().__init__()
        self._consent, self._is_pricing = consent, False

    def ask(self, backend: str, cost: Cost) -> None:
        """Only work beyond what was agreed to together comes to a question of its own."""
        if self._consent.ask is not None and not self._is_pricing:
            self._consent.ask(backend, cost)

    def approve(
        self, work: Mapping[Guard, Sequence[tuple[Workload, Plan]]]
    ) -> dict[Guard, Exception]:
        """Gives the reason for each backend that may not run. No job is sent."""
        refused: dict[Guard, Exception] = {}
        due: dict[Guard, Cost] = {}
        accounts: dict[str, list[Guard]] = defaultdict(list)
        self._is_pricing = True
        for guard, priced in work.items():
            try:
                plan = joint_plan(priced, self._consent)
                self.enter_context(guard.approving(plan))
                due[guard] = guard.outstanding(plan.runs).cost
                if not guard.may_resume(plan):  # else the journal may hold much of what seems due
                    accounts[guard.account].append(guard)
            except Exception as error:  # an SDK may raise anything, and the other backends go on
                refused[guard] = error
        self._is_pricing = False

        for guards in (guards for guards in accounts.values() if len(guards) > 1):
            try:
                for guard in guards:
                    guard.check_cost(sum(map(due.__getitem__, guards), Cost()))
            except QfsError as error:
                refused |= dict.fromkeys(guards, error)
        # Half a study would use up money that the whole one needs.
        short = {
            g.account: e for g, e in refused.items() if g.limits and isinstance(e, BudgetError)
        }
        refused |= {g: short[g.account] for g in due if g.account in short and due[g].jobs}
        paid = [
            guard for guard in due if guard.is_paid and due[guard].jobs and guard not in refused
        ]
        try:
            if paid:
                names = " and ".join(dict.fromkeys(guard.backend.name for guard in paid))
                self.ask(names, sum(map(due.__getitem__, paid), Cost()))
        except QfsError as error:
            refused |= dict.fromkeys(paid, error)
        return refused
