"""From what a model asks for to results, by way of one plan.

``work`` is how a model states what it needs. ``planner`` compiles, mitigates, splits (``shots``,
``chunks``), packs (``jobs``) and prices it into a ``plan``, which must keep the device's
``limits``. Chunks and jobs that are ``alike`` are made only when they are read.
``budget`` checks, asks and charges, and the ``executor`` hands the plan to one of the
``runners`` or to a ``remote`` device, whose jobs are kept in the ``journal``. ``identity`` names
results, so that they can be found again, and ``labels`` and ``printing`` put backends and costs in
words. ``qubits`` keeps circuits on the physical qubits that the settings list.
"""

from qfs.execution.cost import Cost, Usage
from qfs.execution.executor import BackendOrExecutor, Executor, settings_of
from qfs.execution.plan import Plan, PlannedRun
from qfs.execution.settings import BackendLike, BackendSettings
from qfs.execution.work import Phase, Work

__all__ = [
    "BackendLike",
    "BackendOrExecutor",
    "BackendSettings",
    "Cost",
    "Executor",
    "Phase",
    "Plan",
    "PlannedRun",
    "Usage",
    "Work",
    "settings_of",
]
