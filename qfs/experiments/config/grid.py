"""A grid: the settings that a study varies, and the cells that their values make."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qfs.core.errors import InputError, TooLargeError
from qfs.core.secrets import is_secret_name, without_secrets

MAX_RUNS = 100_000
# These concern one user's account or machine, and no result.
_UNSHARED = ("budget", "scheduler", "checkpoint", "callback")

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


def checked_grid(grid: Any) -> list[dict[str, list[Any]]]:
    """As a list of mappings. Having no grid is having one cell, which changes nothing."""
    parts = [grid] if isinstance(grid, Mapping) else grid or [{}]
    if not isinstance(parts, list | tuple) or not all(isinstance(p, Mapping) for p in parts):
        raise InputError(
            "grid takes a mapping from settings to lists of values, such as "
            "{model.n_qubits: [3, 4]}, or a list of such mappings."
        )
    return [{key: _values(key, values) for key, values in part.items()} for part in parts]


def _values(key: Any, values: Any) -> Any:
    if not isinstance(key, str) or not all(key.split(".")) or key.split(".")[0] == "grid":
        raise InputError(f"grid: {key!r} is not a setting. Name one such as model.n_qubits.")
    if isinstance(values, Mapping):
        inner = next(iter(values), "name")
        raise InputError(
            f"grid: {key} takes a list of values. To vary a setting inside it, write {key}.{inner}."
        )
    if getattr(values, "ndim", 0):  # an array or a pandas Series
        values = np.asarray(values).tolist()
    if not isinstance(values, list | tuple | range) or not values:
        raise InputError(f"grid: {key} takes a list of one or more values. Put them in [ ].")
    return values[: MAX_RUNS + 1]  # which is refused, and unlike any range has a length


def check_size(n_runs: int) -> None:
    if n_runs > MAX_RUNS:
        count = f"{n_runs:,} or more" if n_runs < 10**15 else "far too many"
        raise TooLargeError(
            f"The cells, backends and repeats make {count} runs, and the limit is {MAX_RUNS:,}. "
            "List fewer values, or divide the study."
        )


def expanded(grid: list[dict[str, list[Any]]], runs_in_a_cell: int) -> list[dict[str, Any]]:
    """The settings of each cell. The last key varies fastest.

    >>> expanded([{"a": [1, 2], "b": [3]}, {"c": [4]}], runs_in_a_cell=6)
    [{'a': 1, 'b': 3}, {'a': 2, 'b': 3}, {'c': 4}]
    """

    def n_runs(part: dict[str, list[Any]]) -> int:
        # Where the grid itself sets the backends or repeats, its cells are counted once built.
        each = 1 if part.keys() & {"backend", "backends", "repeats"} else runs_in_a_cell
        return each * math.prod(map(len, part.values()))

    check_size(sum(map(n_runs, grid)))
    return [
        dict(zip(part, values, strict=True))
        for part in grid
        for values in itertools.product(*part.values())
    ]


def outermost_first(settings: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """A whole block is set before the settings inside it, however the grid lists them."""
    return sorted(settings.items(), key=lambda item: item[0].count("."))


def in_cell(settings: Mapping[str, Any]) -> str:
    """The start of a message about one cell, or nothing where there is no grid."""
    values = [
        f"{key}={' '.join(str(value).split())[:80]}" for key, value in shared(settings).items()
    ]
    return f"With {', '.join(values)}: " if values else ""


def shared(value: Any) -> Any:
    """Settings as results may show them: with no credential, budget or address.

    >>> shared({"backend.options.token": "a", "backend": {"shots": 9, "budget": {"usd": 5}}})
    {'backend': {'shots': 9}}
    """
    if isinstance(value, Mapping):
        return {key: shared(item) for key, item in value.items() if _is_shared(str(key))}
    return [*map(shared, value)] if isinstance(value, list) else without_secrets(value)


def _is_shared(key: str) -> bool:
    parts = key.replace("__", ".").split(".")
    return not any(part in _UNSHARED or is_secret_name(part) for part in parts)
