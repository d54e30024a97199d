"""Holds several fits and predictions against their budget together, before any of them begins."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from qfs.analysis.planning.assessment import AssessedPlan, assessed
from qfs.estimators.workload import Workload
from qfs.execution import Plan
from qfs.execution.budget import Ask


class Consent(NamedTuple):
    """How a person is shown a paid plan, and asked. By default the budget is consent enough."""

    ask: Ask | None = None
    show: Callable[[AssessedPlan], None] | None = None


def approved_together(
    workloads: Sequence[Workload], consent: Consent
) -> AbstractContextManager[None]:
    """The workloads' models must have been given one executor, and so share its guard."""
    if not workloads or (guard := workloads[0].executor.guard) is None:
        return nullcontext()
    plans = [workload.executor.plan(workload.phases()) for workload in workloads]
    if consent.show is not None and guard.is_paid:
        for workload, plan in zip(workloads, plans, strict=True):
            notes = ["What the journal holds is not sent again."] if guard.may_resume(plan) else []
            consent.show(assessed(plan, workload, workload.executor, notes))
    return guard.approving(Plan.of(plans[0].backend, [run for plan in plans for run in plan.runs]))
