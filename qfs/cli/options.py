"""The flags that commands share, and the experiment that they describe."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qfs.cli.terminal import note
from qfs.core.errors import InputError

if TYPE_CHECKING:
    from qfs.experiments.run import Experiment

Input = Annotated[
    Path,
    typer.Argument(
        metavar="INPUT", help="A config (.yaml, .json) or a table (CSV, ARFF, Excel, Parquet)."
    ),
]
Target = Annotated[
    str | None,
    typer.Option(
        "--target", help="The column to predict: a name, or a number from 0. Else the last."
    ),
]
Test = Annotated[
    Path | None, typer.Option("--test", help="A table of test rows, instead of a split.")
]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", help="The table's text encoding, such as cp1252. Else UTF-8."),
]
Scoring = Annotated[
    str | None,
    typer.Option("--scoring", help="A scikit-learn scorer, such as balanced_accuracy or roc_auc."),
]
Backend = Annotated[
    str | None,
    typer.Option("--backend", help="A name from `qfs backends`, or a mapping in braces."),
]
Backends = Annotated[
    list[str] | None,
    typer.Option(
        "--backend", help="A name from `qfs backends`, or a mapping in braces. Repeat it."
    ),
]
Shots = Annotated[str | None, typer.Option("--shots", help="Shots for each circuit, or `exact`.")]
Seed = Annotated[int | None, typer.Option("--seed", help="Seeds the split, the model and shots.")]
Repeats = Annotated[
    int | None, typer.Option("--repeats", help="Repeat with this many splits and seeds.")
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as model.C=10."),
]
Out = Annotated[Path, typer.Option("--out", help="The folder for the results.")]
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Spend on a paid device without being asked.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def load_experiment(
    source: Path,
    target: str | None,
    test: Path | None,
    backend: str | list[str] | None,
    shots: str | None,
    seed: int | None,
    settings: list[str] | None,
    repeats: int | None = None,
    *,
    encoding: str | None = None,
    scoring: str | None = None,
) -> "Experiment":
    """Read the input, apply the flags, split the rows, and say what was assumed."""
    from qfs.experiments.config.loading import load_config
    from qfs.experiments.run import Experiment

    changes = config_changes(target, test, shots, seed, settings, repeats, encoding, scoring)
    experiment = Experiment.prepare(load_config(source, changes, parse_backends(backend)))
    note(*experiment.split.notes)
    return experiment


def config_changes(
    target: str | None,
    test: Path | None,
    shots: str | None,
    seed: int | None,
    settings: list[str] | None,
    repeats: int | None,
    encoding: str | None,
    scoring: str | None,
) -> list[tuple[str, Any]]:
    """The flags as the dotted keys that they set."""
    flags = {"data.target": target, "data.test": test, "seed": seed, "repeats": repeats}
    flags |= {"data.encoding": encoding, "scoring": scoring}
    changes = [(key, value) for key, value in flags.items() if value is not None]
    return changes + _parse_changes(shots, settings)


def backend_and_reading(
    backend: Any,
    table: Path,
    encoding: str | None,
    shots: str | None,
    settings: list[str] | None,
    refusal: str,
) -> tuple[Any, dict[str, Any]]:
    """Apply the flags of a command that takes no config.

    Gives the backend's settings, unchecked, and the arguments with which to read the table.
    ``refusal`` is the message for any other setting, with places for ``key`` and ``allowed``.
    """
    from qfs.experiments.config.loading import apply_change
    from qfs.experiments.config.schema import READING_SETTINGS, DataConfig

    reading = [f"data.{name}" for name in READING_SETTINGS]
    raw: dict[str, Any] = {"backends": [backend], "data": {"path": table}}
    if encoding is not None:
        raw["data"]["encoding"] = encoding
    for key, value in _parse_changes(shots, settings):
        if not key.startswith("backend.") and key not in reading:
            raise InputError(refusal.format(key=key, allowed=", ".join(["backend.*", *reading])))
        apply_change(raw, key, value)
    return raw["backends"][0], DataConfig(**raw["data"]).reading


def _parse_changes(shots: str | None, settings: list[str] | None) -> list[tuple[str, Any]]:
    from qfs.experiments.config.loading import parse_change

    changes = [parse_change(assignment) for assignment in settings or ()]
    if shots is None:
        return changes
    if shots.lower() not in ("exact", "none", "null") and not shots.isdecimal():
        raise InputError(f"--shots takes a whole number or `exact`, not {shots!r}.")
    return [*changes, ("backend.shots", int(shots[:30]) if shots.isdecimal() else None)]


def parse_backends(backend: str | list[str] | None) -> list[Any]:
    from qfs.experiments.config.yaml_files import parse_yaml

    texts = [backend] if isinstance(backend, str) else backend or []
    return [parse_yaml(text, "--backend") if text.startswith("{") else text for text in texts]
