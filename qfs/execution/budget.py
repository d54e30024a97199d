"""Caps what an account may spend. The count is in the journal, so all processes share it."""

from collections.abc import Iterable
from math import inf
from shlex import quote

from qfs.backends import Backend
from qfs.core.errors import InputError
from qfs.execution import consent
from qfs.execution.pages import Pages
from qfs.execution.settings import Budget
from qfs.execution.shipments import Cost

_ROUNDING = 1e-9


class BudgetError(InputError):
    """The work is not paid for: there is no budget, too little of it, or no consent."""


def amount(unit: str, value: float | None) -> str:
    """
    >>> amount("usd", 7192.5), amount("seconds", 1734.5), amount("shots", 4000), amount("usd", None)
    ('$7,192.50', '1,734.5 QPU seconds', '4,000 shots', 'an unknown price')
    """
    if value is None:
        return "an unknown price" if unit == "usd" else "unknown QPU seconds"
    formats = {"usd": "${:,.2f}", "seconds": "{:,.1f} QPU seconds", "shots": "{:,.0f} shots"}
    return formats[unit].format(value)


class Account:
    """The budget as it applies to one backend. A free backend may go without one."""

    def __init__(self, backend: Backend, budget: Budget | None) -> None:
        self.backend, self.limits = backend, budget.limits if budget else {}
        self.name = (budget and budget.name) or backend.name.lower()
        if budget and budget.name and not backend.capabilities.paid:
            self.name += " (rehearsal)"  # a free run must not use up a real budget
        price = backend.price(1, 1)
        priced = ["shots", *(unit for unit, value in vars(price).items() if value is not None)]
        if budget is None and backend.capabilities.paid:
            raise BudgetError(
                f"{backend.name!r} costs money or quota, and has no budget. See the cost with "
                f"qfs.plan or `qfs plan`, then give the backend a `budget` in "
                f"{' or '.join(priced)}, such as {{{priced[-1]}: 100}}."
            )
        for unit in self.limits.keys() - priced:
            raise BudgetError(
                f"{backend.name!r} states no price in {unit}, so that limit could not be kept. "
                f"Give the budget in {' or '.join(priced)} alone."
            )

    def check(self, pages: Pages, cost: Cost, recharged: Iterable[str] = ()) -> None:
        """``recharged`` names the jobs whose charges the cost will replace."""
        if not cost.jobs:
            return
        if self.backend.capabilities.paid and not cost.shots and set(self.limits) == {"shots"}:
            raise BudgetError(
                f"Exact values take no shots, so a budget in shots would not cap "
                f"{self.backend.name!r}. Set `shots`."
            )
        spending = pages.spending(self.name, recharged)
        for unit, limit in self.limits.items():
            needed, spent = getattr(cost, unit), spending[unit] or 0
            if needed and spent + needed > limit * (1 + _ROUNDING):
                used = f", of which {amount(unit, spent)} are spent or set aside" if spent else ""
                reset = f", begin again with `qfs jobs reset {quote(self.name)}`" if spent else ""
                raise BudgetError(
                    f"This needs {amount(unit, needed)} on {self.backend.name!r}, but the budget "
                    f"is {amount(unit, limit)}{used}. None of it was sent. Raise the budget"
                    f"{reset}, or use fewer rows or shots."
                )

    def seconds_left(self, pages: Pages) -> float:
        return self.limits.get("seconds", inf) - (pages.spending(self.name)["seconds"] or 0)

    def get_consent(self, cost: Cost) -> None:
        if (person := consent.required.get()) and self.backend.capabilities.paid:
            person.obtain(self.backend.name, cost)

    def charge(self, pages: Pages, tag: str, cost: Cost) -> None:
        """Call it in the transaction that checked the cost."""
        if self.limits:
            pages.charge(tag, self.name, vars(cost))
        if person := consent.required.get():
            person.use(self.backend.name, cost)
