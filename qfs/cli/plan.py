"""``qfs plan``, and the question that comes before any command spends money."""

import sys
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import typer

from qfs.cli import options
from qfs.cli.terminal import note, print_json, say
from qfs.core.errors import BudgetError, QfsError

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
    first, made = designs[0], None
    try:
        made = _ranking(first) if len(first.backends) > 1 else _first_plan(first)
    except QfsError as error:
        if len(designs) == 1:
            raise
        note(f"The first cell cannot run. {error}")
    study = price_study(designs) if is_study else None
    if not as_json:
        say("\n\n".join(str(part) for part in (made, study) if part))
        return
    figures = (made.to_dict() if made else {}) | ({"study": study.to_dict()} if study else {})
    if "plans" in figures:
        with suppress(QfsError):  # its entry under plans says why
            alone = _first_plan(first).to_dict()
            figures = alone | figures | {"notes": [*alone["notes"], *figures["notes"]]}
    print_json(figures)


def _first_plan(design: "Design") -> "AssessedPlan":
    """What ``qfs run`` would do."""
    from sklearn.base import clone

    from qfs.analysis import planning

    split, backend = design.splits[0], next(iter(design.backends.values()))
    model = clone(design.model).set_params(backend=backend)
    return planning.plan(
        model, split.X_train, split.y_train, split.X_test, groups=split.groups_train
    )


def _ranking(design: "Design") -> "Ranking":
    from qfs.analysis.planning import rank_devices

    split = design.splits[0]
    backends = [each.model_copy(update={"label": k}) for k, each in design.backends.items()]
    given = {"X_test": split.X_test, "groups": split.groups_train}
    return rank_devices(
        design.model, split.X_train, split.y_train, backends, **given, scoring=design.scoring.name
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
