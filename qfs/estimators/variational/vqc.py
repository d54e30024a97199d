"""The variational quantum classifier."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np

from qfs.core.component import Settings
from qfs.core.docstrings import documented
from qfs.core.errors import InputError
from qfs.estimators import calibration, voting
from qfs.estimators.certainty import CertifiedLabels, certified, check_certifiable
from qfs.estimators.classifier import CLASSIFIER_ATTRIBUTES, Classifier
from qfs.estimators.defaults import completed
from qfs.estimators.hyperplanes import check_pairs_fit, margin_table
from qfs.estimators.inputs import ClassWeight, TrainingData
from qfs.estimators.variational.losses import CrossEntropy, Loss, Misclassification
from qfs.estimators.variational.model import VariationalModel, VariationalSettings
from qfs.estimators.variational.objective import TrainingLoss
from qfs.estimators.variational.observables import Observable, Parity, Readout


@dataclass(eq=False, repr=False, kw_only=True)
class VQCSettings(VariationalSettings):
    class_weight: ClassWeight = None


@documented()
class VQC(VQCSettings, Classifier, VariationalModel):
    """A variational classifier: a feature map, a trained circuit, and an observable's mean.

    With two classes the sign of that mean, less a threshold, gives the label. With more, each class
    has its own observable, and the largest wins. In a config its type is ``vqc``.

    A prediction costs one circuit a row. A step of training costs, for each of its rows, one
    circuit on "native", two with SPSA, and with parameter shift one more than twice the trained
    angles. An observable whose strings need several bases multiplies these under shots or noise.

    Attributes
    ----------
    margins_ : ndarray of shape (n_pairs, 4)
        For each pair of classes: its training rows, how many of them are wrong, their least margin,
        and the norm of the observable between the two. ``qfs.bounds`` reads it.

    Examples
    --------
    >>> import qfs
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> qfs.VQC(bandwidth=0.5).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    saved_attributes = (*VariationalModel.saved_attributes, *CLASSIFIER_ATTRIBUTES)

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        return {**super().default_parts(), "loss": CrossEntropy()}

    @classmethod
    def _checked(cls, stated: Mapping[str, Any]) -> Settings:
        loss = completed(stated.get("loss"), _default_loss(stated.get("observable")))
        return super()._checked({**stated, "loss": loss})

    def _part(self, name: str) -> Any:
        if name == "loss":
            stated = {} if self.loss is None else self.loss
            return Loss.from_config(completed(stated, _default_loss(self.observable)))
        return super()._part(name)

    @documented(Classifier.predict)
    def predict_certified(self, X: Any, shots: int, confidence: float = 0.95) -> CertifiedLabels:
        """Predict from a stated number of shots, and say which labels shot noise leaves certain.

        It refuses a backend with mitigation.

        Parameters
        ----------
        shots : int
            The shots for each row, in place of the backend's.
        confidence : float, default=0.95
            For each row, the least probability that a claim of certainty is right.

        Returns
        -------
        CertifiedLabels
            The labels, which of them are certain, and the margins with their errors.
        """
        check_certifiable(self, shots, confidence)
        scores = _scores(self._outputs(X, shots))
        earlier, later = np.triu_indices(len(self.classes_), 1)
        spans = np.array([self.span_between(*pair) for pair in np.column_stack([earlier, later])])
        margins = scores[:, later] - scores[:, earlier]
        return certified(self.classes_, margins, spans**2 / shots, shots, confidence)

    def coefficients_between(self, earlier: int, later: int) -> np.ndarray:
        """The coefficients of the observable that decides between two positions in ``classes_``."""
        each = _scores(self.coefficients_)
        return each[:, later] - each[:, earlier]

    def span_between(self, earlier: int, later: int) -> float:
        """The range of one shot's outcomes, for that observable."""
        coefficients = self.coefficients_between(earlier, later)
        spectrum = self.architecture_.readout.spectrum(coefficients)
        if spectrum is None:
            return 2 * float(np.abs(coefficients).sum())
        values, repeats = spectrum
        has_zeros = len(values) * repeats < 2**self.n_qubits_
        return float(np.ptp(np.append(values, 0.0) if has_zeros else values))

    def _loss(self) -> Loss:
        return self._part("loss")

    @property
    def _n_outputs(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    @property
    def _auto_qubits(self) -> int:
        return int(np.clip(len(self.classes_) + 1, 4, 8))

    def _describe_target(self, data: TrainingData, earlier: Self | None) -> None:
        assert data.classes is not None
        check_pairs_fit(len(data.classes), len(data.y))
        if earlier is not None and not np.array_equal(earlier.classes_, data.classes):
            raise InputError(
                f"warm_start needs the classes of the earlier fit, {earlier.classes_.tolist()}, "
                f"but y holds {data.classes.tolist()}. Add rows, or set warm_start=False."
            )

    def _targets(self, y: np.ndarray, readout: Readout) -> np.ndarray:
        n_classes = len(self.classes_)
        return np.where(y[:, None] == (1 if n_classes == 2 else np.arange(n_classes)), 1.0, -1.0)

    def _scores(self, outputs: np.ndarray) -> np.ndarray:
        return _scores(outputs)

    def _decision(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0] if len(self.classes_) == 2 else outputs

    def _winners(self, outputs: np.ndarray) -> np.ndarray:
        """Ties go to the later class."""
        scores = _scores(outputs)
        return scores.shape[1] - 1 - scores[:, ::-1].argmax(axis=1)

    def _rightness(self, outputs: np.ndarray, rows: TrainingData) -> np.ndarray:
        scores = _scores(outputs)
        sharpness = calibration.common_sharpness(scores, rows.y, rows.weights)
        found = calibration.log_probabilities(scores, sharpness)
        return np.exp(found[np.arange(len(scores)), rows.y])

    def _finish(self, outputs: np.ndarray, objective: TrainingLoss, data: TrainingData) -> None:
        head, rows = objective.head, data[objective.rows]
        self.exact_margins_ = objective.function.executor.is_exact
        scores, y = _scores(outputs), rows.y
        self.sharpness_ = 1.0  # cross-entropy has set the scale of a trained observable
        if not (isinstance(head.loss, CrossEntropy) and head.readout.trained):
            self.sharpness_ = self._likeliest_sharpness(outputs, rows)
        self._warn_of_missed_classes(outputs, y)
        pairs = list(combinations(range(len(self.classes_)), 2))
        between = np.column_stack([self.coefficients_between(*pair) for pair in pairs])
        rivals = voting.rivals(len(self.classes_))[y]
        margins = np.take_along_axis(scores, y[:, None], 1) - np.take_along_axis(scores, rivals, 1)
        self.margins_ = margin_table(y, margins, head.readout.squared_norms(between))


def _default_loss(observable: Any) -> Loss:
    with suppress(InputError):  # None is not parity, and a wrong observable is refused at fit
        if type(Observable.from_config(observable)) is Parity:
            return Misclassification()
    return CrossEntropy()


def _scores(outputs: np.ndarray) -> np.ndarray:
    """A column for each class."""
    return outputs if outputs.shape[1] > 1 else outputs * [-0.5, 0.5]
