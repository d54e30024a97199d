"""Evolves density matrices and observables, each held as its 4**n real Pauli coefficients.

Strings count I, X, Y, Z, with qubit 0 the most significant digit. A state holds Tr[P rho] and an
observable its coefficient of P, so that a mean is their dot product. Several rows are evolved side
by side, with the row as the fastest axis, which keeps the inner loops long on every qubit.
"""

from functools import reduce

import numpy as np

from qfs.backends.noisy import require_density_memory
from qfs.circuits.angles import evaluate
from qfs.native.density.program import DensityProgram
from qfs.native.jit import jitted, subroutine
from qfs.native.jit.threads import for_slices, thread_count

ZERO_STATE = np.array([1.0, 0.0, 0.0, 1.0])
# From the coefficients of I and Z, in the rows, to the probabilities of 0 and 1.
TO_PROBABILITIES = np.array([[0.5, 0.5], [0.5, -0.5]])

_RUN = 256  # the longest inner loop: 32 such runs fit the first-level cache
_MOST_LANES = 32
_NUMBERS_IN_A_BUFFER = 2**19


def operator_bytes(n_qubits: int) -> int:
    """The size of one density matrix, refused if it cannot be worked on."""
    size = 8 * 4**n_qubits
    require_density_memory((4 + 2 * thread_count()) * size, n_qubits)
    return size


def evolved(
    program: DensityProgram, values: np.ndarray, start: np.ndarray, kept: np.ndarray | None = None
) -> np.ndarray:
    """For each row of ``values``, the coefficients numbered ``kept``; by default all.

    The operator begins as a product, with the (qubits, 4) coefficients ``start``.
    """
    initial = reduce(lambda head, tail: np.multiply.outer(head, tail).ravel(), start)
    size, circuit = len(initial), program.circuit
    kept = np.arange(size) if kept is None else kept
    angles = np.empty((len(values), len(program.angles)))
    for column, angle in zip(angles.T, program.angles, strict=True):
        column[:] = evaluate(angle, lambda slot: values[:, circuit.column(slot)])
    cosines, sines = np.cos(angles), np.sin(angles)
    out = np.empty((len(values), len(kept)))
    lanes = max(1, min(_MOST_LANES, _NUMBERS_IN_A_BUFFER // size))
    lanes = min(lanes, 1 << (len(values) - 1).bit_length())

    def run(rows: slice) -> None:
        tables = program.steps, program.places, program.entries
        buffers, turns = np.empty((2, size * lanes)), np.empty((2, _RUN))
        _evolve(*tables, cosines[rows], sines[rows], initial, kept, out[rows], buffers, turns)

    for_slices(run, len(values), work=len(values) * size * len(program.steps) / 2, unit=lanes)
    return out


@subroutine
def _multiply(
    source: np.ndarray,
    target: np.ndarray,
    strides: np.ndarray,
    places: np.ndarray,
    entries: np.ndarray,
    lanes: int,
) -> None:
    run = min(_RUN, strides[0] * lanes)
    count = len(source)
    for stride in strides:
        if stride:
            count >>= 2
    for base in range(0, count, run):
        for stride in strides:  # make room for each qubit's digit
            if stride:
                low = base & (stride * lanes - 1)
                base = ((base - low) << 2) + low
        for k in range(len(entries)):
            written = target[base + places[k, 0] * lanes :]
            read = source[base + places[k, 1] * lanes :]
            entry = entries[k]
            if places[k, 2]:
                for t in range(run):
                    written[t] = entry * read[t]
            else:
                for t in range(run):
                    written[t] += entry * read[t]


@subroutine
def _turn(operators: np.ndarray, stride: int, cosines: np.ndarray, sines: np.ndarray) -> None:
    run = min(_RUN, stride)
    for block in range(0, len(operators), 4 * stride):
        for base in range(block + stride, block + 2 * stride, run):
            xs, ys = operators[base:], operators[base + stride :]
            for t in range(run):
                x, y = xs[t], ys[t]
                xs[t] = cosines[t] * x - sines[t] * y
                ys[t] = sines[t] * x + cosines[t] * y


@jitted
def _evolve(
    steps: np.ndarray,
    places: np.ndarray,
    entries: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    initial: np.ndarray,
    kept: np.ndarray,
    out: np.ndarray,
    buffers: np.ndarray,
    turns: np.ndarray,
) -> None:
    lanes, last = buffers.shape[1] // len(initial), len(out) - 1
    for first in range(0, len(out), lanes):
        now = 0
        for k in range(len(initial)):
            for lane in range(lanes):
                buffers[0, k * lanes + lane] = initial[k]
        for s in range(len(steps)):
            angle, begin, end, stride = steps[s, 0], steps[s, 1], steps[s, 2], steps[s, 3] * lanes
            if angle < 0:
                source, target = buffers[now], buffers[1 - now]
                _multiply(
                    source, target, steps[s, 3:], places[begin:end], entries[begin:end], lanes
                )
                now = 1 - now
                continue
            for t in range(min(_RUN, stride)):
                row = min(first + (t & (lanes - 1)), last)  # spare lanes repeat the last row
                turns[0, t], turns[1, t] = cosines[row, angle], sines[row, angle]
            _turn(buffers[now], stride, turns[0], turns[1])
        for begin in range(0, len(kept), _RUN):
            for lane in range(min(lanes, len(out) - first)):
                for k in range(begin, min(begin + _RUN, len(kept))):
                    out[first + lane, k] = buffers[now, kept[k] * lanes + lane]
