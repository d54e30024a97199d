"""Holds several fits and predictions against their budget together, before any of them begins."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from qfs.analysis.planning import Plan, priced, runs_of
from qfs.execution import BackendSettings
from qfs.execution.consent import Consent, Outlook, needing
from qfs.execution.metering import MeteredRunner, Runs
from qfs.execution.shipments import Cost

# A model, its training rows and targets, and the rows that it will predict.
PlannedRun = tuple[Any, Any, Any, Any]


@contextmanager
def as_one_experiment(
    planned: Iterable[PlannedRun],
    ask: Callable[[str, Cost], None] = lambda backend, cost: None,
    show: Callable[[Plan], None] | None = None,
) -> Iterator[None]:
    """Within this block paid work needs ``ask`` to return. ``show`` first gets each paid plan."""
    by_backend: dict[str, list[tuple[MeteredRunner, Runs]]] = {}
    for model, X, y, X_test in planned:
        if BackendSettings.of(model.backend).budget is None:
            continue  # it is free, or will refuse to run
        executor, phases = model.workload(X, y, X_test)
        runs = runs_of(executor, phases)
        by_backend.setdefault(executor.backend.name, []).append((executor.runner, runs))
        if show and executor.capabilities.paid:
            made = priced(model, executor, runs)
            if executor.runner.may_resume(runs):
                made = replace(
                    made, notes=(*made.notes, "What the journal holds is not sent again.")
                )
            show(made)
    with needing(consent := Consent(ask)):
        for name, parts in by_backend.items():
            consent.outlooks[name] = Outlook(sum((r.whole(runs) for r, runs in parts), Cost()))
            (first, runs), *others = parts
            due = sum((r.outstanding(runs).cost for r, runs in others), first.announce(runs))
            first.account.get_consent(due)
        yield
