"""``qfs run``."""

from pathlib import Path
from typing import TYPE_CHECKING

from qfs.cli import options
from qfs.cli.plan import consent
from qfs.cli.terminal import note, print_json, print_table, say

if TYPE_CHECKING:
    from qfs.experiments.run_results import RunResult

MAX_PRINTED_CLASSES = 20


def run(
    source: options.Input,
    target: options.Target = None,
    test: options.Test = None,
    encoding: options.Encoding = None,
    scoring: options.Scoring = None,
    backend: options.Backend = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    out: options.Out = Path("qfs-out"),
    as_json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Train and test a model beside a classical baseline, and save it with a report."""
    from qfs.experiments.files import staged_folder
    from qfs.experiments.report.for_run import save_run
    from qfs.experiments.run_results import run as run_experiment

    experiment = options.load_experiment(
        source, target, test, backend, shots, seed, settings, encoding=encoding, scoring=scoring
    )
    if experiment.config.has_several_runs:
        note(
            "This runs once, on the first backend and any grid's first cell. qfs compare runs all."
        )
    with staged_folder(out, [source, *experiment.tables]) as folder:
        result = run_experiment(experiment, consent(yes))
        note(*(text for text in result.notes if as_json or text not in result.flaws))
        save_run(result, folder)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_summary(result)
    say(f"Saved {out / 'model.qfs'} and {out / 'report.html'}", err=True)


def _print_summary(result: "RunResult") -> None:
    from qfs.execution.labels import describe_backend
    from qfs.experiments.run import describe_model, model_entries
    from qfs.experiments.run_results import ScoredRun

    split, fit = result.split, result.fit
    name = type(fit.model).__name__
    say(f"Data     {split}")
    say(f"Model    {name}, {describe_model(model_entries(fit.model))}")
    say(
        f"Backend  {describe_backend(result.backend)}: "
        f"{fit.usage.circuits:,} circuits in {fit.seconds:.1f} s\n"
    )
    header, *lines = result.table(digits=4)
    print_table(["", *header[1:]], lines)
    say(f"\n{result.verdict}")
    classes = split.classes
    if isinstance(result, ScoredRun) and classes and len(classes) <= MAX_PRINTED_CLASSES:
        say("\nConfusion matrix")
        rows = zip(classes, result.confusion().tolist(), strict=True)
        print_table(["true \\ predicted", *classes], [[label, *counts] for label, counts in rows])
