"""The variational quantum classifier."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np

from qfs.core.component import Settings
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


class VQC(VQCSettings, Classifier, VariationalModel):
    """A trained circuit after a feature map. The sign of an observable's mean gives the label.

    A prediction costs one circuit. A step of training costs, for each of its rows, one circuit on
    ``native``, two with SPSA, and with parameter shift one more than twice the trained angles.

    Parameters
    ----------
    feature_map : FeatureMap, name or mapping, optional
        None is a linear ZZ map, with columns repeated to fill four qubits. Any weights that a map
        has are trained too.
    ansatz : "layered", "tree", "mera", "reuploading", "none", mapping, Ansatz or circuit, optional
        None is layered, of depth 2. "none" leaves the map's own weights to be trained.
    observable : "local", "parity", "scaled", "low_rank", Pauli strings or Observable, optional
        None is local: a trained sum of Z on each qubit and ZZ on neighbours. ``{"ZZ": 1, "XI": 2}``
        is a fixed sum, and ``["ZZ", "XI"]`` a trained one. A mapping may also hold settings.
    threshold : float, optional
        What is taken from the observable's mean. By default it is trained.
    loss : "cross_entropy", "misclassification", "hinge", "squared_error", mapping or Loss, optional
        None is cross-entropy, or misclassification for plain parity.
    optimizer : "spsa", "adam", "scipy", mapping or Optimizer, optional
        None is SPSA, unless the backend has exact gradients. Then it is L-BFGS, or BFGS for the
        hinge, or Adam with mini-batches.
    max_iter : int or "auto"
        The most steps. "auto" is 100 for SciPy, 200 for Adam and 250 for SPSA.
    batch_size : int, optional
        The rows of one step. By default all.
    bandwidth, n_qubits, scoring, backend, class_weight
        As in ``QSVC``.
    warm_start : bool
        Let another ``fit`` go on from this one, with the same preparation.
    early_stopping : bool
        Hold out ``validation_fraction`` of the rows. Stop when their loss has not fallen by ``tol``
        in ``n_iter_no_change`` steps, and return to where it was lowest.
    callback : callable, optional
        Gets a ``TrainingStep`` after each step, and ends training by returning True.
    checkpoint : path, optional
        A folder for progress. A fit with the same data and settings resumes from it.
    random_state : int, optional
        Seeds the shots, the starting weights and the optimiser. The last two take None as 0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> VQC().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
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

    def predict_certified(self, X: Any, shots: int, confidence: float = 0.95) -> CertifiedLabels:
        """Labels from ``shots`` shots a row, and which of them shot noise leaves certain."""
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
