"""``qfs advantage``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qfs.cli import options
from qfs.cli.plan import consent
from qfs.cli.terminal import note, print_json, print_table, say
from qfs.core.errors import InputError

if TYPE_CHECKING:
    from qfs.analysis.advantage import Advantage
    from qfs.experiments.run import Experiment

_USED_SETTINGS = {
    "type",
    "kernel",
    "feature_map",
    "bandwidth",
    "n_qubits",
    "class_weight",
    "scoring",
}


def advantage(
    source: options.Input,
    target: options.Target = None,
    test: options.Test = None,
    encoding: options.Encoding = None,
    scoring: options.Scoring = None,
    backend: options.Backend = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    grid: Annotated[
        str | None, typer.Option("--grid", help="quick (default), full, or a mapping in braces.")
    ] = None,
    rule: Annotated[
        str | None, typer.Option("--rule", help="The verdict's thresholds, as a mapping in braces.")
    ] = None,
    max_rows: Annotated[
        int | None, typer.Option("--max-rows", help="Sample this many training rows. Else 600.")
    ] = None,
    settings: options.Set = None,
    out: options.Out = Path("qfs-advantage"),
    as_json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Could a quantum kernel win on this data? Gives a verdict, and holds a fair contest."""
    import qfs
    from qfs.experiments.config.yaml_files import parse_yaml
    from qfs.experiments.files import staged_folder
    from qfs.experiments.report import for_advantage as report

    flags = {"--grid": grid, "--rule": rule, "--max-rows": max_rows}
    given = {flag: str(value) for flag, value in flags.items() if value is not None}
    study = {flag[2:].replace("-", "_"): parse_yaml(text, flag) for flag, text in given.items()}
    experiment = options.load_experiment(
        source, target, test, backend, shots, seed, settings, encoding=encoding, scoring=scoring
    )
    split = experiment.split
    if split.is_one_class:
        raise InputError(
            "qfs advantage studies classes or a quantity. Leave out the model one_class."
        )
    with staged_folder(out, [source, *experiment.tables]) as folder:
        result = qfs.advantage(
            split.X_train,
            split.y_train,
            X_test=split.X_test,
            y_test=split.y_test,
            task=split.task,
            groups=split.groups_train,
            groups_test=split.groups_test,
            scoring=experiment.config.stated_scoring,
            **_model_settings(experiment),
            backend=qfs.Executor(experiment.config.all_backends[0], ask=consent(yes).ask),
            **study,
        )
        note(*report.study_notes(experiment, result))
        repeated = shlex.join(word for pair in given.items() for word in pair)
        report.save_study(experiment, result, repeated, folder, out)
    if as_json:
        print_json(report.describe_study(experiment, result))
    else:
        _print_summary(experiment, result)
    winner = shlex.quote(str(out / report.WINNER))
    say(f"Saved {out / 'report.html'}. To train the chosen model: qfs run {winner}", err=True)


def _model_settings(experiment: "Experiment") -> dict[str, Any]:
    """The config's kernel, or the fidelity kernel of its map; with neither, all are screened."""
    from qfs.kernels.fidelity import FidelityKernel

    config, model = experiment.config, dict(experiment.model.checked_settings())
    if unused := sorted(config.model.keys() - _USED_SETTINGS):
        note(f"The study tunes its own kernel model, and leaves aside: {', '.join(unused)}.")
    if config.has_several_runs:
        note("This runs once, on the first backend and any grid's first cell.")
    stated = {key: model[key] for key in config.model.keys() & _USED_SETTINGS - {"type", "scoring"}}
    if (feature_map := stated.pop("feature_map", None)) is not None:
        stated["kernel"] = FidelityKernel(feature_map=feature_map)
    return {**stated, "random_state": config.seed}


def _print_summary(experiment: "Experiment", result: "Advantage") -> None:
    from qfs.execution.labels import describe_backend
    from qfs.experiments.report.for_advantage import describe_settings

    chosen = result.contest.quantum[0]
    among = f", the best of {len(result.screened):,}" if result.screened else ""
    say(f"Data     {experiment.split}")
    say(f"Kernel   {chosen.name} ({describe_settings(chosen.settings)}){among}")
    say(f"Backend  {describe_backend(experiment.config.all_backends[0])}\n")
    for number, step in enumerate(result.steps, 1):
        say(f"{number}. {step}")
    table = result.contest.table()
    say()
    print_table(table.header, table.rows)
    say(f"\n{result.contest.summary()}\n\nVerdict: {result.verdict}\n{result.advice}")
