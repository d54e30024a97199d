"""``qfs plan``, and the question that comes before any command spends money."""

import sys
from functools import partial
from typing import TYPE_CHECKING

import typer

from qfs.cli import options
from qfs.cli.terminal import note, print_json, say
from qfs.core.errors import BudgetError

if TYPE_CHECKING:
    from qfs.analysis.planning import Consent
    from qfs.execution import Cost


def plan(
    source: options.Input,
    target: options.Target = None,
    test: options.Test = None,
    encoding: options.Encoding = None,
    scoring: options.Scoring = None,
    backend: options.Backend = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Show what `qfs run` would cost in circuits, shots, QPU time and money. Sends no job."""
    from qfs.analysis import planning

    experiment = options.load_experiment(
        source, target, test, backend, shots, seed, settings, encoding=encoding, scoring=scoring
    )
    if experiment.config.has_several_runs:
        note("This prices one run, on the first backend.")
    split = experiment.split
    rows = split.X_train, split.y_train, split.X_test
    made = planning.plan(experiment.model, *rows, groups=split.groups_train)
    if as_json:
        print_json(made.to_dict())
    else:
        say(str(made))


def consent(yes: bool) -> "Consent":
    """An executor that is given its ``ask`` sends no paid job that the user has not agreed to."""
    from qfs.analysis.planning import Consent

    return Consent(partial(_ask, yes), lambda made: say(f"{made}\n", err=True))


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _ask(yes: bool, backend: str, cost: "Cost") -> None:
    from qfs.execution.cost import amount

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
