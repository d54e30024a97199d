"""The quantum kernel classifier, and its explicit form, which measures one observable."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat
from scipy.sparse import issparse
from scipy.stats import unitary_group
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from qfs.circuits import Batch, Circuit, Probabilities
from qfs.circuits.synthesis import synthesized
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, TooLargeError
from qfs.core.memory import require_memory
from qfs.estimators import voting
from qfs.estimators.certainty import (
    CertifiedLabels,
    certified,
    certified_by_kernel,
    check_certifiable,
)
from qfs.estimators.classifier import CLASSIFIER_ATTRIBUTES, Classifier
from qfs.estimators.hyperplanes import (
    KernelObservable,
    check_fidelity,
    observable_of_pair,
    pair_number,
)
from qfs.estimators.inputs import ClassWeight, Given, TrainingData
from qfs.estimators.kernel import pairwise
from qfs.estimators.kernel.model import KernelFit, KernelModel, KernelSettings, Solution
from qfs.estimators.kernel.nystroem import fit_within_bounds
from qfs.evaluation.baselines import UNUSED_STREAM
from qfs.evaluation.folds import tested_rows
from qfs.execution import Phase, Usage
from qfs.kernels import Kernel

CALIBRATION_ROWS = 1500
SOFTNESS = 4
MAX_EXPLICIT_QUBITS = 7
MAX_EXPLICIT_GATES = 2_000_000


@dataclass(eq=False, repr=False, kw_only=True)
class QSVCSettings(KernelSettings):
    C: PositiveFloat | Literal["auto"] = "auto"
    class_weight: ClassWeight = None


@documented()
class QSVC(QSVCSettings, Classifier, KernelModel):
    """A support vector classifier on a quantum kernel. It takes raw columns.

    On an exact simulator a fit prepares one state for each of N rows. With shots or noise the
    fidelity kernel costs N (N - 1) / 2 circuits, and predicting a row one for each support vector.
    To make the fit's cost linear, set ``n_landmarks``, or take the projected kernel, which costs
    three circuits a row. In a config its type is ``qsvc``.

    Parameters
    ----------
    C : float or "auto", default="auto"
        The cost of a margin violation, as in scikit-learn's ``SVC``. "auto" is searched together
        with the bandwidth: from 1 to 64, or with shots from 0.25 to 16. It is 1 where the bandwidth
        is not searched.

    Attributes
    ----------
    C_ : float
        As stated or chosen.
    dual_coef_ : ndarray of shape (n_outputs, n_support)
        The transpose of ``coefficients_``, with a row for each pair of classes.
    margins_ : ndarray of shape (n_outputs, 4)
        For each pair of classes: its training rows, how many of them are wrong, their least margin,
        and the norm of the hyperplane. ``qfs.bounds`` reads it.
    loss_curve_ : ndarray of shape (n_steps,)
        The loss at each step of ``train_kernel``. It exists only with that setting.

    Examples
    --------
    >>> import qfs
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> qfs.QSVC().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    >>> sampled = qfs.QSVC(bandwidth=1.0, backend={"shots": 100}).fit(X[::5], y[::5])
    >>> sampled.usage_.circuits  # 30 * 29 / 2
    435
    """

    saved_attributes = (*KernelModel.saved_attributes, *CLASSIFIER_ATTRIBUTES)

    @property
    def dual_coef_(self) -> Any:
        """Of shape (pairs of classes, support vectors), and sparse beyond 16 classes."""
        return self.coefficients_.T

    @documented(Classifier.predict)
    def predict_certified(self, X: Any, shots: int, confidence: float = 0.95) -> CertifiedLabels:
        """Predict from a stated number of shots, and say which labels shot noise leaves certain.

        It needs the fidelity kernel's inversion test, and refuses a backend with mitigation.

        Parameters
        ----------
        shots : int
            About how many a row gets in all, in place of the backend's. They go to the support
            vectors by the size of their dual coefficients.
        confidence : float, default=0.95
            For each row, the least probability that a claim of certainty is right.

        Returns
        -------
        CertifiedLabels
            The labels, which of them are certain, and the margins with their errors.
        """
        return certified_by_kernel(self, X, shots, confidence)

    def observable(self, classes: tuple[Any, Any] | None = None) -> KernelObservable:
        """Find the observable whose mean, less a threshold, is the decision value.

        It needs a fidelity kernel, and simulates the support vectors on the built-in engine.

        Parameters
        ----------
        classes : two labels, default=None
            The pair to decide between. It is needed with more than two classes.

        Returns
        -------
        KernelObservable
            Its spectrum and eigenvectors. A mean above the threshold favors the later class.
        """
        check_is_fitted(self)
        check_fidelity(self.kernel_)
        return observable_of_pair(self, pair_number(self, classes))

    def to_explicit(self) -> "ExplicitQSVC":
        """Convert the fitted model to one that predicts with a circuit for each pair of classes.

        Returns
        -------
        ExplicitQSVC
            A fitted model with the same outputs.
        """
        return ExplicitQSVC.of(self)

    def fitted_state(self) -> dict[str, Any]:
        state = super().fitted_state()
        if issparse(self.coefficients_):
            state["coefficients_"] = pairwise.to_state(self.coefficients_)
        return state

    def restore_state(self, state: Mapping[str, Any]) -> None:
        if isinstance(sparse := state["coefficients_"], Mapping):
            shape = len(state["support_rows_"]), len(state["intercept_"])
            state = {**state, "coefficients_": pairwise.from_state(sparse, shape)}
        super().restore_state(state)
        if math.comb(len(self.classes_), 2) != len(self.intercept_):
            raise ValueError("its classes do not fit its coefficients")

    def _solve(self, K: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Solution:
        n_classes = int(y.max()) + 1
        _check_pairs_fit(n_classes, 64 * (len(y) + n_classes))
        machine = SVC(
            kernel="precomputed", C=self.C, tol=self._tolerance, random_state=UNUSED_STREAM
        )
        machine.fit(K, y, sample_weight=weights)
        return pairwise.from_libsvm(machine, y)

    def _solve_linear(self, features: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Solution:
        n_classes, n_features = int(y.max()) + 1, features.shape[1]
        _check_pairs_fit(n_classes, 16 * n_classes * n_features)
        members, solutions = [np.flatnonzero(y == code) for code in range(n_classes)], []
        for i, j in combinations(range(n_classes), 2):
            rows = np.union1d(members[i], members[j])
            later, part = y[rows] == j, features if n_classes == 2 else features[rows]
            if n_classes > pairwise.MOST_DENSE_CLASSES and len(rows) <= 2 * n_features:
                # A pair has few of the rows, so its Gram matrix is the smaller problem.
                alpha, intercept = self._solve(part @ part.T, later.astype(int), weights[rows])
                solutions.append((alpha[:, 0] @ part, intercept[0]))
                continue
            lower, upper = np.where(later, 1, -np.inf), np.where(later, np.inf, -1)
            solutions.append(fit_within_bounds(part, lower, upper, float(self.C) * weights[rows]))
        return np.column_stack([w for w, _ in solutions]), np.array([b for _, b in solutions])

    def _apply(self, design: np.ndarray, solution: Solution) -> np.ndarray:
        """A classifier's outputs are the standings that ``voting`` describes."""
        return pairwise.standings(design, *solution)

    def _scores(self, outputs: np.ndarray) -> np.ndarray:
        return voting.class_scores(outputs)

    def _decision(self, outputs: np.ndarray) -> np.ndarray:
        """The margin, or with more classes the votes for each, as in SVC."""
        is_binary = len(self.classes_) == 2
        return (outputs[:, voting.WORST, 1] if is_binary else outputs[:, voting.VOTES]).copy()

    def _winners(self, outputs: np.ndarray) -> np.ndarray:
        return voting.winners(outputs)

    def _rightness(self, outputs: np.ndarray, rows: TrainingData) -> np.ndarray:
        return np.tanh(SOFTNESS * voting.worst_margins(outputs, rows.y))

    def _finish(self, fit: KernelFit, design: np.ndarray, solution: Solution) -> None:
        data, is_gram = fit.data, fit.landmarks is None
        self.margins_ = pairwise.training_margins(design, *solution, data.y, is_gram)
        self.exact_margins_, self.sharpness_ = fit.executor.is_exact, 1.0
        # In folds with under two rows a class, scikit-learn warns that y may be a quantity.
        each_class = 2 if 4 * len(self.classes_) < CALIBRATION_ROWS else 3
        rows, folds = data.folded_sample(CALIBRATION_ROWS, each_class, self.seed_)
        if folds:  # held-out rows then tell more than those that the model has learnt
            K = design[np.ix_(rows, rows)] if is_gram else design[rows] @ design[rows].T
            outputs = fit.checked._held_out(K, data[rows], folds)
            data = data[rows[tested_rows(folds)]]
            self.sharpness_ = self._likeliest_sharpness(outputs, data)
        else:
            outputs = self._apply(design, solution)
        self._warn_of_missed_classes(outputs, data.y)


@documented()
class ExplicitQSVC(QSVC):
    """A QSVC whose prediction takes one circuit for each pair of classes, not each support vector.

    That circuit is the feature map and then the W that diagonalizes the model's observable
    H = W† D W. On n qubits W has about 3/4 * 4**n CX gates, so this takes at most 7. It is found by
    exact simulation, whatever backend measured the training matrix. The fit costs as much as that
    of ``QSVC``, and needs a fidelity kernel. In a config its type is ``explicit_qsvc``.

    Attributes
    ----------
    circuits_ : list of Circuit
        One for each pair of classes.
    eigenvalues_ : ndarray of shape (n_outputs, 2**n_qubits)
        D's value on each outcome.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_havlicek(20, random_state=0)
    >>> model = qfs.ExplicitQSVC(bandwidth=None).fit(X, y)
    >>> len(model.circuits_), model.eigenvalues_.shape
    (1, (1, 4))
    """

    @classmethod
    def of(cls, model: QSVC) -> Self:
        check_is_fitted(model)
        explicit = cls()
        explicit.__dict__.update(vars(model), usage_=Usage(), notes_=list(model.notes_))
        explicit._diagonalize()
        return explicit

    def _fit(self, fit: KernelFit) -> None:
        super()._fit(fit)
        self._diagonalize()

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self._diagonalize()

    def _check_kernel(self, kernel: Kernel) -> None:
        check_fidelity(kernel)

    def _setup_fit(self, given: Given, X_test: Any) -> KernelFit:
        fit = super()._setup_fit(given, X_test)
        _check_size(self.n_qubits_, _n_pairs(fit.data.y))
        return fit

    def _diagonalize(self) -> None:
        check_fidelity(self.kernel_)
        encoding = self.kernel_.feature_map.encode(self.support_rows_[:1])[0]
        n_pairs = len(self.intercept_)
        _check_size(self.n_qubits_, n_pairs)
        self.circuits_, self.eigenvalues_ = [], np.zeros((n_pairs, 2**self.n_qubits_))
        for pair in range(n_pairs):
            observable = observable_of_pair(self, pair)
            basis = np.linalg.qr(observable.eigenvectors, mode="complete").Q
            self.circuits_.append(_turned(encoding, basis.conj().T))
            self.eigenvalues_[pair, : observable.rank] = observable.spectrum

    @documented(QSVC.predict_certified)
    def predict_certified(self, X: Any, shots: int, confidence: float = 0.95) -> CertifiedLabels:
        """Predict from a stated number of shots, and say which labels shot noise leaves certain.

        Parameters
        ----------
        shots : int
            The shots for each row, which the pairs of classes share evenly.
        """
        check_certifiable(self, shots, confidence)
        n_pairs = len(self.circuits_)
        if shots < n_pairs:
            raise InputError(f"Each of the {n_pairs} circuits needs a shot, but shots={shots}.")
        each = shots // n_pairs
        spreads = np.ptp(self.eigenvalues_, axis=1) ** 2 / each
        return certified(self.classes_, self._margins(X, each), spreads, each * n_pairs, confidence)

    def _outputs(self, X: Any) -> np.ndarray:
        return voting.standings(self._margins(X))

    def _margins(self, X: Any, shots: int | None = None) -> np.ndarray:
        X, executor = self._begin_prediction(X)
        values = self.kernel_.feature_map.encode(self.preparation_(X))[1]
        batches = [Batch(circuit, values, self._measurement, shots) for circuit in self.circuits_]
        results = executor.run(batches)
        self._warn(*[note for result in results for note in result.notes])
        means = [r.values @ D for r, D in zip(results, self.eigenvalues_, strict=True)]
        return np.column_stack(means) + self.intercept_

    def _prediction_phases(self, fit: KernelFit, X: np.ndarray) -> Iterator[Phase]:
        encoding, values = fit.kernel.feature_map.encode(X)
        # Every W takes the same gates.
        circuit = _turned(encoding, unitary_group.rvs(2**self.n_qubits_, random_state=0))
        yield Phase("predict", [[Batch(circuit, values, self._measurement)] * _n_pairs(fit.data.y)])

    @property
    def _measurement(self) -> Probabilities:
        return Probabilities(tuple(range(self.n_qubits_)))


def _n_pairs(y: np.ndarray) -> int:
    return math.comb(int(y.max()) + 1, 2)


def _check_pairs_fit(n_classes: int, bytes_for_a_class: int) -> None:
    require_memory(
        n_classes * bytes_for_a_class,
        f"One classifier for each pair of {n_classes:,} classes",
        "If the target is a quantity, use QSVR.",
    )


def _turned(encoding: Circuit, unitary: np.ndarray) -> Circuit:
    qubits = range(len(unitary).bit_length() - 1)
    return encoding.with_ops([*encoding.ops, *synthesized(unitary, qubits)])


def _check_size(n_qubits: int, n_pairs: int) -> None:
    if n_qubits > MAX_EXPLICIT_QUBITS or 2 * n_pairs * 4**n_qubits > MAX_EXPLICIT_GATES:
        raise TooLargeError(
            f"An explicit classifier takes at most {MAX_EXPLICIT_QUBITS} qubits and "
            f"{MAX_EXPLICIT_GATES:,} gates, and this one has {n_qubits} qubits and {n_pairs:,} "
            f"circuit(s) of about {2 * 4**n_qubits:,} gates. Fit the QSVC with a smaller n_qubits."
        )
