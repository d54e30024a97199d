"""``qfs plan``, and the question that comes before any command spends money."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import typer

from qfs.cli import options
from qfs.cli.terminal import note, print_json, say

if TYPE_CHECKING:
    from qfs.execution.shipments import Cost

# A model, its training rows and targets, and the rows that it will predict.
PlannedRun = tuple[Any, Any, Any, Any]


def plan(
    source: options.Input,
    target: options.Target = None,
    test: options.Test = None,
    backend: options.Backend = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Show what `qfs run` would cost in circuits, shots, QPU time and money. Sends no job."""
    from qfs.analysis import planning

    experiment = options.load_experiment(
        source, target=target, test=test, backend=backend, shots=shots, seed=seed, settings=settings
    )
    if len(experiment.config.backends) > 1 or experiment.config.repeats > 1:
        note("This prices one run, on the first backend.")
    split = experiment.split
    made = planning.plan(experiment.model, split.X_train, split.y_train, split.X_test)
    if as_json:
        print_json(made.to_dict())
    else:
        say(str(made))


@contextmanager
def paying(yes: bool, runs: Iterable[PlannedRun] = ()) -> Iterator[None]:
    """Within this block, a paid device gets no job that the user has not agreed to.

    ``runs`` are shown, held against their budgets and agreed to as a whole, before it begins.
    """
    from qfs.execution.budget import Consent, needing

    with needing(Consent(partial(_ask, yes))):
        _approve_together(runs)
        yield


def _approve_together(runs: Iterable[PlannedRun]) -> None:
    from qfs.execution import BackendSettings
    from qfs.execution.shipments import Cost

    dues = []
    for model, X, y, X_test in runs:
        if BackendSettings.of(model.backend).budget is None:
            continue  # it is free, or will refuse to run
        from qfs.analysis.planning import priced, runs_of

        executor, phases = model.workload(X, y, X_test)
        jobs = runs_of(executor, phases)
        dues.append((executor.runner, executor.runner.outstanding(jobs)))
        if executor.capabilities.paid:
            say(f"{priced(model, executor, jobs)}\n", err=True)
    for runner, _ in dues:
        account = runner.account.name
        runner.check(sum((due for other, due in dues if other.account.name == account), Cost()))
    for runner, _ in dues:
        name = runner.backend.name
        total = sum((due for other, due in dues if other.backend.name == name), Cost())
        runner.account.get_consent(total)


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _ask(yes: bool, backend: str, cost: "Cost") -> None:
    from qfs.execution.budget import BudgetError, amount

    time = "" if cost.seconds is None else f"{amount('seconds', cost.seconds)}, "
    bill = (
        f"Up to {cost.jobs:,} job(s) for {backend}: {cost.circuits:,} circuits, "
        f"{amount('shots', cost.shots)}, {time}{amount('usd', cost.usd)}."
    )
    if yes:
        say(bill, err=True)
    elif not _has_terminal():
        raise BudgetError(f"{bill} There is no terminal on which to ask. To agree, add --yes.")
    else:
        say(bill, err=True)
        if not typer.confirm("Send them?", err=True):
            raise BudgetError("They were not sent.")
