"""The Nyström approximation: explicit features from a few landmarks, and a linear solver."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from qfs.circuits import Result
from qfs.core.digest import digest
from qfs.core.memory import available_memory
from qfs.estimators.inputs import TrainingData
from qfs.evaluation.folds import sample_rows
from qfs.execution import Executor
from qfs.kernels.gram import is_negative

MOST_ROWS_IN_FULL = 15_000  # 1.7 GiB
FEATURE_ENTRIES = 160_000_000  # 1.2 GiB
_ROWS_AT_ONCE = 8192
_MAX_NEWTON_STEPS = 60
_LANDMARKS_FOR_A_CLASS = 3


def affordable(n_rows: int, executor: Executor) -> tuple[int | None, int]:
    """The landmarks, or None for the full matrix, and the rows to learn from.

    Where both cannot be had, landmarks do more than further rows. Short memory lowers both.
    """

    def choose() -> tuple[int | None, int]:
        # A measured matrix has its variances, raw values and repair beside it.
        entries = available_memory() // (8 * (3 if executor.is_exact else 10))
        if n_rows <= MOST_ROWS_IN_FULL and n_rows**2 <= entries:
            return None, n_rows
        count = 100 * min(max(entries // min(n_rows, MOST_ROWS_IN_FULL) // 100, 1), 10)
        return count, min(n_rows, max(min(entries, FEATURE_ENTRIES) // count, 2000))

    if n_rows <= 2000:
        return None, n_rows
    count, most_rows = executor.settled(lambda: digest("rows", n_rows), choose)
    return count, most_rows


def choose_landmarks(data: TrainingData, count: int, seed: int | None) -> np.ndarray:
    """The positions of ``count`` distinct rows: a few of each class, the rest in proportion."""

    def sample(rows: np.ndarray, size: int, each_class: int = 0) -> np.ndarray:
        return rows[sample_rows(data.strata[rows], size, seed, each_class)]

    distinct = np.sort(np.unique(data.X, axis=0, return_index=True)[1])
    most = 0 if data.classes is None else count // len(data.classes)
    reserved = sample(distinct, 0, each_class=min(_LANDMARKS_FOR_A_CLASS, most))
    return np.union1d(reserved, sample(np.setdiff1d(distinct, reserved), count - len(reserved)))


def whitening(gram: Result) -> tuple[np.ndarray, np.ndarray]:
    """The matrix that turns kernel values against the landmarks into features.

    Also returns the landmark matrix's negative eigenvalues. Directions that are no stronger than
    its noise are dropped: dividing by them would blow that noise up.
    """
    eigenvalues, vectors = np.linalg.eigh(gram.values)
    floor = max(1e-10 * eigenvalues[-1], -eigenvalues[0])
    if gram.variances is not None:
        floor = max(floor, float(np.sqrt(gram.variances.sum(axis=1).mean())))
    kept = eigenvalues >= min(floor, eigenvalues[-1])
    negative = eigenvalues[is_negative(eigenvalues)]
    return vectors[:, kept] / np.sqrt(eigenvalues[kept]), negative


def fit_within_bounds(
    features: np.ndarray, lower: np.ndarray, upper: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, float]:
    """Minimise |w|^2 / 2 + sum of costs * (how far features @ w + b lies outside its bounds).

    The bounds [1, inf] and [-inf, -1] give a support vector classifier, and y -+ epsilon a
    regressor. This is Newton's method on the loss with its corners rounded, since on 100,000 rows
    liblinear needs a third more memory and does not converge, L-BFGS takes twice as long, and both
    are thrown off by one outlier in the target.
    """
    finite = np.concatenate([lower[np.isfinite(lower)], upper[np.isfinite(upper)]])
    w, b = np.zeros(features.shape[1]), float(np.median(finite))
    outputs = np.full(len(features), b)
    misses = np.abs(outputs - np.clip(outputs, lower, upper))
    if not misses.any():
        return w, b
    # The last rounding follows a typical row, or one outlier would blunt the loss for all.
    spread = float(finite.std())
    typical = float(np.clip(np.median(misses[misses > 0]), 1e-8 * spread, spread))
    n_stages = 3 + int(np.log(spread / typical) / 2)
    for rounding in np.geomspace(2 * spread, 0.04 * typical, n_stages):

        def pull(outputs: np.ndarray, rounding: float = rounding) -> np.ndarray:
            return np.clip((outputs - np.clip(outputs, lower, upper)) / rounding, -1, 1)

        for _ in range(_MAX_NEWTON_STEPS):
            slopes = pull(outputs)
            gradient = np.append(w + (costs * slopes) @ features, costs @ slopes)
            curved = np.flatnonzero((slopes != 0) & (np.abs(slopes) < 1))
            hessian = _hessian(features, curved, costs / rounding)
            step = -np.linalg.solve(hessian, gradient)
            if -step @ gradient <= 1e-7 * (w @ w + typical * costs @ np.abs(slopes)):
                break
            dw, change = step[:-1], features @ step[:-1] + step[-1]
            length = _line_search(w, dw, outputs, change, costs, pull)
            w, b, outputs = w + length * dw, b + length * step[-1], outputs + length * change
    return w, float(b)


def _hessian(features: np.ndarray, rows: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    hessian = np.eye(features.shape[1] + 1)
    hessian[-1, -1] = 1e-4 * curvatures.sum()  # b has no penalty: this only bounds its step
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        block = np.column_stack([features[part], np.ones(len(part))])
        block *= np.sqrt(curvatures[part])[:, None]
        hessian += block.T @ block
    return hessian


def _line_search(
    w: np.ndarray,
    dw: np.ndarray,
    outputs: np.ndarray,
    change: np.ndarray,
    costs: np.ndarray,
    pull: Callable[[np.ndarray], np.ndarray],
) -> float:
    def slope(length: float) -> float:
        return (w + length * dw) @ dw + (costs * pull(outputs + length * change)) @ change

    return 1.0 if slope(1.0) <= 0 else brentq(slope, 0.0, 1.0, xtol=1e-9)
