"""The classical side: what it sees of the rows, and its six families of models."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.rows import Training
from qfs.analysis.advantage.tuning import Candidate, Tuned, kernel_machines, tune
from qfs.core.progress import track
from qfs.estimators.preparation import Preparation
from qfs.evaluation.baselines import model_families
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.discrete_log import DiscreteLogFeatureMap
from qfs.kernels.geometry import classical_kernels

View = Callable[[np.ndarray], np.ndarray]


def classical_views(
    X: np.ndarray, feature_map: FeatureMap, preparation: Preparation
) -> dict[str, View]:
    """Every column, standardised, and then the map's own inputs where they are something else.

    So neither a reduction that loses columns nor one that removes noise favours the quantum side.
    """
    name, columns = "columns", np.asarray
    if isinstance(feature_map, DiscreteLogFeatureMap):
        name, columns = "bits", feature_map.bits  # type: ignore[assignment]
    scaler = StandardScaler().fit(columns(X))
    views: dict[str, View] = {name: lambda rows: scaler.transform(columns(rows))}
    if preparation.bandwidth is None or preparation.n_columns != X.shape[1]:
        center = preparation(X).mean(axis=0)
        views["map's inputs"] = lambda rows: preparation(rows) - center
    return views


def _kernel_with(
    view: View, seen: np.ndarray, name: str, grid: Grid, model: Any, X: np.ndarray
) -> np.ndarray:
    return classical_kernels(seen, grid.gamma_scales, view(X))[name]


def _kernel_families(
    training: Training, views: dict[str, View], grid: Grid
) -> dict[str, list[Candidate]]:
    linear: list[Candidate] = []
    gaussian: list[Candidate] = []
    for label, view in views.items():
        seen = view(training.X)
        for name, K in classical_kernels(seen, grid.gamma_scales).items():
            design = partial(_kernel_with, view, seen, name, grid)
            machines = kernel_machines(K, training, grid, {"kernel": name, "on": label}, design)
            (linear if name == "linear" else gaussian).extend(machines)
    machine = "SVM" if training.task == "classification" else "ridge"
    return {f"Linear {machine}": linear, f"Gaussian {machine}": gaussian}


def tuned_families(
    training: Training, pool: Training | None, views: dict[str, View], grid: Grid, seed: int
) -> dict[str, Tuned]:
    """With a ``pool`` one model learns from it, so that sampling cannot win the contest."""
    view = next(iter(views.values()))  # all the columns
    seen, trees, depths = view(training.X), grid.trees, grid.depths
    build = model_families(training.task, seen.shape[1], seed)

    def design(model: Any, X: np.ndarray) -> np.ndarray:
        return view(X)

    ranges: dict[str, dict[str, Any]] = {
        "Random forest": {"max_depth": (*depths, None), "n_estimators": trees},
        "Gradient boosting": {"max_depth": depths, "n_estimators": trees},
        "AdaBoost": {"n_estimators": trees},
        "Neural network": {"hidden_layer_sizes": [(width, width) for width in grid.widths]},
    }
    families = _kernel_families(training, views, grid)
    for name, values in ranges.items():
        points = ParameterGrid(values) if all(values.values()) else []
        families[name] = [Candidate(each, build[name](**each), seen, design) for each in points]
    entered = {name: (candidates, training) for name, candidates in families.items() if candidates}
    if pool is not None and trees:
        model = build["Histogram boosting"](max_iter=max(trees))
        boosting = Candidate({"n_estimators": max(trees)}, model, view(pool.X), design)
        entered[f"Boosting on {len(pool.y):,} rows"] = [boosting], pool
    one_thread = threadpool_limits(1, "openmp")  # on a busy machine they wait for each other
    with one_thread, track("Tuning classical models", len(entered)) as advance:
        return {name: tune(*entrant, advance) for name, entrant in entered.items()}
