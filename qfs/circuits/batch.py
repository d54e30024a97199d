"""The unit of work: one parametrised circuit, a table of values, and what to measure."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from qfs.circuits.angles import Slot
from qfs.circuits.circuit import Circuit, gate
from qfs.circuits.measurements import Measurement, Samples, n_values
from qfs.core.digest import digest
from qfs.core.errors import InputError

# The keys of `info` under which a backend that approximates gives its bound, and its note of it.
_TRUNCATION = ("truncation_error", "truncation_note")
_MIRRORED_ROWS = 64


def _checked_table(circuit: Circuit, values: Any) -> np.ndarray:
    table = np.asarray(values, dtype=float)
    if table.ndim != 2 or table.shape[1] != circuit.n_columns:
        raise InputError(
            f"The circuit has {circuit.n_features} features and {circuit.n_weights} weights, so "
            f"its values need the shape (rows, {circuit.n_columns}), not {table.shape}."
        )
    return table


@dataclass(frozen=True, eq=False)
class Batch:
    """The unit of work: one circuit, run once for each row of a table.

    Attributes
    ----------
    circuit : Circuit
    values : ndarray of shape (n_rows, circuit.n_columns)
        The features and then the weights.
    measurement : States, Samples, Probabilities, Expectations, Weighted or Tally
    shots : int or None
        For each row. To a backend, None asks for exact values.
    seed : int or None
        Fixes the samples, on a backend that takes a seed.
    """

    circuit: Circuit
    values: np.ndarray
    measurement: Measurement
    shots: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _checked_table(self.circuit, self.values))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def digest(self) -> str:
        """Names all that affects the answer, except the seed."""
        return digest(self.circuit.digest, self.values, self.measurement, self.shots)

    def rows(self, start: int, stop: int) -> "Batch":
        """The batch with just these rows."""
        return replace(self, values=self.values[start:stop])

    def transformed(self, rewrite: Callable[[Circuit], Circuit]) -> "Batch":
        """The batch with its circuit rewritten."""
        return replace(self, circuit=rewrite(self.circuit))

    def extended(self, ops: Sequence[Any]) -> "Batch":
        """With fixed gates added at the end."""
        return self.transformed(lambda circuit: circuit.with_ops([*circuit.ops, *ops]))

    def lowered(self) -> "Batch":
        """An equal batch in which each angle is a number or a bare feature slot."""
        circuit, values = self.circuit.lowered(self.values)
        return replace(self, circuit=circuit, values=values)


class Tile(NamedTuple):
    rows: slice
    columns: slice


@dataclass(frozen=True)
class Pairs:
    """Index pairs (i, j) in row-major order, produced on demand.

    Attributes
    ----------
    shape : {"rectangle", "triangle", "diagonal"}
        A triangle holds i < j of a square, and a diagonal i == j.
    n_left, n_right : int
        The numbers of rows on the two sides.
    """

    shape: Literal["rectangle", "triangle", "diagonal"]
    n_left: int
    n_right: int

    @staticmethod
    def between(left: np.ndarray, right: np.ndarray | None) -> "Pairs":
        """Those that a matrix between two tables needs. ``right=None`` means ``left``."""
        if right is None:
            return Pairs("triangle", len(left), len(left))
        return Pairs("rectangle", len(left), len(right))

    def __len__(self) -> int:
        if self.shape == "rectangle":
            return self.n_left * self.n_right
        return self.n_left if self.shape == "diagonal" else self.n_left * (self.n_left - 1) // 2

    @property
    def whole(self) -> "Pairs":
        """All the pairs of this shape. A subclass may hold only the part ``share`` of them."""
        return Pairs(self.shape, self.n_left, self.n_right)

    @property
    def share(self) -> slice:
        return slice(None)

    def indices(self, start: int = 0, stop: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The arrays of i and of j, for the pairs from ``start`` up to ``stop``."""
        flat = np.arange(start, len(self) if stop is None else min(stop, len(self)))
        if self.shape == "rectangle":
            return np.divmod(flat, max(self.n_right, 1))
        if self.shape == "diagonal":
            return flat, flat
        rows = np.arange(self.n_left)
        first_of_row = rows * (2 * self.n_left - rows - 1) // 2
        i = np.searchsorted(first_of_row, flat, side="right") - 1
        return i, flat - first_of_row[i] + i + 1

    def tiles(self, side: int) -> list[Tile]:
        """Blocks of at most ``side`` x ``side`` that cover a rectangle or a triangle."""
        return [
            Tile(slice(i, min(i + side, self.n_left)), slice(j, min(j + side, self.n_right)))
            for i in range(0, self.n_left, side)
            for j in range(i if self.shape == "triangle" else 0, self.n_right, side)
        ]

    def tile_side(self, count: int) -> int:
        """The side that gives about ``count`` tiles."""
        short, long = sorted((self.n_left, self.n_right))
        if count == 1:
            return long
        return max(1, math.isqrt(len(self) // count), long // count if long > count * short else 0)

    def within(self, tile: Tile) -> "Pairs":
        """The pairs of a tile, counted from its corner."""
        shape = self.shape if tile.rows == tile.columns else "rectangle"
        return Pairs(shape, *(part.stop - part.start for part in tile))

    def put(self, tile: Tile, part: np.ndarray, values: np.ndarray) -> None:
        """Write the values of a tile's pairs where they stand among those of all pairs."""
        done, is_triangle = 0, self.shape == "triangle"
        for i in range(tile.rows.start, tile.rows.stop):
            first = max(tile.columns.start, i + 1) if is_triangle else tile.columns.start
            at = i * self.n_right + first - ((i + 1) * (i + 2) // 2 if is_triangle else 0)
            count = tile.columns.stop - first
            values[at : at + count] = part[done : done + count]
            done += count

    def to_matrix(self, values: np.ndarray, diagonal: float | np.ndarray) -> np.ndarray:
        """One value for each pair, as a matrix. A triangle is mirrored around ``diagonal``."""
        if self.shape != "triangle":
            return values.reshape(self.n_left, -1 if self.shape == "diagonal" else self.n_right)
        n, done = self.n_left, 0
        matrix = np.empty((n, n), values.dtype)
        for top in range(0, n, _MIRRORED_ROWS):  # SciPy's squareform misses the cache at every step
            end = min(top + _MIRRORED_ROWS, n)
            for i in range(top, end):
                row = values[done : done + n - i - 1]
                done += len(row)
                matrix[i, i + 1 :], matrix[i + 1 : end, i] = row, row[: end - i - 1]
            matrix[end:, top:end] = matrix[top:end, end:].T
        np.fill_diagonal(matrix, diagonal)
        return matrix


# A plan may hold thousands of joined circuits, and each changed copy of a batch asks for its own.
_in_use: WeakValueDictionary[tuple[str, str], Circuit] = WeakValueDictionary()


@lru_cache(maxsize=64)
def _joined(first: Circuit, second: Circuit) -> Circuit:
    if (known := _in_use.get(key := (first.digest, second.digest))) is not None:
        return known
    offset = first.n_columns
    ops = [
        *first.substituted(lambda slot: Slot(first.column(slot))),
        gate("barrier"),
        *second.substituted(lambda slot: Slot(offset + second.column(slot))),
    ]
    joined = replace(first, ops=tuple(ops), n_features=offset + second.n_columns, n_weights=0)
    return _in_use.setdefault(key, joined)


@dataclass(frozen=True, eq=False)
class PairBatch:
    """For each pair (i, j): ``first`` with ``left[i]``, a barrier, ``second`` with ``right[j]``.

    Keeping the halves apart lets a simulator evolve each row once instead of each pair.

    Attributes
    ----------
    first, second : Circuit
        The two halves.
    left, right : ndarray
        Their tables of values.
    pairs : Pairs
    measurement, shots, seed
        As in a ``Batch``.
    """

    first: Circuit
    second: Circuit
    left: np.ndarray
    right: np.ndarray
    pairs: Pairs
    measurement: Measurement
    shots: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "left", _checked_table(self.first, self.left))
        object.__setattr__(self, "right", _checked_table(self.second, self.right))

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def circuit(self) -> Circuit:
        """Both halves as one circuit, whose table is a left row followed by a right row."""
        return _joined(self.first, self.second)

    @property
    def digest(self) -> str:
        """Names all that affects the answer, except the seed."""
        halves = (self.first.digest, self.second.digest)
        return digest(halves, self.left, self.right, self.pairs, self.measurement, self.shots)

    def rows(self, start: int, stop: int) -> Batch:
        """Some of the pairs, as a plain batch."""
        i, j = self.pairs.indices(start, stop)
        values = np.hstack([self.left[i], self.right[j]])
        return Batch(self.circuit, values, self.measurement, self.shots, self.seed)

    def transformed(self, rewrite: Callable[[Circuit], Circuit]) -> "PairBatch":
        """The batch with each of its halves rewritten."""
        return replace(self, first=rewrite(self.first), second=rewrite(self.second))

    def extended(self, ops: Sequence[Any]) -> "PairBatch":
        """With fixed gates added at the end."""
        return replace(self, second=self.second.with_ops([*self.second.ops, *ops]))

    def lowered(self) -> "PairBatch":
        """An equal batch in which each angle is a number or a bare feature slot."""
        first, left = self.first.lowered(self.left)
        second, right = self.second.lowered(self.right)
        return replace(self, first=first, second=second, left=left, right=right)


AnyBatch = Batch | PairBatch


def result_shape(batch: AnyBatch) -> tuple[int, ...]:
    half = batch.first if isinstance(batch, PairBatch) else batch.circuit  # joining takes time
    last = n_values(batch.measurement, half.n_qubits)
    if isinstance(batch.measurement, Samples):
        return len(batch), batch.shots or 0, last
    return len(batch), last


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Measured values, and what is known of their quality.

    Attributes
    ----------
    values : ndarray
        In the shape that the measurement states.
    variances : ndarray or None
        The estimated variance of each value; None for exact values and for samples.
    raw : ndarray or None
        The values before mitigation; None if there was none.
    clipped : int
        How many mitigated values fell outside their range and were clipped to it.
    notes : tuple of str
        What the user should be told, such as a fit that fell back to a simpler one.
    info : dict
        JSON values about the run, such as ``layout``, ``depth`` and ``two_qubit_gates``.
    """

    values: np.ndarray
    variances: np.ndarray | None = None
    raw: np.ndarray | None = None
    clipped: int = 0
    notes: tuple[str, ...] = ()
    info: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        facts = [f"{' x '.join(map(str, np.shape(self.values)))} values"]
        if np.size(self.values) and np.isrealobj(self.values):
            facts[0] += f" from {np.min(self.values):.3g} to {np.max(self.values):.3g}"
            if self.variances is not None:
                facts.append(f"standard errors up to {np.sqrt(np.max(self.variances)):.2g}")
        if self.raw is not None:
            facts.append("mitigated")
        if self.notes:
            facts.append(f"{len(self.notes)} note(s)")
        return f"<{type(self).__name__}: {', '.join(facts)}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """NumPy takes a result for its values, so ``SVC(kernel=kernel.evaluate)`` works."""
        return np.array(self.values, dtype=dtype, copy=copy)

    @property
    def standard_errors(self) -> np.ndarray | None:
        """The estimated standard error of each value. It is None where ``variances`` is."""
        return None if self.variances is None else np.sqrt(self.variances)

    @property
    def unmitigated(self) -> np.ndarray:
        """The values before mitigation, which are ``values`` themselves if there was none."""
        return self.values if self.raw is None else self.raw

    @classmethod
    def derived(
        cls,
        sources: Sequence["Result"],
        values: np.ndarray,
        variances: np.ndarray | None = None,
        raw: np.ndarray | None = None,
    ) -> "Result":
        """New values that keep their sources' clip counts, notes and info (the first's wins)."""
        info = {key: item for source in reversed(sources) for key, item in source.info.items()}
        notes = [note for source in sources for note in source.notes]
        if "truncation_error" in info:  # only the largest bound holds for them all
            worst = max(sources, key=lambda source: source.info.get("truncation_error", -1.0))
            info |= {key: worst.info[key] for key in _TRUNCATION if key in worst.info}
            stated = {source.info.get("truncation_note") for source in sources}
            notes = [note for note in notes if note in worst.notes or note not in stated]
        return cls(
            values,
            variances,
            raw,
            clipped=sum(source.clipped for source in sources),
            notes=tuple(dict.fromkeys(notes)),
            info=info,
        )

    @classmethod
    def merged(
        cls, sources: Sequence["Result"], merge: Callable[[list[np.ndarray]], np.ndarray]
    ) -> "Result":
        """Results rearranged into one: ``merge`` moves entries about and computes nothing."""
        variances = [source.variances for source in sources if source.variances is not None]
        mitigated = any(source.raw is not None for source in sources)
        return cls.derived(
            sources,
            merge([source.values for source in sources]),
            merge(variances) if len(variances) == len(sources) else None,
            merge([source.unmitigated for source in sources]) if mitigated else None,
        )
