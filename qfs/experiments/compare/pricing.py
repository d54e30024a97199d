"""What a whole study would cost on each backend. Nothing is fitted, and no job is sent."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from qfs.analysis.planning.assessment import lacks_shots_for_a_price, over_budget, priced
from qfs.analysis.planning.settling import narrowest_workload, settled
from qfs.core.errors import QfsWarning
from qfs.core.isolation import ignoring
from qfs.core.markup import Table
from qfs.core.progress import track
from qfs.core.secrets import cause_of
from qfs.estimators.base import Estimator
from qfs.execution import BackendSettings, Cost, Executor, Plan
from qfs.execution.printing import COST_TITLES, cost_cells
from qfs.execution.settings import Budget
from qfs.experiments.compare.design import Design

_MOST_REASONS = 3


@dataclass
class Bill:
    """One backend's part. ``refused`` counts the runs that it cannot make, for each reason."""

    runs: int = 0
    cost: Cost = field(default_factory=Cost)
    refused: Counter[str] = field(default_factory=Counter)
    budget: Budget | None = None
    _journaled: Counter[tuple[str, int]] = field(default_factory=Counter)

    def add(self, plan: Plan, times: int, n_journaled: int) -> None:
        """A real device's journal answers a run that comes again, as for each value of C.

        That is counted on for the first ``n_journaled`` of the ``times``.
        """
        self.runs += times
        for run in plan.runs:
            key, found = (run.name, run.cost.shots), 0  # a run's name leaves out its shots
            if run.is_known:
                found = min(n_journaled, self._journaled[key])
                self._journaled[key] += n_journaled - found
            if times > found:
                self.cost += run.cost * (run.repeats * (times - found))

    @contextmanager
    def refusal_counted(self, times: int, backend: BackendSettings) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # an SDK may raise anything, and the other runs go on
            self.refused[cause_of(error, backend.options)] += times


@dataclass
class StudyPrice:
    """At most what the runs of all cells and repeats cost, by the label of their backend."""

    bills: dict[str, Bill]

    @property
    def total(self) -> Cost:
        return sum((bill.cost for bill in self.bills.values()), Cost())

    def to_dict(self) -> dict[str, Any]:
        backends = [
            {"label": label, "runs": bill.runs, **asdict(bill.cost), "refused": dict(bill.refused)}
            for label, bill in self.bills.items()
        ]
        runs = sum(bill.runs for bill in self.bills.values())
        return {"runs": runs, **asdict(self.total), "backends": backends}

    def __str__(self) -> str:
        rows, notes = [["The whole study, at most", "runs", *COST_TITLES]], []
        for label, bill in self.bills.items():
            rows.append([label, f"{bill.runs:,}", *cost_cells(bill.cost)])
            notes += [f"{label}: {note}" for note in over_budget(bill.budget, bill.cost)]
            notes += [
                f"{label} cannot make {count:,} of its runs: {reason}"
                for reason, count in bill.refused.most_common(_MOST_REASONS)
            ]
        return "\n".join([Table(rows[0], rows[1:]).to_text(), *notes])


def price_study(designs: Sequence[Design]) -> StudyPrice:
    """Each cell's automatic settings are chosen on its first split, and serve for its repeats."""
    bills: dict[str, Bill] = defaultdict(Bill)
    with track("Pricing the study", len(designs)) as advance, ignoring(QfsWarning):
        for design in designs:
            _price_cell(design, bills)
            advance(1)
    return StudyPrice(dict(bills))


def _price_cell(design: Design, bills: dict[str, Bill]) -> None:
    first, repeats = design.splits[0], len(design.splits)
    devices: dict[str, Executor] = {}
    for label, backend in design.backends.items():
        bills[label].budget = backend.budget
        with bills[label].refusal_counted(repeats, backend):
            devices[label] = Executor(backend, only_plans=True)

    @cache
    def model() -> Estimator:
        rows = first.X_train, first.y_train, None, first.groups_train
        exact = narrowest_workload(design.model, [*devices.values()], *rows, only_plans=True)
        return settled(design.model, exact.model)

    searches = design.model.get_params(deep=False).get("bandwidth") == "auto"
    # Splits of one size cost the same.
    sizes = [(len(split.y_train), len(split.y_test)) for split in design.splits]
    for label, device in devices.items():
        bill = bills[label]
        for size, times in Counter(sizes).items():
            split = design.splits[sizes.index(size)]
            with bill.refusal_counted(times, device.settings):
                rows = split.X_train, split.y_train, split.X_test
                plan, _, real = priced(model(), device, *rows, groups=split.groups_train)
                # Cells that chose alike on this split may not on the others.
                n_alike = int(split is first) if searches else times
                bill.add(plan, times, n_alike * real.capabilities.journaled)
                if lacks_shots_for_a_price(device):
                    bill.cost += Cost(seconds=None, usd=None)
