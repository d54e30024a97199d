"""Tensored readout inversion."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from qfs.backends import Capabilities
from qfs.backends.noise import confusion_matrices
from qfs.circuits import AnyBatch, Batch, Circuit, Result, Tally, Weighted, gate
from qfs.circuits.expansion import Expansion
from qfs.circuits.measurements import n_values
from qfs.core.errors import BackendError, UnsupportedError
from qfs.mitigation.base import Mitigation, weighted

_FEWEST_SHOTS = 1000
_LEAST_CONTRAST = 0.1


class ReadoutInversion(Mitigation):
    """Undoes each measured qubit's own readout error, by reweighting the shots.

    It costs two calibration circuits, all zeros and all ones, on the physical qubits that are
    measured. Errors shared between qubits remain. Standard errors include the calibration's own.
    In a backend's ``mitigation`` its name is "readout".

    Parameters
    ----------
    shots : int, default=None
        For each calibration circuit. By default as many as the run's, and at least 1,000.

    Examples
    --------
    >>> import qfs
    >>> mitigation = [{"type": "readout", "shots": 10_000}]
    >>> model = qfs.QSVC(backend={"noise": "profile:ibm_heron", "mitigation": mitigation})
    """

    order: ClassVar[int] = 80
    cacheable: ClassVar[bool] = True
    takes_tallies: ClassVar[bool] = True

    shots: Annotated[int, Field(ge=100, le=10**9)] | None = None

    def _shots(self, batch: AnyBatch) -> int | None:
        return self.shots or (batch.shots and max(batch.shots, _FEWEST_SHOTS))

    def calibrations(self, batch: AnyBatch) -> list[Batch]:
        if not len(batch):
            return []
        qubits = sorted(weighted(batch).qubits)
        # Term k is the probability of a 1 on the k-th of the qubits.
        ones = np.where(np.eye(len(qubits), dtype=bool)[..., None], [0.0, 1.0], [1.0, 1.0])
        circuits = [
            Circuit(batch.circuit.n_qubits, ops, layout=batch.circuit.layout)
            for ops in ([], [gate("x", q) for q in qubits])
        ]
        wanted, shots = Weighted.of(qubits, ones), self._shots(batch)
        return [Batch(circuit, np.empty((1, 0)), wanted, shots) for circuit in circuits]

    def expand(
        self, batch: AnyBatch, device: Capabilities, calibrations: Sequence[Result] | None
    ) -> Expansion:
        if device.paid and not device.keeps_folds:
            raise UnsupportedError(
                "`readout` must calibrate the very qubits that are measured, and this device "
                "chooses its own. Leave out `readout`, or use a device that runs circuits as given."
            )
        measurement = weighted(batch)
        as_read, shots = measurement.array, self._shots(batch)
        errors = _errors(batch, *calibrations) if calibrations else np.zeros(as_read.shape[1:])
        corrected = np.einsum("qrb,kqb->kqr", np.linalg.inv(confusion_matrices(errors)), as_read)
        corrected = np.where(as_read[..., :1] == as_read[..., 1:], as_read, corrected)
        both = measurement.with_weights(np.concatenate([as_read, corrected]))
        terms = n_values(measurement, len(measurement.qubits))

        def combine(results: Sequence[Result]) -> Result:
            (result,) = results
            values, raw = result.values[:, terms:], result.unmitigated[:, :terms]
            known = {"readout_errors": errors.tolist(), "readout_shots": shots}
            corrected = replace(Result.derived(results, values, raw=raw), info=result.info | known)
            if shots is None:
                return corrected
            variances = (calibration_shifts(corrected, measurement) ** 2).sum(axis=0)
            variances += 0 if result.variances is None else result.variances[:, terms:]
            return replace(corrected, variances=variances)

        return Expansion([replace(batch, measurement=both)], combine)


def split_errors(result: Result, measurement: Weighted | Tally) -> tuple[np.ndarray, np.ndarray]:
    """A result's variances without its readout calibration's, and the shifts that those stand for.

    Results that were corrected by one calibration share its error, which must not be added up as
    if each had its own.
    """
    shifts = calibration_shifts(result, measurement)
    variances = 0.0 if result.variances is None else result.variances
    return np.maximum(variances - (shifts**2).sum(axis=0), 0), shifts


def calibration_shifts(result: Result, measurement: Weighted | Tally) -> np.ndarray:
    """How far two independent errors of the calibration, each of one standard deviation, move the
    corrected values. The shape is (2, rows, terms), and all are 0 without a sampled calibration.
    """
    if not (shots := result.info.get("readout_shots")):
        return np.zeros((2, *result.values.shape))
    errors = np.array(result.info["readout_errors"])
    spreads = errors * (1 - errors) / shots / (1 - errors.sum(axis=1, keepdims=True)) ** 2
    if isinstance(measurement, Tally):
        return _tally_shifts(result.values, measurement, spreads)
    return _product_shifts(result.values, measurement.array, spreads)


def _product_shifts(values: np.ndarray, weights: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """A qubit's P(1 given 0) moves a value v at the rate (v - w1 R) / contrast, and its
    P(0 given 1) at (v - w0 R) / contrast.

    R is the mean of the term without that qubit, which is 1 for a term on one qubit. Otherwise it
    is not measured, and is taken as if all qubits gave equal factors.
    """
    sizes = np.abs(weights).max(axis=2, keepdims=True)
    sizes[sizes == 0] = 1
    size, crossed = sizes.prod(axis=(1, 2)), (weights / sizes)[..., ::-1]
    read = weights[..., :1] != weights[..., 1:]
    a, b, c = ((read * spreads * crossed**power).sum(axis=(1, 2)) for power in range(3))
    rest = size * np.abs(values / size) ** (1 - 1 / np.maximum(read.sum(axis=(1, 2)), 1))
    # The variance a v^2 - 2 b v R + c R^2, as a sum of two squares.
    ratio = np.divide(b, a, out=np.zeros_like(a), where=a > 0)
    return np.array(
        [np.sqrt(a) * (values - ratio * rest), np.sqrt(np.maximum(c - ratio * b, 0)) * rest]
    )


def _tally_shifts(values: np.ndarray, tally: Tally, spreads: np.ndarray) -> np.ndarray:
    """The same for a tally, whose ones are taken to fall on any qubits alike.

    An error of calibration moves shots across the limit d: those with d ones by one of their zeros,
    and those with d + 1 by one of their ones. The rising limits on either side tell these shares,
    or else bound them.
    """
    n, d = len(tally.qubits), np.array(tally.limits)
    below = np.clip(values.reshape(len(values), -1, len(d)), 0, 1)
    at, above = np.diff(below, prepend=0), np.diff(below, append=1)
    of_zeros, of_ones = np.sqrt(spreads.sum(axis=0))
    shifts = [of_zeros * at * (n - d) / n, of_ones * above * (d + 1) / n]
    return np.reshape(shifts, (2, *values.shape))


def _errors(batch: AnyBatch, zeros: Result, ones: Result) -> np.ndarray:
    """P(1 given 0) and P(0 given 1) for each measured qubit, in the measurement's order."""
    qubits = weighted(batch).qubits
    errors = np.column_stack([zeros.values[0], 1 - ones.values[0]])[np.argsort(np.argsort(qubits))]
    for q, (e0, e1) in zip(qubits, errors, strict=True):
        if abs(1 - e0 - e1) < _LEAST_CONTRAST:
            layout = batch.circuit.layout
            raise BackendError(
                f"Qubit {q if layout is None else layout[q]} reads 1 with chance {e0:.2f} when it "
                f"is 0 and {1 - e1:.2f} when it is 1, so its readout cannot be inverted. Use "
                "fewer qubits or another device, or leave out `readout`."
            )
    return errors
