"""``qfs predict``."""

from pathlib import Path
from typing import Annotated

import typer

from qfs.cli import options
from qfs.cli.plan import consent
from qfs.cli.terminal import data_stream, note
from qfs.core.errors import InputError


def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.qfs.")],
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="The rows to predict.")],
    encoding: options.Encoding = None,
    backend: options.Backend = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    decisions: Annotated[
        bool, typer.Option("--decisions", help="Add the decision values.")
    ] = False,
    yes: options.Yes = False,
) -> None:
    """Print a saved model's predictions for a table, as CSV."""
    from qfs.estimators.base import Estimator, load
    from qfs.execution import BackendSettings, Executor
    from qfs.experiments.predict import read_rows, write_predictions

    model = load(model_file, backend=next(iter(options.parse_backends(backend)), None))
    if not isinstance(model, Estimator):
        raise InputError(
            f"{model_file} holds a transformer, which predicts nothing. Open it with qfs.load."
        )
    refusal = "A fitted model cannot change {key}. --set takes {allowed}."
    device, reading = options.backend_and_reading(
        model.backend, table, encoding, shots, settings, refusal
    )
    device = BackendSettings.of(device)
    if seed is not None:
        device.seed = seed

    X, notes = read_rows(model, table, **reading)
    note(*notes)
    model.backend, model.notes_ = Executor(device, ask=consent(yes).ask), []
    write_predictions(model, X, data_stream(), probabilities, decisions)
    note(*model.notes_)
