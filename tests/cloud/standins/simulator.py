"""The quantum device behind the stand-ins. It shares no code with qfs."""

import hashlib

import numpy as np


def sample(gates, measured, rows, shots, gate_error=0.0, readout=lambda qubit: (0.0, 0.0)):
    """Bits of shape (rows, shots, measured), for gates given as (matrix, qubits).

    A matrix may be a stack with one for each row, or a function that builds it when needed.
    Each two-qubit gate mixes its group of qubits fully with chance ``gate_error``. The draws depend
    on a row's circuit alone, so a disturbed run can be compared exactly with an undisturbed one.
    """
    bits = np.empty((rows, shots, len(measured)), dtype=bool)
    for group in _groups(gates, measured):
        own = [(matrix, [*map(group.index, on)]) for matrix, on in gates if on[0] in group]
        chances = _chances(own, len(group), rows)
        kept = (1 - gate_error) ** sum(len(on) == 2 for _, on in own)
        chances = kept * chances + (1 - kept) / 2 ** len(group)
        for axis, qubit in enumerate(group, start=1):
            up, down = readout(qubit)
            chances = np.moveaxis(chances, axis, -1) @ [[1 - up, up], [down, 1 - down]]
            chances = np.moveaxis(chances, -1, axis)
        outcomes = np.empty((rows, shots), dtype=np.uint16)
        for row, edges in enumerate(chances.reshape(rows, -1).cumsum(axis=1)):
            seed = hashlib.sha256(edges.round(7).tobytes() + repr(group).encode()).digest()
            draws = np.random.default_rng(int.from_bytes(seed[:8])).random(shots)
            outcomes[row] = np.searchsorted(edges[:-1], draws, side="right")
        for position, qubit in enumerate(reversed(group)):
            if qubit in measured:
                bits[:, :, measured.index(qubit)] = outcomes >> position & 1
    return bits


def _groups(gates, measured):
    """The sets of qubits that gates tie together."""
    groups = {qubit: {qubit} for qubit in measured}
    for on in {tuple(on) for _, on in gates}:
        joined = set().union(*(groups.get(qubit, {qubit}) for qubit in on))
        groups |= dict.fromkeys(joined, joined)
    return sorted({tuple(sorted(group)) for group in groups.values()})


def _chances(gates, n, rows):
    state = np.zeros((rows, 2**n), dtype=complex)
    state[:, 0] = 1
    state = state.reshape(rows, *[2] * n)
    for matrix, on in gates:
        axes, front = [q + 1 for q in on], range(1, len(on) + 1)
        matrix = matrix() if callable(matrix) else matrix
        turned = matrix @ np.moveaxis(state, axes, front).reshape(rows, 2 ** len(on), -1)
        state = np.moveaxis(turned.reshape(state.shape), front, axes)
    return np.abs(state) ** 2
