"""The classical side: what it sees of the rows, and its six families of models."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn import ensemble, neural_network
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.rows import Training
from qfs.analysis.advantage.tuning import Candidate, Tuned, cross_validate, kernel_machines, tune
from qfs.core.progress import track
from qfs.estimators.preparation import Preparation
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.discrete_log import DiscreteLogFeatureMap
from qfs.kernels.geometry import classical_kernels

MOST_COLUMNS_FOR_A_SPLIT = 64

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
        centre = preparation(X).mean(axis=0)
        views["map's inputs"] = lambda rows: preparation(rows) - centre
    return views


def _predict_by_kernel(
    view: View, seen: np.ndarray, name: str, grid: Grid, model: Any, X: np.ndarray
) -> np.ndarray:
    return model.predict(classical_kernels(seen, grid.gamma_scales, view(X))[name])


def _kernel_families(
    training: Training, views: dict[str, View], grid: Grid
) -> Iterator[tuple[str, list[Candidate]]]:
    linear: list[Candidate] = []
    gaussian: list[Candidate] = []
    for label, view in views.items():
        seen = view(training.X)
        for name, K in classical_kernels(seen, grid.gamma_scales).items():
            predict = partial(_predict_by_kernel, view, seen, name, grid)
            machines = kernel_machines(K, training, grid, {"kernel": name, "on": label}, predict)
            (linear if name == "linear" else gaussian).extend(machines)
    machine = "SVM" if training.task == "classification" else "ridge"
    yield f"Linear {machine}", linear
    yield f"Gaussian {machine}", gaussian


def _other_families(
    training: Training, view: View, grid: Grid, seed: int
) -> Iterator[tuple[str, list[Candidate]]]:
    seen = view(training.X)
    kind = "Classifier" if training.task == "classification" else "Regressor"

    def family(module: Any, name: str, fixed: dict[str, Any], **ranges: Any) -> list[Candidate]:
        build = partial(getattr(module, name + kind), random_state=seed, **fixed)
        points = [dict(zip(ranges, point, strict=True)) for point in product(*ranges.values())]
        return [
            Candidate(point, build(**point), seen, lambda model, X: model.predict(view(X)))
            for point in points
        ]

    # Trying every column of a wide table at every split would take minutes.
    few = {"max_features": min(seen.shape[1], MOST_COLUMNS_FOR_A_SPLIT)}
    forest = few if training.task == "regression" else {}
    trees, depths = grid.trees, grid.depths
    layers = [(width, width) for width in grid.widths]
    yield from {
        "Random forest": family(
            ensemble, "RandomForest", forest, max_depth=(*depths, None), n_estimators=trees
        ),
        "Gradient boosting": family(
            ensemble, "GradientBoosting", few, max_depth=depths, n_estimators=trees
        ),
        "AdaBoost": family(ensemble, "AdaBoost", {}, n_estimators=trees),
        "Neural network": family(
            neural_network, "MLP", {"learning_rate_init": 0.01}, hidden_layer_sizes=layers
        ),
    }.items()


def _boosting_on_pool(pool: Training, view: View, grid: Grid, seed: int) -> Candidate:
    kind = "Classifier" if pool.task == "classification" else "Regressor"
    model = getattr(ensemble, f"HistGradientBoosting{kind}")(
        max_iter=max(grid.trees), l2_regularization=1.0, early_stopping=False, random_state=seed
    )
    settings = {"n_estimators": max(grid.trees)}
    return Candidate(settings, model, view(pool.X), lambda fitted, X: fitted.predict(view(X)))


def tuned_families(
    training: Training, pool: Training | None, views: dict[str, View], grid: Grid, seed: int
) -> dict[str, Tuned]:
    """With a ``pool`` one model learns from it, so that sampling cannot win the contest."""
    all_columns = next(iter(views.values()))
    families = [
        *_kernel_families(training, views, grid),
        *_other_families(training, all_columns, grid, seed),
    ]
    entered = {name: (candidates, training) for name, candidates in families if candidates}
    if pool is not None and grid.trees:
        boosting = _boosting_on_pool(pool, all_columns, grid, seed)
        entered[f"Boosting on {len(pool.y):,} rows"] = [boosting], pool
    one_thread = threadpool_limits(1, "openmp")  # on a busy machine they wait for each other
    with one_thread, track("Tuning classical models", len(entered)) as advance:
        return {name: tune(*entrant, advance) for name, entrant in entered.items()}


def constant_guess(training: Training) -> Tuned:
    """The commonest class, or the mean: what a model that learned nothing would score."""
    model = DummyClassifier() if training.task == "classification" else DummyRegressor()
    candidate = Candidate({}, model, training.X, lambda fitted, X: fitted.predict(X))
    return cross_validate(candidate, training)
