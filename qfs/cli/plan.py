"""``qfs plan``, and the question that comes before any command spends money."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING

import typer

from qfs.cli import options
from qfs.cli.terminal import note, print_json, say

if TYPE_CHECKING:
    from qfs.analysis.planning_approval import PlannedRun
    from qfs.execution.shipments import Cost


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
    if experiment.config.has_several_runs:
        note("This prices one run, on the first backend.")
    made = planning.plan(*experiment.split.planned_run(experiment.model))
    if as_json:
        print_json(made.to_dict())
    else:
        say(str(made))


def paying(yes: bool, runs: Iterable["PlannedRun"] = ()) -> AbstractContextManager[None]:
    """Within this block, a paid device gets no job that the user has not agreed to.

    ``runs`` are shown, held against their budgets and agreed to as a whole, before it begins.
    """
    from qfs.analysis.planning_approval import as_one_experiment

    return as_one_experiment(runs, partial(_ask, yes), lambda made: say(f"{made}\n", err=True))


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _ask(yes: bool, backend: str, cost: "Cost") -> None:
    from qfs.execution.budget import BudgetError, amount

    time = "" if cost.seconds is None else f"{amount('seconds', cost.seconds)}, "
    bill = (
        f"Up to {cost.jobs:,} job(s) for {backend}: {cost.circuits:,} circuits, "
        f"{amount('shots', cost.shots)}, {time}{amount('usd', cost.usd)}."
    )
    if not yes and not _has_terminal():
        raise BudgetError(f"{bill} There is no terminal on which to ask. To agree, add --yes.")
    say(bill, err=True)
    if not yes and not typer.confirm("Send them?", err=True):
        raise BudgetError("They were not sent.")
