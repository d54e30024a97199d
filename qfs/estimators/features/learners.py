"""The classical models that a config can name. scikit-learn fits them, and plain arrays keep them.

A saved model thus needs no pickle, and predicts the same under any later scikit-learn. Each is
called on features, and gives a column of scores for each class, or one column for a quantity.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.sparse import coo_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from qfs.core.isolation import ignoring
from qfs.estimators.inputs import TrainingData, mean_and_scale
from qfs.evaluation.baselines import model_families

Family = Literal["linear", "forest", "boosting"]
# What the search tries, from the smoothest model on: the penalty, the fewest rows in a leaf, and
# the trees' depth.
GRIDS: dict[Family, tuple[float, ...]] = {
    "linear": (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01),
    "forest": (5, 1),
    "boosting": (2, 4),
}
LEAST_SHARE = 0.005  # half a vote among a hundred trees
PATHS_AT_ONCE = 2**18  # rows times trees


@dataclass(frozen=True, eq=False)
class Linear:
    coefficients: np.ndarray
    intercept: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.coefficients + self.intercept


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of all trees in one table. The output is the sum of the leaves' ``values``.

    A node's two ``children`` come later than it does, except at a leaf. Where the sum gives shares
    of the classes, the scores are their logarithms.
    """

    roots: np.ndarray
    children: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    intercept: float
    gives_shares: bool

    def __post_init__(self) -> None:
        """Each path stays in its tree, so no file can make a row visit a node twice."""
        n_nodes = len(self.values)
        ends = np.append(self.roots[1:], n_nodes)
        if (sizes := ends - self.roots).min() < 1 or self.roots[0] != 0:
            raise ValueError("its trees overlap")
        ends = np.repeat(ends, sizes)
        shapes = self.columns.shape, self.thresholds.shape, self.children.shape
        if shapes != ((n_nodes,), (n_nodes,), (n_nodes, 2)) or (ends <= self.children.T).any():
            raise ValueError("its nodes do not form trees")

    @classmethod
    def of(
        cls, trees: list[Any], values: list[np.ndarray], intercept: float, gives_shares: bool
    ) -> "Trees":
        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.column_stack([joined("children_left"), joined("children_right")])
        children += np.repeat(roots, sizes)[:, None]
        splits = joined("feature").clip(0), joined("threshold")
        return cls(roots, children, *splits, np.vstack(values), intercept, gives_shares)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        # scikit-learn chose the thresholds for numbers of single precision.
        starts = range(0, len(features), max(1, PATHS_AT_ONCE // len(self.roots)))
        blocks = np.split(features.astype(np.float32), starts[1:])
        total = np.vstack([self._leaves(block) @ self.values for block in blocks])
        return np.log(total + LEAST_SHARE) if self.gives_shares else total + self.intercept

    def _leaves(self, features: np.ndarray) -> coo_array:
        """A row for each of the features', with a 1 at the node where it ends in each tree."""
        nodes = np.tile(self.roots, len(features))
        paths = np.arange(len(nodes))
        rows = paths // len(self.roots)
        while len(paths):
            at = nodes[paths]
            is_above = features[rows[paths], self.columns[at]] > self.thresholds[at]
            following = self.children[at, is_above.astype(int)]
            paths = paths[following > at]
            nodes[paths] = following[following > at]
        return coo_array((np.ones(len(nodes)), (rows, nodes)), (len(features), len(self.values)))


Learned = Linear | Trees


def learned_from_state(state: Mapping[str, Any], n_features: int, n_outputs: int) -> Learned:
    """The one in a saved model's state, which must fit that model's features and classes."""
    learned = Linear(**state) if "coefficients" in state else Trees(**state)
    if isinstance(learned, Linear):
        shapes = learned.coefficients.shape, learned.intercept.shape
        fits = shapes == ((n_features, n_outputs), (n_outputs,))
    else:
        fits = learned.values.shape[1:] == (n_outputs,) and np.ndim(learned.intercept) == 0
        fits = fits and 0 <= learned.columns.min() <= learned.columns.max() < n_features
    if not fits or not np.isfinite(learned(np.zeros((1, n_features)))).all():
        raise ValueError("its classical model does not fit its features")
    return learned


def learn(family: Family, setting: float, data: TrainingData, seed: int) -> Learned:
    """One model of the family, on ``data.X``. ``setting`` is from its grid."""
    if family == "linear":
        return _linear(setting, data)
    makers, y, mean, scale = model_families(data.task, data.X.shape[1], seed), data.y, 0.0, 1.0
    if data.classes is None:
        mean, scale = map(float, mean_and_scale(y, data.weights))
        y = (y - mean) / scale
    if family == "forest":
        forest = makers["Random forest"](min_samples_leaf=setting).fit(data.X, y, data.weights)
        trees = [each.tree_ for each in forest.estimators_]
        values = [scale * tree.value[:, 0] / len(trees) for tree in trees]
        return Trees.of(trees, values, mean, gives_shares=data.classes is not None)
    boosted = makers["Gradient boosting"](max_depth=setting, init="zero")
    stages = boosted.fit(data.X, y, data.weights).estimators_
    # A stage has a tree for each class, but of two classes only for the second.
    outputs = np.eye(1 if data.classes is None else len(data.classes))[-stages.shape[1] :]
    steps = np.tile(scale * boosted.learning_rate * outputs, (len(stages), 1))
    trees = [each.tree_ for each in stages.flat]
    values = [tree.value[:, 0] * step for tree, step in zip(trees, steps, strict=True)]
    return Trees.of(trees, values, mean, gives_shares=False)


def _linear(penalty: float, data: TrainingData) -> Linear:
    """All columns share one scale. One of its own would blow up a column that holds only noise."""
    mean, scale = data.X.mean(axis=0), np.sqrt(data.X.var(axis=0).mean())
    scale = scale if scale > 1e-9 else 1.0
    model = Ridge(penalty)
    if data.classes is not None:
        model = LogisticRegression(C=1 / penalty, max_iter=500)
    with ignoring(ConvergenceWarning):  # the weakest penalties, which then stop early
        model.fit((data.X - mean) / scale, data.y, data.weights)
    coefficients = np.atleast_2d(model.coef_).T / scale
    intercept = np.atleast_1d(model.intercept_) - mean @ coefficients
    if data.classes is not None and len(data.classes) == 2:
        return Linear(coefficients * [0, 1], intercept * [0, 1])
    return Linear(coefficients, intercept)
