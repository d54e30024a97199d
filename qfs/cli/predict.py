"""``qfs predict``."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from qfs.cli import options
from qfs.cli.plan import paying
from qfs.cli.terminal import note
from qfs.core.errors import InputError

_READING_SETTINGS = ("data.header", "data.sheet", "data.decimal")


def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.qfs.")],
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="The rows to predict.")],
    backend: options.Backend = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    yes: options.Yes = False,
) -> None:
    """Print a saved model's predictions for a table, as CSV."""
    from qfs.estimators.saving import load
    from qfs.execution import BackendSettings
    from qfs.experiments.data import DataConfig
    from qfs.experiments.loading import apply_change
    from qfs.experiments.predict import read_rows, write_predictions

    model = load(model_file, backend=next(iter(options.parse_backends(backend)), None))
    raw: dict[str, Any] = {"backends": [model.backend], "data": {"path": table}}
    for key, value in options.parse_changes(shots, settings):
        if not key.startswith("backend.") and key not in _READING_SETTINGS:
            raise InputError(
                f"A fitted model cannot change {key}. --set takes backend.*, "
                f"{', '.join(_READING_SETTINGS)}."
            )
        apply_change(raw, key, value)
    model.backend = BackendSettings.of(raw["backends"][0])
    if seed is not None:
        model.backend.seed = seed

    data = DataConfig(**raw["data"])
    X, notes = read_rows(model, table, header=data.header, sheet=data.sheet, decimal=data.decimal)
    note(*notes)
    model.notes_ = []
    with paying(yes):
        write_predictions(model, X, sys.stdout, probabilities)
    note(*model.notes_)
