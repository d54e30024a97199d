"""The histograms of ones behind a kernel with ``bit_flips``, and the matrices that they give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, NonNegativeInt

from qfs.circuits import Pairs, Result
from qfs.core.component import Settings
from qfs.core.errors import InputError
from qfs.execution.stages import clipped_from

LEAST_DIAGONAL = 0.95


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        raise InputError(f"Give a number of bits or 'auto', not {value}.")
    return value


BitFlips = Annotated[NonNegativeInt | Literal["auto"], BeforeValidator(_not_a_switch)]


class _Tolerance(Settings):
    bit_flips: BitFlips


def least_tolerance(diagonal: np.ndarray) -> int:
    """From the diagonal for each tolerance. From half the qubits on, most random outcomes pass."""
    enough = diagonal[: len(diagonal) // 2] >= LEAST_DIAGONAL
    return int(enough.argmax()) if enough.any() else len(enough) - 1


def check_tolerance(bit_flips: int, n_qubits: int) -> None:
    if bit_flips >= n_qubits:
        raise InputError(
            f"bit_flips={bit_flips} lets every outcome of {n_qubits} qubits pass, so all entries "
            f"would be 1. Use a number below {n_qubits}, or 'auto'."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Histograms:
    """How often the circuit of each pair of rows gave each number of ones.

    They give the kernel matrix for any tolerance, and nothing runs again.

    Attributes
    ----------
    pairs : Pairs
    of_pairs : Result
        The share of shots with at most d ones, for d from 0 to the qubits: (pairs, qubits + 1).
    of_diagonal : Result or None
        The same for each training row against itself, if that was measured.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> kernel = qfs.FidelityKernel(qfs.AngleFeatureMap(), bit_flips="auto")
    >>> result = kernel.evaluate(np.eye(8), backend={"noise": {"readout": [0.02, 0.02]}})
    >>> result.bit_flips, result.histograms.mean_diagonal[:3].round(2).tolist()
    (1, [0.85, 0.99, 1.0])
    >>> result.histograms.matrix(2).values.shape
    (8, 8)
    """

    pairs: Pairs
    of_pairs: Result
    of_diagonal: Result | None = None

    def __repr__(self) -> str:
        shape = f"{self.pairs.n_left} x {self.pairs.n_right}"
        return f"<Histograms of {shape} rows on {self.n_qubits} qubits>"

    @property
    def n_qubits(self) -> int:
        """The number of measured qubits."""
        return self.of_pairs.values.shape[1] - 1

    @property
    def shares(self) -> np.ndarray:
        """The share of shots with just so many ones, as (rows, columns, qubits + 1)."""
        columns = zip(self.of_pairs.values.T, self.results[-1].values.T, strict=True)
        matrices = [self.pairs.to_matrix(entries, diagonal) for entries, diagonal in columns]
        return np.diff(np.stack(matrices, axis=2), prepend=0)

    @property
    def mean_diagonal(self) -> np.ndarray:
        """The mean entry of a training row against itself, for each tolerance: (qubits + 1,)."""
        if self.of_diagonal is None:
            raise InputError(
                "These histograms hold no training row against itself. Take those of the training "
                "matrix, or state the tolerance that they chose."
            )
        return np.clip(self.of_diagonal.values, 0, 1).mean(axis=0)

    @property
    def chosen(self) -> int:
        """What "auto" takes: the least tolerance whose mean diagonal reaches 0.95.

        It stays below half the qubits.
        """
        return least_tolerance(self.mean_diagonal)

    def matrix(self, bit_flips: int | Literal["auto"]) -> "TolerantMatrix":
        """Make the kernel matrix for a tolerance, from the same shots. Nothing runs.

        Parameters
        ----------
        bit_flips : int or "auto"
            As in ``FidelityKernel``.

        Returns
        -------
        Result
            What ``FidelityKernel(bit_flips=...).evaluate`` would give.
        """
        stated, notes = _Tolerance(bit_flips=bit_flips).bit_flips, []
        d = self.chosen if stated == "auto" else stated
        if stated == "auto" and (diagonal := self.mean_diagonal[d]) < LEAST_DIAGONAL:
            notes.append(
                f"bit_flips='auto' stops at {d} of {self.n_qubits}, since with more most random "
                f"outcomes would pass. Noise leaves a mean diagonal of {diagonal:.2g} there. Use "
                "fewer repetitions, `readout` mitigation or a better device."
            )
        check_tolerance(d, self.n_qubits)
        parts, n_pairs = [self.of_pairs], len(self.pairs)
        if self.pairs.shape == "triangle":
            ones = np.ones((1, 1))  # the plain kernel sets its diagonal
            parts.append(self.results[-1] if d else Result(ones, variances=0 * ones))
        entries = Result.merged(parts, lambda arrays: np.hstack([a[:, d] for a in arrays]))
        result = Result.merged(
            [clipped_from(0.0, replace(entries, notes=(*entries.notes, *notes)))],
            lambda arrays: self.pairs.to_matrix(*np.split(arrays[0], [n_pairs])),
        )
        return TolerantMatrix(**vars(result), bit_flips=d, histograms=self)

    @property
    def results(self) -> list[Result]:
        return [self.of_pairs, *filter(None, [self.of_diagonal])]

    def to_state(self) -> dict[str, Any]:
        """Those of a training matrix, for a saved model. Only the values keep double precision."""

        def arrays(result: Result) -> dict[str, Any]:
            others = {"variances": result.variances, "raw": result.raw}
            short = {name: a.astype(np.float32) for name, a in others.items() if a is not None}
            return {"values": result.values, **short}

        return dict(zip(("pairs", "diagonal"), map(arrays, self.results), strict=True))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        def result(arrays: Mapping[str, np.ndarray]) -> Result:
            wide = {name: array.astype(float, copy=False) for name, array in arrays.items()}
            return Result(wide["values"], wide.get("variances"), wide.get("raw"))

        of_pairs, of_diagonal = result(state["pairs"]), result(state["diagonal"])
        rows, columns = of_diagonal.values.shape
        pairs = Pairs("triangle", rows, rows)
        if of_pairs.values.shape != (len(pairs), columns):
            raise ValueError("its histograms do not fit together")
        return cls(pairs, of_pairs, of_diagonal)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TolerantMatrix(Result):
    """A kernel matrix that also has its ``bit_flips``, as a number, and its ``histograms``."""

    bit_flips: int
    histograms: Histograms
