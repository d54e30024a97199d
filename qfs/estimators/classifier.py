"""What classifiers share: labels, decision values and probabilities from one set of outputs."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from qfs.core.docstrings import documented
from qfs.estimators import calibration
from qfs.estimators.base import Estimator
from qfs.estimators.inputs import (
    ClassWeight,
    Given,
    TrainingData,
    as_words,
    plain_targets,
    training_data,
)
from qfs.estimators.prepared import PreparedModel
from qfs.evaluation.scoring import Answers

CLASSIFIER_ATTRIBUTES = ("classes_", "class_weight_", "sharpness_", "margins_", "exact_margins_")
POOR_RECALL = 0.1


class Classifier(ClassifierMixin, PreparedModel):
    """A model whose outputs give a score to each class.

    Parameters
    ----------
    class_weight : dict or "balanced", default=None
        A factor on the weight of each class's rows, as in scikit-learn. "balanced" gives all
        classes the same total weight.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        The factor on each class's rows.
    sharpness_ : float or ndarray of shape (n_classes,)
        The factors on the scores under which probabilities match the real frequencies best.
    """

    class_weight: ClassWeight
    classes_: np.ndarray
    sharpness_: np.ndarray | float

    @abstractmethod
    def _scores(self, outputs: np.ndarray) -> np.ndarray:
        """A column for each class. Times the sharpness, they are weighted log-odds."""

    @abstractmethod
    def _decision(self, outputs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _winners(self, outputs: np.ndarray) -> np.ndarray:
        """Each row's position in ``classes_``."""

    @abstractmethod
    def _rightness(self, outputs: np.ndarray, rows: TrainingData) -> np.ndarray:
        """For each row, up to 1 the more clearly its own class wins."""

    @documented(Estimator.predict)
    def decision_function(self, X: Any) -> np.ndarray:
        """Score each row for the classes. It costs as much as ``predict``.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one value that is positive for ``classes_[1]``. With more, a column
            for each, of which the largest wins.
        """
        return self._decision(self._outputs(X))

    @documented(Estimator.predict)
    def predict(self, X: Any) -> np.ndarray:
        """Predict the label of each row. The class's docstring gives the cost in circuits.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class whose weight times probability is highest. Without ``class_weight``, that is
            the likeliest.
        """
        winners = self._winners(self._outputs(X))
        return self.classes_[winners]

    @documented(Estimator.predict)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Estimate each class's probability. It costs as much as ``predict``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of ``classes_``, calibrated to their real frequencies.
        """
        outputs = self._outputs(X)
        return self._probabilities(outputs, self.sharpness_)

    @documented(Estimator.predict)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Predict the rows, and give the accuracy. ``scoring`` plays no part here.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The true labels, of any kind that ``fit`` takes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.

        Returns
        -------
        float
            The share of the rows whose label is predicted.
        """
        predicted, y = self.predict(X), np.asarray(plain_targets(y))
        return float(accuracy_score(as_words(y), as_words(predicted), sample_weight=sample_weight))

    def _training_data(self, given: Given, checked: Self) -> TrainingData:
        data = training_data(self, *given, checked.class_weight)
        self.classes_, self.class_weight_ = np.asarray(data.classes), data.class_weights
        return data

    def _probabilities(self, outputs: np.ndarray, sharpness: np.ndarray | float) -> np.ndarray:
        weights = vars(self).get("class_weight_", 1.0)  # files of 0.1.0 hold none
        return np.exp(calibration.log_probabilities(self._scores(outputs), sharpness, weights))

    def _likeliest_sharpness(self, outputs: np.ndarray, rows: TrainingData) -> np.ndarray:
        scores = self._scores(outputs)
        return calibration.likeliest_sharpness(scores, rows.y, rows.frequencies, rows.class_weights)

    def _answers(self, outputs: np.ndarray, sharpness: np.ndarray | None = None) -> Answers:
        labels, decision = self.classes_[self._winners(outputs)], self._decision(outputs)
        factors = self.sharpness_ if sharpness is None else sharpness
        return Answers(labels, self.classes_, decision, self._probabilities(outputs, factors))

    def _held_out_answers(
        self, outputs: np.ndarray, rows: TrainingData, calibrate: bool
    ) -> Answers:
        if not calibrate:
            return Answers(self.classes_[self._winners(outputs)], self.classes_)
        return self._answers(outputs, self._likeliest_sharpness(outputs, rows))

    def _merit(self, outputs: np.ndarray, rows: TrainingData) -> float:
        weights = rows.weights
        if self.class_weight is None:
            # Else ignoring a rare class would win. Each counts as at least half an even share.
            shares = np.bincount(rows.y, weights)[rows.y] / weights.sum()
            weights = weights * np.maximum(1, 0.5 / len(self.classes_) / shares)
        return float(np.average(self._rightness(outputs, rows), weights=weights))

    def _warn_of_missed_classes(self, outputs: np.ndarray, y: np.ndarray) -> None:
        recall = np.bincount(y, self._winners(outputs) == y) / np.maximum(np.bincount(y), 1)
        if missed := self.classes_[
            np.intersect1d(y, np.flatnonzero(recall < POOR_RECALL))
        ].tolist():
            self._warn(
                f"The model never predicts the classes {missed[:5]}, or finds under a tenth of "
                "their rows, so its accuracy may flatter it. Judge it by balanced accuracy, and "
                "try class_weight='balanced'."
            )
