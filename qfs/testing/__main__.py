"""``python -m qfs.testing BACKEND...`` exits with 1 if a check fails."""

from typing import Annotated, Any

import typer

from qfs.cli import options
from qfs.cli.plan import consent
from qfs.cli.terminal import print_table, progress_bars, say
from qfs.core.errors import InputError, QfsError
from qfs.execution import BackendSettings, Plan
from qfs.execution.cost import amount
from qfs.experiments.config.loading import apply_change, parse_change
from qfs.testing.suite import examine, plan


def _pairs(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeat it for more.")


def main(
    backends: Annotated[
        list[str], typer.Argument(help="A name such as qiskit:aer, or a mapping in braces.")
    ],
    budget: Annotated[
        list[str] | None, _pairs("--budget", "UNIT=LIMIT", "The most to spend, such as usd=50.")
    ] = None,
    option: Annotated[
        list[str] | None, _pairs("--option", "KEY=VALUE", "One of the backend's own options.")
    ] = None,
    only: Annotated[list[str] | None, _pairs("--only", "CHECK", "Run just this check.")] = None,
    shots: Annotated[int | None, typer.Option(help="For most circuits; else 1,000.")] = None,
    seed: Annotated[int | None, typer.Option(help="For a backend that takes one.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds to wait for one check.")] = None,
    tolerance: Annotated[float, typer.Option(help="The largest error of an exact value.")] = 1e-10,
    noise_allowance: Annotated[
        float | None, typer.Option(help="How far noise may move outcomes; else as it is stated.")
    ] = None,
    only_plan: Annotated[bool, typer.Option("--plan", help="Show the cost; send no job.")] = False,
    yes: options.Yes = False,
) -> None:
    """Run the conformance suite on each backend."""
    failed, flags = False, {"shots": shots, "seed": seed, "timeout": timeout}
    try:
        changes = [(key, value) for key, value in flags.items() if value is not None]
        changes += _changes("budget", "--budget", budget) + _changes("options", "--option", option)
        raw = {"backends": options.parse_backends(backends)}
        for key, value in changes:
            apply_change(raw, f"backend.{key}", value)
        for backend in map(BackendSettings.of, raw["backends"]):
            if only_plan:
                _show(plan(backend, only))
                continue
            with progress_bars():
                report = examine(
                    backend,
                    only,
                    tolerance=tolerance,
                    noise_allowance=noise_allowance,
                    ask=consent(yes).ask,
                )
            say(str(report))
            failed |= bool(report.failures)
    except QfsError as error:
        say(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    raise typer.Exit(int(failed))


def _changes(section: str, flag: str, assignments: list[str] | None) -> list[tuple[str, Any]]:
    changes = []
    for assignment in assignments or ():
        if not all(assignment.partition("=")[:2]):
            raise InputError(f"{flag} takes KEY=VALUE, as in --budget usd=50.")
        changes.append(parse_change(f"{section}.{assignment}"))
    return changes


def _show(made: Plan) -> None:
    rows = [
        [name, f"{cost.jobs:,}", f"{cost.circuits:,}"]
        + [amount(unit, vars(cost)[unit]) for unit in ("shots", "seconds", "usd")]
        for name, cost in (made.phases | {"in all": made.total}).items()
    ]
    print_table([made.backend, "jobs", "circuits", "shots", "time", "money"], rows)


if __name__ == "__main__":
    typer.run(main)
