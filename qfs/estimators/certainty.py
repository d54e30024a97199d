"""Predictions from shots, with the labels that Hoeffding's inequality makes certain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from qfs.circuits import AnyBatch, Pairs
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.memory import require_memory
from qfs.estimators import voting
from qfs.estimators.base import Estimator
from qfs.estimators.hyperplanes import check_fidelity
from qfs.execution import Phase, settings_of
from qfs.execution.settings import MAX_SHOTS
from qfs.kernels.overlap_tests import inversion_batch

ENTRIES_IN_A_BLOCK = 2**22


@dataclass(frozen=True, eq=False)
class CertifiedLabels:
    """Labels from shots. A ``certain`` one is what endless shots on the same backend would give.

    For each row, the probability that this is claimed wrongly is at most 1 - ``confidence``. It
    says nothing of whether the label is true, or of what the device's noise does to it.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        The predictions.
    certain : ndarray of shape (n_samples,)
        Whether shot noise leaves each label certain.
    margins : ndarray of shape (n_samples, n_pairs)
        The estimated decision value for each pair of classes: (0, 1), (0, 2), ..., (1, 2), ...
    errors : ndarray of shape (n_pairs,)
        How far each pair's margins may lie from their true values.
    shots : int
        Those spent on each row.
    confidence : float
        As it was asked for.
    """

    labels: np.ndarray
    certain: np.ndarray
    margins: np.ndarray
    errors: np.ndarray
    shots: int
    confidence: float


def check_confidence(confidence: object) -> None:
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise InputError(f"confidence lies between 0 and 1, such as 0.95, not {confidence!r}.")


def check_certifiable(model: Estimator, shots: object, confidence: object) -> None:
    check_is_fitted(model)
    check_confidence(confidence)
    if not isinstance(shots, Integral) or not 0 < int(shots) <= MAX_SHOTS:
        raise InputError(f"shots is a whole number from 1 to {MAX_SHOTS:,}, not {shots!r}.")
    if settings_of(model.backend).mitigation:
        raise UnsupportedError(
            "Mitigated values are not means of bounded shots, so no label can be certified. "
            "Use set_params(backend__mitigation=[]) first."
        )


def certified(
    classes: np.ndarray, margins: np.ndarray, spreads: np.ndarray, shots: int, confidence: float
) -> CertifiedLabels:
    """``spreads`` is, for each pair, the sum over shots of the squared range of their terms."""
    errors = np.sqrt(spreads * np.log(2 * len(spreads) / (1 - confidence)) / 2)
    winners = voting.winners(voting.standings(margins))
    least = np.sign(margins) * np.maximum(np.abs(margins) - errors, 0)
    certain = voting.worst_margins(voting.standings(least), winners) > 0
    return CertifiedLabels(classes[winners], certain, margins, errors, int(shots), confidence)


def shots_by_size(coefficients: np.ndarray, shots: int) -> np.ndarray:
    """Shots for each support vector, in proportion to its coefficient, and at least one.

    Sizes are rounded to powers of two, so that few batches result.

    >>> shots_by_size(np.array([[1.0], [-0.5], [-0.5]]), 1003).tolist()
    [501, 251, 251]
    """
    if shots < (n_support := coefficients.shape[0]):
        raise InputError(
            f"Each of the {n_support} support vectors needs a shot, but shots={shots}."
        )
    sizes = np.sqrt((coefficients**2).sum(axis=1))
    sizes = 2.0 ** np.round(np.log2(sizes / sizes.max()))
    return 1 + ((shots - len(sizes)) * sizes / sizes.sum()).astype(int)


def certified_by_kernel(model: Any, X: Any, shots: int, confidence: float) -> CertifiedLabels:
    check_certifiable(model, shots, confidence)
    check_fidelity(model.kernel_.without_tolerance())
    if model.kernel_.test != "inversion":
        raise UnsupportedError("Certified labels need a kernel with test='inversion'.")
    X, executor = model._begin_prediction(X)
    X = model.preparation_(X)
    n_bytes = 96 * len(X) * len(model.intercept_)
    require_memory(n_bytes, "A margin for each row and pair of classes", "Give fewer rows at once.")
    coefficients, feature_map = model.coefficients_, model.kernel_.feature_map
    counts, bit_flips = shots_by_size(coefficients, shots), model.kernel_.bit_flips
    groups = {int(count): np.flatnonzero(counts == count) for count in np.unique(counts)}
    circuit, support = feature_map.encode(model.support_rows_)

    def blocks() -> Iterator[Sequence[AnyBatch]]:
        size = max(1, ENTRIES_IN_A_BLOCK // len(support))
        for start in range(0, len(X), size):
            rows, batches = feature_map.encode(X[start : start + size])[1], []
            for count, members in groups.items():
                pairs = Pairs("rectangle", len(rows), len(members))
                batch = inversion_batch(circuit, rows, support[members], pairs, bit_flips)
                batches.append(replace(batch, shots=count))
            yield batches

    with executor.approved(Phase("predict", [batches]) for batches in blocks()):
        sums = [
            sum(
                result.values.reshape(-1, len(members)) @ coefficients[members]
                for result, members in zip(executor.run(batches), groups.values(), strict=True)
            )
            for batches in blocks()
        ]
    margins, spreads = np.vstack(sums) + model.intercept_, (1 / counts) @ coefficients**2
    return certified(model.classes_, margins, spreads, counts.sum(), confidence)
