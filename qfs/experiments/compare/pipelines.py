"""A ``Pipeline`` in a study: its classical steps prepare each split once, for all backends."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags

from qfs.analysis.planning.steps import quantum_position
from qfs.core.errors import InputError
from qfs.estimators.base import BackendSetting, Estimator, RandomState
from qfs.estimators.features.transformer import QuantumFeatures
from qfs.estimators.inputs import Given
from qfs.estimators.summary import FitSummary
from qfs.estimators.workload import Workload
from qfs.evaluation.scoring import Answers
from qfs.evaluation.targets import Task
from qfs.execution import Executor, Phase
from qfs.experiments.data import Split, split_arrays
from qfs.kernels.base import as_table


class FeaturesThen(Estimator):
    """``QuantumFeatures`` and the classical steps after it, as one model that a study can price."""

    then_: Pipeline

    def __init__(
        self,
        features: Any = None,
        then: Any = None,
        bandwidth: Any = "auto",
        n_qubits: Any = "auto",
        backend: BackendSetting = None,
        random_state: RandomState = None,
    ) -> None:
        self.features, self.then, self.bandwidth, self.n_qubits = (
            features,
            then,
            bandwidth,
            n_qubits,
        )
        self.backend, self.random_state = backend, random_state

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.then)

    def _setup_fit(self, given: Given, X_test: Any) -> Workload:
        own = {name: vars(self)[name] for name in ("bandwidth", "n_qubits", "random_state")}
        features = clone(self.features).set_params(backend=self.backend, **own)
        measuring = features.workload(given.X, given.y, X_test)
        self.features_ = measuring.model
        self.usage_, self.notes_ = self.features_.usage_, self.features_.notes_
        return _FitAfter(self, measuring.executor, measuring, given.y)

    def predict(self, X: Any) -> np.ndarray:
        return self.answers(X).predicted

    def answers(self, X: Any) -> Answers:
        rows, then = self.features_.transform(X), self.then_
        decision, probabilities = (
            getattr(then, name)(rows) if hasattr(then, name) else None
            for name in ("decision_function", "predict_proba")
        )
        return Answers(then.predict(rows), getattr(then, "classes_", None), decision, probabilities)

    def summary(self) -> FitSummary:
        return self.features_.summary()


@dataclass(eq=False)
class _FitAfter(Workload):
    model: FeaturesThen
    executor: Executor
    measuring: Workload
    y: Any

    def phases(self) -> Iterator[Phase]:
        return self.measuring.phases()

    def run(self) -> None:
        self.measuring.run()
        model, features = self.model, self.measuring.model.training_.features.values
        model.then_ = _seeded(model.then, model.random_state).fit(features.copy(), self.y)


def divided(model: Estimator | Pipeline) -> tuple[Pipeline | None, Estimator]:
    """The steps before the quantum one, if there are any, and the model that the rest makes."""
    if isinstance(model, Estimator):
        return None, model
    at = quantum_position(model)
    before, step, after = model[:at], model[at], model[at + 1 :]
    if isinstance(step, QuantumFeatures) != bool(after.steps):
        raise InputError(
            "The Pipeline must end in a qfs estimator, or go on after QuantumFeatures."
        )
    if after.steps:
        step.set_params(backend=None).checked_settings()
        step = FeaturesThen(step, after, step.bandwidth, step.n_qubits, None, step.random_state)
    return before if before.steps else None, step


def _seeded(steps: Pipeline, seed: Any) -> Pipeline:
    """A step with no seed of its own gets the repeat's, or its runs could not be found again."""
    params = steps.get_params().items()
    unseeded = [key for key, value in params if key.endswith("random_state") and value is None]
    return clone(steps).set_params(**dict.fromkeys(unseeded, seed))


def split_and_transform(
    steps: Pipeline, X: Any, y: Any, task: Task, seed: int, *, X_test: Any = None, **rest: Any
) -> Split:
    """The steps learn from the training rows alone, and may take text and missing values."""
    stand_in = None if X_test is None else _ranks(X_test)
    split = split_arrays(_ranks(X), y, task, seed, X_test=stand_in, **rest)
    if X_test is None:
        train = np.setdiff1d(np.arange(split.n_rows), split.test_lines)
        X, X_test = _safe_indexing(X, train), _safe_indexing(X, split.test_lines)
    steps = _seeded(steps, seed)
    X = steps.fit_transform(X, split.y_train)
    return replace(
        split,
        X_train=as_table(X, "X"),
        X_test=as_table(steps.transform(X_test), "X_test"),
        column_names=[str(name) for name in getattr(X, "columns", ())],
    )


def _ranks(X: Any) -> np.ndarray:
    """Numbers in the order of any values, which are split as the values themselves would be."""
    rows = X.toarray() if issparse(X) else X
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(np.asarray(rows).reshape(len(rows), -1))
    return np.column_stack([pd.factorize(column, sort=True)[0] for _, column in rows.items()])
