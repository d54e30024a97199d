"""Evolves density matrices and observables, each held as its 4**n real Pauli coefficients.

Strings count I, X, Y, Z, with qubit 0 the most significant digit. A state holds Tr[P rho] and an
observable its coefficient of P, so that a mean is their dot product. Several rows are evolved side
by side, with the row as the fastest axis, which keeps the inner loops long on every qubit.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from qfs.backends.noise import per_qubit
from qfs.backends.noisy import require_density_memory
from qfs.circuits.angles import evaluate
from qfs.core.memory import available_memory
from qfs.native.density.program import CLOSE, DRAW, MULTIPLY, OPEN, READ, TURN, DensityProgram
from qfs.native.jit import jitted, subroutine
from qfs.native.jit.threads import for_slices, thread_count

ZERO_STATE = np.array([1.0, 0.0, 0.0, 1.0])
# From the coefficients of I and Z, in the rows, to the probabilities of 0 and 1.
TO_PROBABILITIES = np.array([[0.5, 0.5], [0.5, -0.5]])

_NO_QUBITS = np.ones(1)
_RUN = 256  # the longest inner loop: 32 such runs fit the first-level cache
_MOST_LANES = 32
_NUMBERS_IN_A_BUFFER = 2**19


def operator_bytes(n_qubits: int) -> int:
    """The size of one density matrix, refused if it cannot be worked on."""
    require_density_memory(_working_bytes(n_qubits), n_qubits)
    return 8 * 4**n_qubits


def dense_fits(n_qubits: int) -> bool:
    return _working_bytes(n_qubits) <= available_memory()


def _working_bytes(n_qubits: int) -> int:
    return (4 + 2 * thread_count()) * 8 * 4**n_qubits


def distribution_of(z_means: np.ndarray) -> np.ndarray:
    """From each row's means of all strings of I and Z, to the probabilities of all outcomes."""
    n_qubits = z_means.shape[1].bit_length() - 1
    return np.maximum(per_qubit(z_means, [TO_PROBABILITIES] * n_qubits), 0)


def evolved(
    program: DensityProgram, values: np.ndarray, start: np.ndarray, kept: np.ndarray | None = None
) -> np.ndarray:
    """For each row of ``values``, the coefficients numbered ``kept``; by default all.

    The operator begins as a product, with the (qubits, 4) coefficients ``start``.
    """
    initial = reduce(lambda head, tail: np.multiply.outer(head, tail).ravel(), start)
    kept = np.arange(len(initial)) if kept is None else kept
    steps = np.vstack([program.steps, [READ, len(initial), 0, len(kept), 0, 0, 0, 0]])
    out = np.empty((len(values), len(kept)))
    return performed(replace(program, steps=steps, read=kept), values, out, initial)


def performed(
    program: DensityProgram, values: np.ndarray, out: np.ndarray, initial: np.ndarray = _NO_QUBITS
) -> np.ndarray:
    """``out``, with what the program reads and draws for each row of ``values``.

    A column that is drawn must hold uniform random numbers, which its bits replace.
    """
    size, circuit = program.largest, program.circuit
    angles = np.empty((len(values), len(program.angles)))
    for column, angle in zip(angles.T, program.angles, strict=True):
        column[:] = evaluate(angle, lambda slot: values[:, circuit.column(slot)])
    lanes = max(1, min(_MOST_LANES, _NUMBERS_IN_A_BUFFER // size))
    lanes = min(lanes, 1 << (len(values) - 1).bit_length())

    def run(rows: slice) -> None:
        tables = program.steps, program.places, program.entries, program.read
        cosines, sines = np.cos(angles[rows]), np.sin(angles[rows])
        scratch = np.empty((2, size * lanes)), np.empty((2, _RUN)), np.empty(64, dtype=np.int64)
        _evolve(*tables, cosines, sines, initial, out[rows], lanes, *scratch)

    for_slices(run, len(values), work=len(values) * program.steps[:, 1].sum() / 2, unit=lanes)
    return out


@subroutine
def _multiply(
    source: np.ndarray,
    target: np.ndarray,
    strides: np.ndarray,
    places: np.ndarray,
    entries: np.ndarray,
    lanes: int,
    offsets: np.ndarray,
) -> None:
    run, strings, taken = _RUN, 1, 0
    offsets[0] = 0
    for stride in strides:
        if stride:
            for string in range(strings, 4 * strings):
                offsets[string] = offsets[string - strings] + stride * lanes
            run, strings = min(run, stride * lanes), 4 * strings
            taken |= 3 * stride * lanes
    base = 0
    while base < len(source):
        for k in range(len(entries)):
            written = target[base + offsets[places[k, 0]] :]
            read = source[base + offsets[places[k, 1]] :]
            entry = entries[k]
            if places[k, 2]:
                for t in range(run):
                    written[t] = entry * read[t]
            else:
                for t in range(run):
                    written[t] += entry * read[t]
        base = ((base | taken) + run) & ~taken  # the carry skips the qubits' own digits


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


@subroutine
def _close(source: np.ndarray, target: np.ndarray, stride: int, weights: np.ndarray) -> None:
    run = min(_RUN, stride)
    for block in range(0, len(source) // 4, stride):
        for base in range(block, block + stride, run):
            written, read = target[base:], source[3 * block + base :]
            zs = read[3 * stride :]
            for t in range(run):
                written[t] = weights[0, t] * read[t] + weights[1, t] * zs[t]


@jitted
def _evolve(
    steps: np.ndarray,
    places: np.ndarray,
    entries: np.ndarray,
    read: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    initial: np.ndarray,
    out: np.ndarray,
    lanes: int,
    buffers: np.ndarray,
    factors: np.ndarray,
    offsets: np.ndarray,
) -> None:
    for first in range(0, len(out), lanes):
        now, n_rows = 0, min(lanes, len(out) - first)  # spare lanes repeat the last row
        for k in range(len(initial)):
            for lane in range(lanes):
                buffers[0, k * lanes + lane] = initial[k]
        for s in range(len(steps)):
            kind, begin, end, number = steps[s, 0], steps[s, 2], steps[s, 3], steps[s, 4]
            source, target = buffers[now, : steps[s, 1] * lanes], buffers[1 - now]
            stride = steps[s, 5] * lanes
            if kind == MULTIPLY:
                matrix = places[begin:end], entries[begin:end]
                _multiply(source, target, steps[s, 5:], matrix[0], matrix[1], lanes, offsets)
                now = 1 - now
            elif kind == OPEN:
                for k in range(stride):
                    source[stride + k] = source[2 * stride + k] = 0.0
                    source[3 * stride + k] = source[k]
            elif kind == READ:
                for tile in range(begin, end, _RUN):
                    for lane in range(n_rows):
                        for k in range(tile, min(tile + _RUN, end)):
                            out[first + lane, k] = source[read[k] * lanes + lane]
            else:
                for lane in range(lanes):
                    row = first + min(lane, n_rows - 1)
                    if kind == TURN:
                        factors[0, lane], factors[1, lane] = (
                            cosines[row, number],
                            sines[row, number],
                        )
                    elif kind == CLOSE:
                        factors[0, lane], factors[1, lane] = entries[begin], entries[begin + 1]
                    elif kind == DRAW:
                        trace, z = source[lane], source[3 * stride + lane]
                        if lane < n_rows:
                            out[row, number] = 2 * trace * out[row, number] >= trace + z
                        sign = 1 - 2 * out[row, number]
                        factors[0, lane] = 1 / (trace + sign * z)
                        factors[1, lane] = sign * factors[0, lane]
                for t in range(lanes, min(_RUN, stride)):
                    factors[0, t], factors[1, t] = factors[0, t - lanes], factors[1, t - lanes]
                if kind == TURN:
                    _turn(source, stride, factors[0], factors[1])
                else:
                    _close(source, target, stride, factors)
                    now = 1 - now
