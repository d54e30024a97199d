"""From the arguments of ``qfs.compare``, and a grid over them, to the cells of a study."""

from collections.abc import Hashable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

from sklearn.base import clone, is_classifier, is_outlier_detector
from sklearn.pipeline import Pipeline

from qfs.analysis.planning.settling import searching_by, without_private_settings
from qfs.core.errors import InputError
from qfs.estimators.base import BaseQuantumEstimator, Estimator
from qfs.evaluation.scoring import Scoring
from qfs.execution import BackendSettings
from qfs.experiments.compare.design import Design, Splits, by_label, said_of_cell
from qfs.experiments.compare.pipelines import divided, split_and_transform
from qfs.experiments.config.grid import check_size, checked_grid, expanded, shared
from qfs.experiments.config.schema import MAX_REPEATS
from qfs.experiments.data import split_arrays

_ROWS = ("X", "y", "X_test", "y_test", "groups", "groups_test")
_SYNONYMS = {"seed": "random_state", "backend": "backends", "data__test_size": "test_size"}


def designs_for(arguments: dict[str, Any], grid: Any) -> list[Design]:
    """``arguments`` are those of ``compare`` that a grid may vary, by name."""
    parts = [grid] if isinstance(grid, Mapping) else grid
    if isinstance(parts, list | tuple):
        parts = [_with_named_data(part) for part in parts]
    arguments = arguments | {"backends": _checked_backends(arguments["backends"])}
    size = len(arguments["backends"]) * _checked_repeats(arguments["repeats"])
    splits, designs, n_runs = Splits(), [], 0
    for settings in expanded(checked_grid(parts), size):
        shown = shared({key: _shown(value) for key, value in settings.items()})
        with said_of_cell(shown):
            designs.append(design := _design(arguments, settings, shown, splits))
        check_size(n_runs := n_runs + len(design.backends) * len(design.splits))
    return designs


def described(model: Any) -> str:
    """On one line, with no backend, checkpoint or callback."""
    return " ".join(repr(_shown(model)).split())


class _NamedRows:
    def __init__(self, name: Any, rows: Any) -> None:
        if isinstance(rows, list | tuple) and len(rows) == 2:
            rows = {"X": rows[0], "y": rows[1]}
        if not isinstance(rows, Mapping) or not {"X", "y"} <= rows.keys() <= set(_ROWS):
            raise InputError(
                "grid: data takes a mapping from names to pairs (X, y), or to mappings of "
                f"{', '.join(_ROWS)}."
            )
        self.name, self.rows = str(name), dict.fromkeys(_ROWS) | dict(rows)


def _with_named_data(part: Any) -> Any:
    given = part.get("data") if isinstance(part, Mapping) else None
    if not isinstance(given, Mapping | list | tuple):
        return part
    named = given.items() if isinstance(given, Mapping) else enumerate(given, 1)
    return {**part, "data": [_NamedRows(name, rows) for name, rows in named]}


def _shown(value: Any) -> Any:
    if isinstance(value, BaseQuantumEstimator):
        return without_private_settings(value).set_params(backend=None)
    if isinstance(value, Pipeline):
        return Pipeline([(name, _shown(step)) for name, step in value.steps])
    if isinstance(value, list):
        return [*map(_shown, value)]
    if isinstance(value, BackendSettings):
        return value.shareable()
    return value.name if isinstance(value, _NamedRows) else value


def _design(
    arguments: dict[str, Any], settings: dict[str, Any], shown: dict[str, Any], splits: Splits
) -> Design:
    given, params, for_backends = _varied(arguments, settings)
    backends = [_changed(each, i, for_backends) for i, each in enumerate(given["backends"])]
    if not isinstance(whole := given["model"], Estimator | Pipeline):
        raise InputError(
            "compare takes a qfs estimator or a Pipeline first: compare(QSVC(), X, y, backends)."
        )
    steps, model = divided(_with_params(whole, params))
    model = searching_by(model.set_params(backend=None), given["scoring"])
    model.checked_settings()
    if is_outlier_detector(model):
        raise InputError(
            "A one-class model is compared from a config, which says what rows are normal: give "
            "`model: one_class` and `data.target` to the command qfs compare."
        )

    seed, repeats = _checked_seed(given["random_state"], model), _checked_repeats(given["repeats"])
    task: Any = "classification" if is_classifier(model) else "regression"
    if given["X"] is None:
        raise InputError("compare needs X and y, or `data` in its grid.")
    make = split_arrays if steps is None else partial(split_and_transform, steps)
    rest = {name: given[name] for name in (*_ROWS[2:], "test_size")}
    rows: Hashable = *(id(given[name]) for name in _ROWS), repr(given["test_size"]), task
    if steps is not None:  # a grid's values are the same objects in each of its cells
        own = [(k, id(v)) for k, v in params.items() if k.split("__")[0] in steps.named_steps]
        rows = rows, id(whole), len(steps), *own
    made = splits.of(rows, partial(make, given["X"], given["y"], task, **rest), seed, repeats)
    stated = model.get_params(deep=False).get("scoring")
    scoring = Scoring.of(given["scoring"] or stated, task, made[0].y_train)
    varied = [key.replace("__", ".") for key in settings]
    return Design(shown, model, by_label(backends, varied), seed, made, scoring)


def _varied(
    arguments: dict[str, Any], settings: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """A cell's arguments, its model's parameters, and the changes to its backends."""
    given, params, for_backends = dict(arguments), {}, {}
    for key, value in settings.items():
        name = key.replace(".", "__")
        first, _, rest = (name := _SYNONYMS.get(name, name)).partition("__")
        has_such_step = first in getattr(arguments["model"], "named_steps", ())
        if isinstance(value, _NamedRows):
            given |= value.rows
        elif name == "backends":
            given[name] = _checked_backends(value if isinstance(value, list | tuple) else [value])
        elif name in given and not has_such_step:
            given[name] = value
        elif first in ("backend", "backends"):
            for_backends[rest if first == "backends" else f"*__{rest}"] = value
        elif "backend" in rest.split("__"):
            raise InputError(
                f"A model's own backend plays no part, so {key} would change nothing. Vary "
                "backends, or a setting of theirs such as backend__shots."
            )
        else:
            params[rest if first == "model" and rest and not has_such_step else name] = value
    places = {"*", *map(str, range(len(given["backends"])))}
    if wrong := [key for key in for_backends if key.partition("__")[0] not in places]:
        raise InputError(f"There is no backends.{wrong[0].split('__')[0]}. They count from 0.")
    return given, params, for_backends


def _changed(backend: BackendSettings, position: int, changes: dict[str, Any]) -> BackendSettings:
    for key, value in changes.items():
        place, _, name = key.partition("__")
        if place in ("*", str(position)) and name:
            backend = clone(backend).set_params(**{name: value})
        elif place == str(position):
            backend = BackendSettings.of(value)
    return backend


def _with_params(model: Any, params: dict[str, Any]) -> Any:
    try:
        return clone(model).set_params(**clone(params, safe=False))
    except ValueError as error:  # scikit-learn's, for an unknown name
        raise InputError(str(error)) from None


def _checked_backends(backends: Any) -> list[BackendSettings]:
    if not isinstance(backends, list | tuple) or not backends:
        raise InputError("backends takes a list, such as ['native', {'shots': 1000}].")
    return [BackendSettings.of(backend) for backend in backends]


def _checked_repeats(repeats: Any) -> int:
    if not isinstance(repeats, Integral) or not 1 <= int(repeats) <= MAX_REPEATS:
        raise InputError(f"repeats takes a whole number from 1 to {MAX_REPEATS}, not {repeats!r}.")
    return int(repeats)


def _checked_seed(stated: Any, model: Estimator) -> int:
    if stated is not None and not (isinstance(stated, Integral) and int(stated) >= 0):
        raise InputError(f"random_state takes a whole number from 0, not {stated!r}.")
    return next(int(s) for s in (stated, model.random_state, 0) if isinstance(s, Integral))
