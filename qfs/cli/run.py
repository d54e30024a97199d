"""``qfs run``."""

from typing import TYPE_CHECKING

from qfs.cli import options
from qfs.cli.plan import consent
from qfs.cli.terminal import note, print_json, print_table, say

if TYPE_CHECKING:
    from qfs.experiments.run import Run

MAX_PRINTED_CLASSES = 20


def run(
    source: options.Input,
    target: options.Target = None,
    test: options.Test = None,
    backend: options.Backend = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    out: options.Out = options.DEFAULT_OUT,
    as_json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Train and test a model beside a classical baseline, and save it with a report."""
    from qfs.experiments.files import staged_folder
    from qfs.experiments.report.for_run import save_run
    from qfs.experiments.run import run as run_experiment

    experiment = options.load_experiment(
        source, target=target, test=test, backend=backend, shots=shots, seed=seed, settings=settings
    )
    if experiment.config.has_several_runs:
        note("This runs once, on the first backend. qfs compare runs all backends and repeats.")
    with staged_folder(out, [source, *experiment.tables]) as folder:
        result = run_experiment(experiment, consent(yes))
        note(*result.trial.model.notes_)
        save_run(result, folder)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_summary(result)
    say(f"Saved {out / 'model.qfs'} and {out / 'report.html'}", err=True)


def _print_summary(result: "Run") -> None:
    from qfs.experiments.report.sections import data_summary, model_summary
    from qfs.experiments.run import describe_backend
    from qfs.experiments.scoring import BASELINE_NAME, metric_name, verdict

    split, trial = result.split, result.trial
    name = type(trial.model).__name__
    say(f"Data     {data_summary(split)}")
    say(f"Model    {name}, {model_summary(trial.model)}")
    say(
        f"Backend  {describe_backend(result.backend)}: "
        f"{trial.usage.circuits:,} circuits in {trial.seconds:.1f} s\n"
    )
    scores = {name: result.score, BASELINE_NAME: result.baseline_score}
    print_table(
        ["", metric_name(split.task), "95% interval"],
        [[label, f"{score.value:.4f}", score.interval] for label, score in scores.items()],
    )
    say(f"\n{verdict(split, trial.predictions, result.baseline_predictions)}")
    classes = split.classes
    if classes and len(classes) <= MAX_PRINTED_CLASSES:
        say("\nConfusion matrix")
        rows = zip(classes, result.confusion().tolist(), strict=True)
        print_table(["true \\ predicted", *classes], [[label, *counts] for label, counts in rows])
