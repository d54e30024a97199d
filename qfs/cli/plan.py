"""``qfs plan``, and the question that comes before any command spends money."""

import sys
from functools import partial
from typing import TYPE_CHECKING

import typer

from qfs.cli import options
from qfs.cli.terminal import note, print_json, say
from qfs.core.errors import BudgetError

if TYPE_CHECKING:
    from qfs.analysis.planning import AssessedPlan, Consent, Ranking
    from qfs.execution import Cost
    from qfs.experiments.compare.design import Design


def plan(
    source: options.Input,
    target: options.Target = None,
    test: options.Test = None,
    encoding: options.Encoding = None,
    scoring: options.Scoring = None,
    backend: options.Backends = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    repeats: options.Repeats = None,
    settings: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Show what an experiment would cost, and rank several backends. Sends no job."""
    from qfs.experiments.compare.design import designs_of
    from qfs.experiments.compare.pricing import price_study
    from qfs.experiments.config.loading import ConfigFile

    flags = target, test, shots, seed, settings, repeats, encoding, scoring
    file = ConfigFile.read(source, options.config_changes(*flags), options.parse_backends(backend))
    designs = designs_of(file)
    note(*designs[0].splits[0].notes)
    is_study = len(designs) > 1 or len(designs[0].splits) > 1
    if is_study:
        note("The plan is of the first cell and repeat. The whole study is priced after it.")
    made, study = _first_run(designs[0]), price_study(designs) if is_study else None
    if as_json:
        print_json(made.to_dict() | ({"study": study.to_dict()} if study else {}))
    else:
        say(f"{made}\n\n{study}" if study else str(made))


def _first_run(design: "Design") -> "AssessedPlan | Ranking":
    from sklearn.base import clone

    from qfs.analysis import planning

    split, (first, *others) = design.splits[0], design.backends.values()
    rows, given = (
        (split.X_train, split.y_train),
        {"X_test": split.X_test, "groups": split.groups_train},
    )
    if not others:
        return planning.plan(clone(design.model).set_params(backend=first), *rows, **given)
    backends = [each.model_copy(update={"label": k}) for k, each in design.backends.items()]
    return planning.rank_devices(
        design.model, *rows, backends, **given, scoring=design.scoring.name
    )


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
