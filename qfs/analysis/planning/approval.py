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
    priced = [(workload, workload.executor.plan(workload.phases())) for workload in workloads]
    return guard.approving(joint_plan(priced, consent))


def joint_plan(priced: Sequence[tuple[Workload, Plan]], consent: Consent) -> Plan:
    """One plan for workloads on one backend, which is shown if it is paid.

    The journal answers a run that comes again, as a training matrix does for each value of C.
    """
    (first, plan), executor = priced[0], priced[0][0].executor
    runs = [run for _, each in priced for run in each.runs]
    if executor.capabilities.journaled:
        runs = [*{run.name if run.is_known else i: run for i, run in enumerate(runs)}.values()]
    plan = Plan.of(plan.backend, runs, executor.backend.description)
    if consent.show is not None and (guard := executor.guard) is not None and guard.is_paid:
        notes = ["What the journal holds is not sent again."] if guard.may_resume(plan) else []
        notes += [f"This is for {len(priced):,} runs together."] if priced[1:] else []
        consent.show(assessed(plan, first, executor, notes))
    return plan
