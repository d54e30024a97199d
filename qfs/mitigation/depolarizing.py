"""The global depolarizing correction of Hubregtsen et al. 2022."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from qfs.backends import Capabilities
from qfs.circuits import AnyBatch, Circuit, PairBatch, Pairs, Result, Weighted
from qfs.circuits.expansion import Expansion
from qfs.core.errors import BackendError
from qfs.mitigation.base import (
    Mitigation,
    fully_mixed_values,
    has_few_shots,
    require_kept_gates,
)
from qfs.mitigation.readout import split_errors

_STANDARD_ERRORS = 3.0
_LEAST_SURVIVAL = 0.02


class DepolarizingCorrection(Mitigation):
    """Takes noise to be a mix with the fully mixed state, measures its weight, and removes it.

    The weight comes from running a row's circuit and then its inverse, which for a fidelity kernel
    is the diagonal of the matrix. That costs one circuit for each row, and none for a pair. In a
    backend's ``mitigation`` its name is "depolarizing".

    Parameters
    ----------
    rows : int, default=None
        Measure only this many rows, and use their mean for all. By default each has its own,
        unless a circuit has under 30 shots, as a shadow's snapshot does: then all share the mean.

    Examples
    --------
    >>> import qfs
    >>> mitigation = ["readout", {"type": "depolarizing", "rows": 10}]
    >>> model = qfs.QSVC(backend={"noise": "profile:ibm_heron", "mitigation": mitigation})
    """

    order: ClassVar[int] = 10
    cacheable: ClassVar[bool] = True

    rows: PositiveInt | None = None

    def expand(
        self, batch: AnyBatch, device: Capabilities, calibrations: Sequence[Result] | None
    ) -> Expansion:
        require_kept_gates(device, "depolarizing")
        if not len(batch):
            return Expansion.of(batch)
        measurement = batch.measurement
        assert isinstance(measurement, Weighted)
        probes, probe_of_term = _probes(measurement)
        limit = fully_mixed_values(measurement)
        pooled = self.rows is not None or has_few_shots(batch)

        def mirror(first: Circuit, second: Circuit, table: np.ndarray) -> PairBatch:
            table = table[: self.rows]
            pairs = Pairs("diagonal", len(table), len(table))
            return PairBatch(first, second, table, table, pairs, probes, batch.shots, batch.seed)

        if not isinstance(batch, PairBatch):
            mirrors = [mirror(batch.circuit, batch.circuit.inverse(), batch.values)]
        else:
            mirrors = [mirror(batch.first, batch.first.inverse(), batch.left)]
            if not _halves_undo_each_other(batch):
                mirrors.append(mirror(batch.second.inverse(), batch.second, batch.right))

        def combine(results: Sequence[Result]) -> Result:
            measured, *mirrored = results
            factors = [_survival(result, probes, pooled) for result in mirrored]
            rows = (
                batch.pairs.indices() if isinstance(batch, PairBatch) else [np.arange(len(batch))]
            )
            parts = np.array([_of_rows(factors[-k], at) for k, at in enumerate(rows)])
            parts = parts[..., probe_of_term]
            survival = parts[:, 0].prod(axis=0)
            offsets = (measured.values - limit) / survival
            variances = None
            if measured.variances is not None:
                own, shifts = split_errors(measured, measurement)
                twice = len(mirrored) == 1 and (pooled or (rows[0] == rows[-1])[:, None])
                errors = parts[:, 1]  # those of one estimate that is used twice add up in step
                relative = np.where(twice, errors.sum(axis=0) ** 2, (errors**2).sum(axis=0))
                # An error in the readout's calibration moves the mirrors too, and largely cancels.
                shifts = shifts / survival - offsets * parts[:, 2:].sum(axis=0)
                variances = own / survival**2 + offsets**2 * relative + (shifts**2).sum(axis=0)
            return Result.derived(results, limit + offsets, variances, measured.unmitigated)

        return Expansion([batch, *mirrors], combine)


def _survival(mirrored: Result, probes: Weighted, pooled: bool) -> np.ndarray:
    """The share of the signal that one pass keeps, its own relative standard error, and the two
    relative shifts that it shares with all results of one readout calibration.
    """
    limit = fully_mixed_values(probes)
    span = np.where(limit < 1, 1 - limit, np.inf)  # the identity has nothing to lose
    kept = np.where(limit < 1, (mirrored.values - limit) / span, 1.0)
    variances, shifts = split_errors(mirrored, probes)
    variances, shifts = variances / span**2, shifts / span
    if pooled:  # single shots have no variance of their own, but show it in their scatter
        variances = np.maximum(variances.mean(axis=0), kept.var(axis=0))[None] / len(kept)
        kept, shifts = kept.mean(axis=0, keepdims=True), shifts.mean(axis=1, keepdims=True)
    errors = np.sqrt(variances + (shifts**2).sum(axis=0))
    # Noise is never quite depolarizing, and that swamps a faint signal. An outcome of many qubits
    # is so unlikely by chance that far less of it still stands out.
    least = np.minimum(_LEAST_SURVIVAL, np.sqrt(np.where(limit > 0, limit, 1)))
    if (kept <= np.maximum(_STANDARD_ERRORS * errors, least)).any():
        raise BackendError(
            f"A circuit and its inverse keep as little as {100 * max(kept.min(), 0):.2g}% of the "
            "signal, which is not clearly above noise, so `depolarizing` cannot correct it. "
            "Use more shots, fewer qubits or repetitions, or a better device."
        )
    return np.array([np.sqrt(kept), *np.array([np.sqrt(variances), *shifts]) / (2 * kept)])


def _of_rows(factors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each row's own factors, or the only ones that there are."""
    return factors[:, rows if factors.shape[1] > 1 else np.zeros_like(rows)]


def _probes(measurement: Weighted) -> tuple[Weighted, np.ndarray]:
    """Terms that are 1 on all zeros and decay as the measurement's do, and which serves each."""
    on_zero, on_one = np.moveaxis(measurement.array, 2, 0)
    kinds = np.where(on_one == on_zero, 1.0, np.where(on_one == -on_zero, -1.0, 0.0))
    kinds, probe_of_term = np.unique(kinds, axis=0, return_inverse=True)
    weights = np.stack([np.ones_like(kinds), kinds], axis=2)
    return Weighted.of(measurement.qubits, weights), probe_of_term.ravel()


def _halves_undo_each_other(batch: PairBatch) -> bool:
    """Whether row i of the left table and row i of the right one give the same circuit."""
    own, given = batch.lowered(), replace(batch, second=batch.first.inverse(), right=batch.left)
    given = given.lowered()
    return own.second == given.second and np.array_equal(own.right, given.right)
