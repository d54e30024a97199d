"""The step of a ``Pipeline`` that runs on a backend, and the rows as they reach it."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from qfs.core.errors import InputError
from qfs.estimators.workload import Plannable


def quantum_position(pipeline: Pipeline) -> int:
    """Of its one qfs step. Any other would run, and be paid for, while the rows are prepared."""
    own = [i for i, (_, step) in enumerate(pipeline.steps) if isinstance(step, Plannable)]
    nested = sum(isinstance(value, Plannable) for value in pipeline.get_params().values()) - len(
        own
    )
    if nested > 0:
        raise InputError(
            "A qfs model inside another step of the Pipeline cannot be priced. Make it a step of "
            "its own."
        )
    if len(own) != 1:
        raise InputError(
            f"The Pipeline has {len(own)} steps that run on a backend, and needs one, such as QSVC "
            "or QuantumFeatures."
        )
    return own[0]


def quantum_step(model: Plannable | Pipeline, X: Any, y: Any, X_test: Any) -> tuple[Any, Any, Any]:
    """The qfs model, alone or in a pipeline, with X and ``X_test`` as they reach it."""
    if isinstance(model, Pipeline):
        if at := quantum_position(model):
            steps = clone(model[:at])
            X = steps.fit_transform(X, y)
            X_test = None if X_test is None else steps.transform(X_test)
        model = model[at]
    if not isinstance(model, Plannable):
        raise InputError(
            f"A {type(model).__name__} cannot be planned. Pass a qfs model. For a search, plan one "
            "candidate on one fold and multiply. For a network, plan its QuantumLayer on the rows "
            "that reach it."
        )
    return model, X, X_test
