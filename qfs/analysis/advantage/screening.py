"""Choosing quantum kernels by cross-validation on the built-in engine, which is fast and free."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.rows import Training
from qfs.analysis.advantage.tuning import kernel_machines, tune
from qfs.core import registry
from qfs.core.errors import InputError, TooLargeError
from qfs.core.progress import displayed_by, track
from qfs.estimators.base import Estimator
from qfs.estimators.candidates import AUTO_MAX_QUBITS, Candidate, candidates
from qfs.estimators.kernel.qsvc import QSVC
from qfs.estimators.kernel.regressors import QKernelRidge
from qfs.estimators.preparation import Preparation
from qfs.evaluation.baselines import ridge_penalty
from qfs.execution import Executor
from qfs.kernels import Kernel
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.geometry import Spectrum
from qfs.kernels.projected import ProjectedKernel

# Simplest first, since the earlier of two equally good kernels wins.
SCREENED_MAPS = (
    *("angle", "e1", "z", "zz", "iqp", "e2"),
    *("reuploading", "hamiltonian", "amplitude", "covariant"),
)
SHORTLIST = 3


@dataclass(frozen=True, eq=False)
class Choice:
    """A quantum kernel, and how the columns are prepared for it."""

    kernel: Kernel
    preparation: Preparation

    @property
    def name(self) -> str:
        parts = self.kernel, self.kernel.feature_map
        kind, feature_map = (type(part).__name__ for part in parts)
        return f"{kind.removesuffix('Kernel')} {feature_map.removesuffix('FeatureMap')}".strip()

    @property
    def n_qubits(self) -> int:
        return self.kernel.feature_map.n_qubits(self.preparation.n_columns)

    @property
    def settings(self) -> dict[str, Any]:
        settings = {"qubits": self.n_qubits, "bandwidth": self.preparation.bandwidth}
        if isinstance(self.kernel, ProjectedKernel) and self.kernel.gamma == "auto":
            settings["gamma_scale"] = self.kernel.gamma_scale
        return settings

    def estimator(self, training: Training, C: float = 1.0) -> Estimator:
        shared: Any = {"bandwidth": self.preparation.setting, "n_qubits": self.n_qubits}
        if training.task == "classification":
            return QSVC(self.kernel, C=C, **shared)
        return QKernelRidge(self.kernel, alpha=ridge_penalty(C), scale_target=True, **shared)


@dataclass(frozen=True, eq=False)
class Screened:
    """``error`` is the held-out squared error of a ridge fit; a constant guess has 1."""

    choice: Choice
    error: float


def choices(
    X: np.ndarray,
    kernel: Kernel | None,
    bandwidth: Any,
    n_qubits: Any,
    grid: Grid,
    executor: Executor,
) -> list[Choice]:
    """Each preparation for the given kernel, or for each built-in one that takes these rows."""

    def ways_to_prepare(kernel: Kernel) -> list[Candidate]:
        return candidates(
            X,
            kernel.feature_map,
            bandwidth,
            n_qubits,
            executor,
            width_of=lambda feature_map, n: kernel.on(feature_map).n_qubits(n),
            bandwidths=grid.bandwidths,
        )

    if kernel is not None:
        return [Choice(kernel.on(c.feature_map), c.preparation) for c in ways_to_prepare(kernel)]
    found, refusals = [], []
    for name in SCREENED_MAPS:
        feature_map = registry.lookup("feature_map", name)()
        kernels = FidelityKernel(feature_map=feature_map), ProjectedKernel(feature_map=feature_map)
        try:
            prepared = [each.preparation for each in ways_to_prepare(kernels[0])]
            too_wide = feature_map.n_qubits(prepared[0].n_columns) > AUTO_MAX_QUBITS
            if too_wide and n_qubits == "auto" and bandwidth is not None:
                continue  # a map that may not reduce its columns
            feature_map.encode(prepared[0](X))
        except InputError as refusal:
            refusals.append(refusal)
            continue
        found += [Choice(each, preparation) for preparation in prepared for each in kernels]
    if not found:
        raise refusals[0]
    return found


def ridge_error(K: np.ndarray, training: Training, grid: Grid) -> float:
    """The least cross-validated error over all penalties, from one decomposition of K.

    With A the inverse of K + penalty, the residuals of a held-out fold F are A[F, F]^-1 (A y)[F].
    """
    spectrum, targets = Spectrum.of(K), training.targets()
    values = spectrum.values * np.trace(K) / len(K)
    along = spectrum.vectors.T @ targets
    errors = np.zeros(len(grid.C))
    for _, test in training.splits:
        vectors = spectrum.vectors[test]
        for i, C in enumerate(grid.C):
            weighted = vectors / (values + ridge_penalty(C))
            errors[i] += np.sum(np.linalg.solve(weighted @ vectors.T, weighted @ along) ** 2)
    return float(errors.min() / len(training.held_out))


def _exact_matrices(
    choice: Choice, X: np.ndarray, gamma_scales: tuple[float, ...] = ()
) -> Iterator[tuple[Choice, np.ndarray]]:
    """The Gram matrix, or for a projected kernel one for each scale from the same circuits."""
    kernel, executor = choice.kernel, Executor()
    variants = [kernel]
    if gamma_scales and isinstance(kernel, ProjectedKernel):
        variants = [kernel.model_copy(update={"gamma_scale": scale}) for scale in gamma_scales]
    try:
        rows = kernel.simplest().embed(choice.preparation(X), executor)
        for variant in variants:
            K = variant.simplest().frozen(rows.values).compare(rows, None, executor).values
            yield Choice(variant, choice.preparation), K
    except TooLargeError as error:
        raise TooLargeError(
            f"{error} Choosing among kernels or bandwidths has to simulate them; one kernel with "
            "a number for bandwidth does not."
        ) from None


def screen(
    options: list[Choice], training: Training, grid: Grid, tune_gamma: bool
) -> tuple[list[Choice], list[Screened]]:
    """The best choice of each kind of kernel, the winner first; and all that were tried, ranked.

    Ridge regression ranks them all cheaply, and the contest's own tuning decides among the best.
    """
    if len(options) == 1:
        return options, []
    scales = grid.gamma_scales if tune_gamma else ()
    ranking = []
    with track("Screening quantum kernels", len(options)) as advance, displayed_by(None):
        for option in options:
            for choice, K in _exact_matrices(option, training.X, scales):
                ranking.append(Screened(choice, ridge_error(K, training, grid)))
            advance(1)
    ranking.sort(key=lambda screened: round(screened.error, 9))

    def score(choice: Choice) -> float:
        _, K = next(_exact_matrices(choice, training.X))
        return tune(kernel_machines(K, training, grid, {}), training).score

    shortlists: dict[type, list[Choice]] = {}
    for screened in ranking:
        shortlists.setdefault(type(screened.choice.kernel), []).append(screened.choice)
    scores = {choice: score(choice) for each in shortlists.values() for choice in each[:SHORTLIST]}
    finalists = [max(each[:SHORTLIST], key=scores.__getitem__) for each in shortlists.values()]
    return sorted(finalists, key=scores.__getitem__, reverse=True), ranking
