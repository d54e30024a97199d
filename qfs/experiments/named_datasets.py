"""Data sets that a config can name instead of a file."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

import qfs.datasets
from qfs.core.errors import InputError, TooLargeError
from qfs.data import Table
from qfs.evaluation.targets import Task

MAX_GENERATED_ROWS = 1_000_000

# These ship inside scikit-learn, so nothing is downloaded.
BUNDLED = {
    "breast_cancer": datasets.load_breast_cancer,
    "diabetes": datasets.load_diabetes,
    "digits": datasets.load_digits,
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
}

# Each takes `random_state` and a config's `options`, and returns X and y.
GENERATORS: dict[str, Callable[..., tuple[np.ndarray, np.ndarray]]] = {
    "circles": datasets.make_circles,
    "moons": datasets.make_moons,
    **{name.removeprefix("make_"): getattr(qfs.datasets, name) for name in qfs.datasets.__all__},
}


def load_named_dataset(name: str, options: dict[str, Any], seed: int) -> tuple[Table, Task | None]:
    """Return the rows, with the target last, and the task where it is known."""
    key = name.lower().replace("-", "_").replace(" ", "_").removeprefix("make_")
    if key in GENERATORS:
        X, y = _generate(key, {"random_state": seed, **options})
        frame = pd.DataFrame(X).add_prefix("x").assign(target=y)
        return Table.from_frame(frame, key), None
    if key not in BUNDLED:
        raise InputError(
            f"data.dataset: there is no data set {name!r}. Choose one of "
            f"{', '.join(sorted([*BUNDLED, *GENERATORS]))}, or name a file in data.path."
        )
    if options:
        raise InputError(f"data.options: the data set {key} is fixed and takes none. Remove them.")
    bunch = BUNDLED[key](as_frame=True)
    if "target_names" not in bunch:
        return Table.from_frame(bunch.frame, key), "regression"
    labels = np.asarray(bunch.target_names)[bunch.target].tolist()
    return Table.from_frame(bunch.frame.assign(target=labels), key), "classification"


def _generate(name: str, options: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    generator = GENERATORS[name]
    try:
        if np.sum(options.get("n_samples", 0)) > MAX_GENERATED_ROWS:
            raise TooLargeError(f"data.options.n_samples: give at most {MAX_GENERATED_ROWS:,}.")
        return generator(**options)
    except TooLargeError:
        raise
    except (TypeError, ValueError) as error:
        known = ", ".join(inspect.signature(generator).parameters)
        cause = str(error).rstrip(".")
        raise InputError(f"data.options: {cause}. The data set {name} takes {known}.") from error
