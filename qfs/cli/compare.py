"""``qfs compare``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qfs.cli import options
from qfs.cli.plan import consent
from qfs.cli.terminal import note, print_json, print_table, say

if TYPE_CHECKING:
    from qfs.experiments.compare import Comparison


def compare(
    source: options.Input,
    target: options.Target = None,
    test: options.Test = None,
    encoding: options.Encoding = None,
    scoring: options.Scoring = None,
    backend: options.Backends = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    repeats: Annotated[
        int | None, typer.Option("--repeats", help="Repeat with this many splits and seeds.")
    ] = None,
    settings: options.Set = None,
    out: options.Out = Path("qfs-comparison"),
    as_json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Run one experiment on several backends, and report how far they agree."""
    from qfs.experiments.compare import compare_experiment
    from qfs.experiments.files import staged_folder

    experiment = options.load_experiment(
        source,
        target,
        test,
        backend,
        shots,
        seed,
        settings,
        repeats,
        encoding=encoding,
        scoring=scoring,
    )
    with staged_folder(out, [source, *experiment.tables]) as folder:
        comparison = compare_experiment(experiment, consent(yes))
        note(*(text for text in comparison.notes if as_json or text not in comparison.flaws))
        comparison.write(folder)
    if as_json:
        print_json(comparison.to_dict())
    else:
        _print_summary(comparison)
    for result in comparison.results:
        if result.error is not None:
            say(f"{result.label} failed: {result.error}", err=True)
    say(f"Saved {out / 'report.html'}, and the results beside it", err=True)


def _print_summary(comparison: "Comparison") -> None:
    from qfs.experiments.compare.report import kernel_table, results_table
    from qfs.experiments.run import describe_model

    repeats = len(comparison.rounds)
    say(f"Data   {comparison.split}" + (f", split {repeats} times" if repeats > 1 else ""))
    say(f"Model  {type(comparison.model).__name__}, {describe_model(*comparison.chosen)}\n")
    header, *rows = results_table(comparison, comparison.entries())
    rows = [row if len(row) == len(header) else [row[0], "failed"] for row in rows]
    print_table(header, rows)
    say(f"\n{comparison.verdict}")
    header, *rows = kernel_table(comparison)
    if rows:
        say()
        print_table(header, rows)
