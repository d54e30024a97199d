"""A named classical model on quantum features, as one estimator that configs and files can hold."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from qfs.circuits import Result
from qfs.core.docstrings import documented
from qfs.core.errors import QfsWarning, TooLargeError
from qfs.core.isolation import ignoring
from qfs.core.progress import track
from qfs.estimators.base import Estimator
from qfs.estimators.calibration import common_sharpness, log_probabilities
from qfs.estimators.classifier import Classifier
from qfs.estimators.features.learners import GRIDS, Family, learn, learned_from_state
from qfs.estimators.features.measuring import FeatureFit, FeatureSettings, MeasuresFeatures
from qfs.estimators.inputs import ClassWeight, Given, TrainingData, rows_to_predict
from qfs.estimators.preparation import Preparation
from qfs.estimators.prepared import ROWS_OF_A_RARE_CLASS, PreparedModel, ScoringSetting
from qfs.evaluation.folds import Folds, cross_validate, tested_rows
from qfs.evaluation.scoring import Answers, Scoring


@dataclass(eq=False, repr=False, kw_only=True)
class FeatureModelSettings(FeatureSettings):
    classical: Family = "linear"
    scoring: ScoringSetting = None


class FeatureModel(FeatureModelSettings, MeasuresFeatures, PreparedModel):
    """A classical model on measured features.

    Parameters
    ----------
    classical : {"linear", "forest", "boosting"}, default="linear"
        Logistic or ridge regression, a random forest, or gradient boosting. For a support vector
        machine on the features, give ``QSVC`` or ``QSVR`` the kernel "projected".

    Attributes
    ----------
    classical_ : callable
        The fitted classical model, from features to a score for each class or to the value.
    """

    _search_folds = 3

    def _search_rows(self, n_rows: int) -> int:
        return 1500

    def __sklearn_is_fitted__(self) -> bool:
        return "classical_" in vars(self)

    def _setup_fit(self, given: Given, X_test: Any) -> FeatureFit:
        fit = super()._setup_fit(given, X_test)
        Scoring.of(self.scoring, fit.data.task, fit.data.targets)  # refused before any circuit
        return fit

    def _learn(self, fit: FeatureFit, features: Result) -> None:
        self._tune(fit.data, features.values)

    def _tune(self, data: TrainingData, features: np.ndarray) -> None:
        """Cross-validate the grid on the features as they were measured, and fit its best."""
        size, seed = self._search_rows(len(data.y)), self.seed_ or 0
        rows, folds = data.folded_sample(size, ROWS_OF_A_RARE_CLASS, seed, self._search_folds)
        data, grid = replace(data, X=features), GRIDS[self.classical]
        sample, best = data[rows], len(grid) // 2

        self._calibrate(None, data)
        if folds:
            tested, held_out = sample[tested_rows(folds)], []
            with track("Tuning the classical model", len(grid)) as advance:
                for setting in grid:
                    held_out.append(self._held_out(setting, sample, folds))
                    advance(1)
            scoring = Scoring.of(self.scoring, data.task, data.targets)
            ranks = [self._trial(outputs, tested, scoring).rank() for outputs in held_out]
            best = ranks.index(max(ranks))
            self._calibrate(held_out[best], tested)
        self.classical_ = learn(self.classical, grid[best], data, seed)

    def _held_out(self, setting: float, rows: TrainingData, folds: Folds) -> np.ndarray:
        def fit_and_predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            return learn(self.classical, setting, rows[train], self.seed_ or 0)(rows.X[test])

        return cross_validate(fit_and_predict, folds)[0]

    def held_out_answers(self, rows: TrainingData, folds: Folds, calibrate: bool) -> Answers:
        """What cross-validation answers on the features ``rows.X``, at the middle of the grid."""
        grid = GRIDS[self.classical]
        outputs = self._held_out(grid[len(grid) // 2], rows, folds)
        return self._held_out_answers(outputs, rows[tested_rows(folds)], calibrate)

    def _calibrate(self, outputs: np.ndarray | None, rows: TrainingData) -> None:
        """Learn anything further from the outputs on held-out rows, if there are any."""

    def _outputs(self, X: Any) -> np.ndarray:
        X, executor = self._begin_prediction(X)
        return self.classical_(self._measured("predict", self.preparation_(X), executor).values)

    def controls(self, X: Any, y: Any, X_test: Any, groups: Any = None) -> dict[str, Answers]:
        """Predict with the same classical model on other features, to see what the circuit adds.

        Both controls get this fit's search, class weights, folds and score. Nothing runs on the
        backend.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows that ``fit`` got.
        y : array-like of shape (n_samples,)
            Their targets.
        X_test : array-like of shape (n_test, n_features)
            The rows to predict.
        groups : array-like of shape (n_samples,), default=None
            The groups that ``fit`` got.

        Returns
        -------
        dict of str to Answers
            "raw" learns from the standardized columns. "ideal" learns from this fit's features as
            the built-in engine simulates them exactly, and is left out if it cannot.
        """
        twin, X_test = copy.copy(self), rows_to_predict(self, X_test)
        twin.notes_ = []
        data = twin._training_data(Given(X, y, None, groups), self._checked_copy())
        exact = self._executor().for_search()

        def answers(features_of: Callable[[np.ndarray], np.ndarray]) -> Answers:
            with ignoring(QfsWarning):  # they would seem to be about the measured features
                twin._tune(data, features_of(data.X))
            return twin._answers(twin.classical_(features_of(X_test)))

        def ideal(rows: np.ndarray) -> np.ndarray:
            return exact.perform(self._work(self.preparation_(rows), exact)).values

        found = {"raw": answers(Preparation.standardizing(data.X))}
        with suppress(TooLargeError):
            found["ideal"] = answers(ideal)
        return found

    def fitted_state(self) -> dict[str, Any]:
        return super().fitted_state() | {"classical": asdict(self.classical_)}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        sizes = len(self.observables_), len(vars(self).get("classes_", [None]))
        self.classical_ = learned_from_state(state["classical"], *sizes)


@dataclass(eq=False, repr=False, kw_only=True)
class FeatureClassifierSettings(FeatureModelSettings):
    class_weight: ClassWeight = None


@documented()
class QuantumFeatureClassifier(FeatureClassifierSettings, Classifier, FeatureModel):
    """A tuned classical classifier on ``QuantumFeatures``.

    Each row is measured once, in a fit and in a prediction. With shots or noise that costs three
    circuits for "local", nine for "pairs" and one for "z". The search for the classical model's
    settings runs no circuit. In a config its type is ``feature_classifier``.

    Examples
    --------
    >>> import qfs
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> qfs.QuantumFeatureClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    saved_attributes = (*FeatureModel.saved_attributes, "classes_", "class_weight_", "sharpness_")

    def _scores(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def _decision(self, outputs: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 2:
            return outputs[:, 1] - outputs[:, 0]
        return outputs

    def _winners(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1)

    def _rightness(self, outputs: np.ndarray, rows: TrainingData) -> np.ndarray:
        """The calibrated chance of the row's own class, since a penalty also shrinks the scores."""
        sharpness = common_sharpness(outputs, rows.y, rows.weights)
        return np.exp(log_probabilities(outputs, sharpness)[np.arange(len(outputs)), rows.y])

    def _calibrate(self, outputs: np.ndarray | None, rows: TrainingData) -> None:
        self.sharpness_ = 1.0
        if outputs is not None:
            self.sharpness_ = self._likeliest_sharpness(outputs, rows)
            self._warn_of_missed_classes(outputs, rows.y)


@documented()
class QuantumFeatureRegressor(RegressorMixin, FeatureModel):
    """A tuned classical regressor on ``QuantumFeatures``.

    It costs as many circuits as ``QuantumFeatureClassifier``. In a config its type is
    ``feature_regressor``.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    >>> y = X[:, 0] + X[:, 1] ** 2
    >>> qfs.QuantumFeatureRegressor().fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9
    True
    """

    @documented(Estimator.predict)
    def predict(self, X: Any) -> np.ndarray:
        """Predict the value of each row, in the target's own unit."""
        return self.answers(X).predicted
