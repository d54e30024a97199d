"""The quantum kernel classifier."""

import math
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from sklearn.svm import SVC

from qfs.core.memory import require_memory
from qfs.estimators import voting
from qfs.estimators.base import BackendSetting, Bandwidth, QubitCount, RandomState
from qfs.estimators.certainty import CertifiedLabels, certified_by_kernel
from qfs.estimators.hyperplanes import KernelObservable, kernel_observable, margin_table
from qfs.estimators.inputs import Classifier
from qfs.estimators.kernel.model import KernelFit, KernelModel, Solution
from qfs.estimators.kernel.nystroem import fit_within_bounds
from qfs.estimators.kernel.training import KernelTrainingSetting
from qfs.evaluation.folds import make_folds, sample_rows
from qfs.kernels import Kernel
from qfs.kernels.gram import RepairMethod

CALIBRATION_ROWS = 1500
SOFTNESS = 4


class QSVC(Classifier, KernelModel):
    """A support vector classifier on a quantum kernel.

    On an exact simulator a fit prepares one state for each of N rows. With shots or noise the
    fidelity kernel costs N (N - 1) / 2 circuits, and a prediction one for each support vector.
    Beyond some ten thousand rows, or to make that cost linear, set ``n_landmarks``.

    Parameters
    ----------
    kernel : Kernel, name or mapping, optional
        None is the fidelity kernel of a linear ZZ map, with columns repeated to fill six qubits.
    C : float
        The cost of a margin violation, as in scikit-learn's ``SVC``.
    bandwidth : float, "auto" or None
        A number standardises the columns, reduces them to ``n_qubits`` and scales the rows to
        that root-mean-square length. None passes them on unchanged. "auto" cross-validates both
        kinds on the built-in engine.
    n_qubits : int or "auto"
    backend : name, mapping or Backend, optional
    class_weight : dict or "balanced", optional
    n_landmarks : int, optional
        Compare every row with this many only (the Nyström approximation).
    psd_repair : "clip", "flip", "shift" or None
        What is done about the negative eigenvalues of a measured training matrix.
    project_test : bool
        Change test rows' kernel values as the repair changed the training matrix. Prediction
        then needs every training row, not just the support vectors.
    train_kernel : "alignment", "svm_dual", mapping or KernelTraining, optional
        First fit the feature map's weights. ``kernel_`` holds them, ``loss_curve_`` the progress.
    random_state : int, optional
        Seeds the shots, the inner folds and the choice of landmarks.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> QSVC().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    saved_attributes: ClassVar[tuple[str, ...]] = (
        *KernelModel.saved_attributes,
        "classes_",
        "sharpness_",
        "margins_",
        "exact_margins_",
    )

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        C: PositiveFloat = 1.0,
        bandwidth: Bandwidth = "auto",
        n_qubits: QubitCount = "auto",
        backend: BackendSetting = None,
        class_weight: dict[Any, NonNegativeFloat] | Literal["balanced"] | None = None,
        n_landmarks: PositiveInt | None = None,
        psd_repair: RepairMethod | None = "clip",
        project_test: bool = False,
        train_kernel: KernelTrainingSetting = None,
        random_state: RandomState = None,
    ) -> None:
        self._keep(locals())

    @property
    def dual_coef_(self) -> np.ndarray:
        """A row for each pair of classes, a column for each of ``support_``."""
        return self.coefficients_.T

    def decision_function(self, X: Any) -> np.ndarray:
        """The margin for ``classes_[1]``, or with more classes the votes for each, as in SVC."""
        margins = self._outputs(X)
        return margins[:, 0] if len(self.classes_) == 2 else voting.votes(margins)

    def predict(self, X: Any) -> np.ndarray:
        winners = voting.votes(self._outputs(X)).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated by cross-validation on the training matrix, which took no more circuits."""
        return voting.probabilities(self._outputs(X), self.sharpness_)

    def predict_certified(self, X: Any, shots: int, confidence: float = 0.95) -> CertifiedLabels:
        """Labels from about ``shots`` shots a row, and which of them shot noise leaves certain.

        The shots go to the support vectors by the size of their dual coefficients.
        """
        return certified_by_kernel(self, X, shots, confidence)

    def observable(self, classes: tuple[Any, Any] | None = None) -> KernelObservable:
        """The H whose mean is the margin, less the intercept. Of many classes, name two."""
        return kernel_observable(self, classes)

    def to_explicit(self) -> "QSVC":
        """An ``ExplicitQSVC`` with the same outputs, at one circuit for each pair of classes."""
        from qfs.estimators.kernel.explicit import ExplicitQSVC

        return ExplicitQSVC.of(self)

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        if math.comb(len(self.classes_), 2) != len(self.intercept_):
            raise ValueError("its classes do not fit its coefficients")

    def _record(self, y: np.ndarray, outputs: np.ndarray, squared_norms: np.ndarray) -> None:
        self.margins_ = margin_table(y, lambda pair, rows: outputs[rows, pair], squared_norms)

    def _solve(self, K: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any) -> Solution:
        pairs = _class_pairs(y, len(y))
        machine = SVC(kernel="precomputed", C=settings.C, random_state=0)  # None would draw a seed
        machine.fit(K, y, sample_weight=weights)
        coefficients = np.zeros((len(y), len(pairs)))
        sign = 1 if len(pairs) == 1 else -1  # with more classes, libsvm favours the earlier one
        owner = y[machine.support_]
        for column, (i, j) in enumerate(pairs):
            for own, row in ((i, j - 1), (j, i)):
                members = owner == own
                coefficients[machine.support_[members], column] = machine.dual_coef_[row, members]
        return sign * coefficients, sign * machine.intercept_

    def _solve_linear(
        self, features: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any
    ) -> Solution:
        solutions = []
        for i, j in _class_pairs(y, features.shape[1]):
            rows = np.isin(y, (i, j))
            later = y[rows] == j
            lower, upper = np.where(later, 1, -np.inf), np.where(later, np.inf, -1)
            part = features if rows.all() else features[rows]
            solutions.append(fit_within_bounds(part, lower, upper, settings.C * weights[rows]))
        return np.column_stack([w for w, _ in solutions]), np.array([b for _, b in solutions])

    def _merit(
        self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float]:
        accuracy = np.average(voting.votes(outputs).argmax(axis=1) == y, weights=weights)
        margins = voting.closest_duels(outputs)[np.arange(len(y)), y]
        # Accuracy on a few hundred rows moves in coarse steps; margins tell near ties apart.
        return float(accuracy), float(np.average(np.tanh(SOFTNESS * margins), weights=weights))

    def _finish(self, fit: KernelFit, gram_of: Callable[[np.ndarray], np.ndarray]) -> None:
        data = fit.data
        self.classes_: np.ndarray = np.asarray(data.classes)
        self.exact_margins_ = fit.executor.is_exact
        rows = sample_rows(data.y, CALIBRATION_ROWS, self.seed_, each_class=2)
        splits = make_folds(data.X[rows], data.y[rows], self.seed_)
        self.sharpness_ = 1.0
        if splits:
            held_out = self._held_out(gram_of(rows), data, rows, splits, fit.settings)
            self.sharpness_ = voting.fit_sharpness(*held_out)


def _class_pairs(y: np.ndarray, n_coefficients: int) -> list[tuple[int, int]]:
    n_classes = int(y.max()) + 1
    require_memory(
        16 * n_coefficients * n_classes**2,
        f"One classifier for each pair of {n_classes:,} classes",
        "If the target is a quantity, use QSVR.",
    )
    return list(combinations(range(n_classes), 2))
