"""Caps what an account may spend. The count is in the journal, so all processes share it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from math import ceil
from shlex import quote

from qfs.backends import Backend
from qfs.core.errors import InputError
from qfs.execution.journal import Pages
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


@dataclass
class Consent:
    """``ask(backend, cost)`` returns if a person agrees to the cost, and else raises.

    All that is spent under one consent counts as one experiment, named by its first job.
    """

    ask: Callable[[str, Cost], None]
    shots_agreed: Counter[str] = field(default_factory=Counter)
    experiment: str = ""


_consent: ContextVar[Consent | None] = ContextVar("qfs_consent", default=None)


@contextmanager
def needing(consent: Consent) -> Iterator[None]:
    """Within this block a budget is not enough: paid work also needs consent."""
    token = _consent.set(consent)
    try:
        yield
    finally:
        _consent.reset(token)


def _size(cost: Cost) -> int:
    return max(cost.shots, cost.circuits)  # an exact circuit counts as one shot


class Account:
    """The budget as it applies to one backend. A free backend may go without one."""

    def __init__(self, backend: Backend, budget: Budget | None) -> None:
        self.backend, self.limits = backend, budget.limits if budget else {}
        self.name = (budget and budget.name) or backend.name.lower()
        self.experiment = ""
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

    def name_experiment(self, first_job: str) -> None:
        self.experiment = self.experiment or first_job
        if consent := _consent.get():
            self.experiment = consent.experiment = consent.experiment or first_job

    def still_to_pay(self, pages: Pages, cost: Cost, counted: Iterable[str]) -> Cost:
        """Less what the experiment paid before a restart, apart from the jobs ``counted``."""
        paid = pages.spending(self.name, self.experiment, counted)
        due = {unit: value for unit in paid if (value := getattr(cost, unit)) is not None}
        left = {unit: max(0, due[unit] - (paid[unit] or 0)) for unit in due}
        share = left["shots"] / cost.shots if cost.shots else 1
        return replace(
            cost, circuits=int(share * cost.circuits), jobs=ceil(share * cost.jobs), **left
        )

    def check(self, pages: Pages, cost: Cost) -> None:
        if not cost.jobs:
            return
        if self.backend.capabilities.paid and not cost.shots and set(self.limits) == {"shots"}:
            raise BudgetError(
                f"Exact values take no shots, so a budget in shots would not cap "
                f"{self.backend.name!r}. Set `shots`."
            )
        spending = pages.spending(self.name)
        for unit, limit in self.limits.items():
            needed, spent = getattr(cost, unit), spending[unit] or 0
            if needed and spent + needed > limit * (1 + _ROUNDING):
                used = f", of which {amount(unit, spent)} are spent" if spent else ""
                reset = f", begin again with `qfs jobs reset {quote(self.name)}`" if spent else ""
                raise BudgetError(
                    f"This needs {amount(unit, needed)} on {self.backend.name!r}, but the budget "
                    f"is {amount(unit, limit)}{used}. None of it was sent. Raise the budget"
                    f"{reset}, or use fewer rows or shots."
                )

    def get_consent(self, cost: Cost) -> None:
        consent, name = _consent.get(), self.backend.name
        if consent and self.backend.capabilities.paid and _size(cost) > consent.shots_agreed[name]:
            consent.ask(name, cost)
            consent.shots_agreed[name] = _size(cost)

    def charge(self, pages: Pages, tag: str, cost: Cost) -> None:
        """Call it in the transaction that checked the cost."""
        if self.limits:
            pages.charge(tag, self.name, self.experiment, vars(cost))
        if consent := _consent.get():
            consent.shots_agreed[self.backend.name] -= _size(cost)
