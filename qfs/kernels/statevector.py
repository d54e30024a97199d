"""Exact fidelities from N states and one matrix product, on any backend that gives states."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from qfs.backends import Capabilities
from qfs.backends.base import HeldOverlaps, Overlaps
from qfs.circuits import AnyBatch, Batch, Circuit, Pairs, Result, States
from qfs.circuits.batch import Tile
from qfs.core.contents import is_cacheable
from qfs.core.progress import track
from qfs.execution import Executor, Work
from qfs.execution.runners.cluster import ClusterRunner
from qfs.execution.work import KeptOnWorkers, Shortcut
from qfs.feature_maps import FeatureMap
from qfs.kernels.held import Support, room
from qfs.kernels.overlap_tests import inversion_batch

MAX_BLOCK_ROWS = 2048
MAX_BLOCK_BYTES = 2**27


def fidelities_from_states(
    circuit: Circuit, left: np.ndarray, right: np.ndarray | None, device: Capabilities
) -> Work[Result]:
    """The matrix between two tables of the circuit's values. ``right=None`` means ``left``."""
    from qfs.native.statevector.overlaps import (  # numba is slow to import
        overlaps_of_blocks,
        state_blocks,
    )

    sizes = len(left), None if right is None else len(right)
    copies = 1 if device.gives_states_whole else 2  # joining a block from its chunks doubles it
    blocks = state_blocks(circuit.n_qubits, *sizes, copies * device.amplitude_bytes)
    tables = [(left if are_bras or right is None else right)[rows] for are_bras, rows in blocks]

    def finish(answers: Iterator[list[Result]]) -> Result:
        matrix = overlaps_of_blocks(blocks, map(_states, answers), *sizes)
        if right is None:
            np.fill_diagonal(matrix, 1.0)
        return Result(matrix)

    return Work([[Batch(circuit, table, States())] for table in tables], finish)


def fidelities_by_the_backend(
    circuit: Circuit, left: np.ndarray, right: np.ndarray | None, overlaps: Overlaps
) -> Work[Result]:
    """The same through the backend's own overlaps, which also count one circuit for each row."""

    def compute() -> Result:
        matrix = overlaps(left, right)
        if right is None:
            np.fill_diagonal(matrix, 1.0)
        return Result(matrix)

    n_rows = len(left) + (0 if right is None else len(right))
    return _in_one_piece(circuit, left, right, n_rows, compute)


def _in_one_piece(
    circuit: Circuit,
    left: np.ndarray,
    right: np.ndarray | None,
    n_circuits: int,
    compute: Callable[[], Result],
) -> Work[Result]:
    def as_batch(result: Result) -> tuple[AnyBatch, Result]:
        pairs = Pairs.between(left, right)
        batch = inversion_batch(circuit, left, left if right is None else right, pairs)
        return batch, Result(result.values[pairs.indices()][:, None])

    return Work([Shortcut(circuit, n_circuits, None, compute, as_batch)], next)


def fidelities_with_held_states(
    feature_map: FeatureMap, X: np.ndarray, support: Support, executor: Executor
) -> Result | None:
    """Prepares the support's states only once. None where none are kept, or they are too large."""
    from qfs.native.statevector.overlaps import squared_overlaps

    # A user's map may depend on more than its fields, so its circuit and angles name the states.
    (circuit, left), rows = feature_map.encode(X), support.values
    n, weights = circuit.n_qubits, left[0, circuit.n_features :]
    key = type(executor.backend), executor.identity, circuit.digest, weights.tobytes()

    def prepare(table: np.ndarray) -> np.ndarray:
        return _states(executor.run([Batch(circuit, table, States())]))

    def hold() -> np.ndarray | HeldOverlaps | None:
        if executor.own_overlaps(circuit):  # they need no states
            return None
        if not executor.prefers_states(circuit, len(X) + len(rows)):
            return executor.held_overlaps(circuit, left, feature_map.encode(rows)[1], room())
        return prepare(feature_map.encode(rows)[1]) if 16 * len(rows) << n <= room() else None

    angles = rows if is_cacheable(feature_map) else feature_map.slot_values(rows)
    kets = support.held.states(key, angles, hold)
    if isinstance(kets, HeldOverlaps):
        right, compute = feature_map.encode(rows)[1], partial(kets.of, left)
        return executor.perform(_in_one_piece(circuit, left, right, len(X) * len(rows), compute))
    return (
        None if kets is None else Result(squared_overlaps(n, (prepare, left), (np.asarray, kets)))
    )


def _states(results: list[Result]) -> np.ndarray:
    return results[0].values


def fidelities_on_cluster(
    circuit: Circuit, left: np.ndarray, right: np.ndarray | None, cluster: ClusterRunner
) -> Work[Result]:
    """Each state is prepared once and stays with the workers. Only the tiles travel back."""
    pairs = Pairs.between(left, right)
    side = min(pairs.tile_side(cluster.shares), MAX_BLOCK_ROWS)
    side = max(1, min(side, MAX_BLOCK_BYTES // (16 << circuit.n_qubits)))
    left_runs = _blocks(circuit, left, side, cluster.shares)
    right_runs = [] if right is None else _blocks(circuit, right, side, cluster.shares)

    def finish(answers: Iterator[list[Any]]) -> Result:
        states = list(answers)
        blocks = [cluster.client.submit(_stacked, *parts, pure=False) for parts in states]
        try:
            return from_blocks(blocks)
        finally:  # after Ctrl-C at a prompt, the traceback would keep them on the cluster
            for future in chain(blocks, *states):
                future.release()

    def from_blocks(blocks: list[Any]) -> Result:
        kets = blocks[len(left_runs) :] or blocks

        def start(tile: Tile) -> Any:
            bra, ket = blocks[tile.rows.start // side], kets[tile.columns.start // side]
            return cluster.client.submit(_overlaps, bra, None if ket is bra else ket, pure=False)

        matrix, tiles = np.empty((pairs.n_left, pairs.n_right)), pairs.tiles(side)
        with track("Tiles", len(tiles)) as advance:
            for (rows, columns), values in cluster.completed(tiles, start):
                matrix[rows, columns] = values
                if right is None:
                    matrix[columns, rows] = values.T
                advance(1)
        if right is None:
            np.fill_diagonal(matrix, 1.0)
        return Result(matrix)

    return Work([*left_runs, *right_runs], finish)


def _blocks(circuit: Circuit, values: np.ndarray, side: int, shares: int) -> list[KeptOnWorkers]:
    """A run for the states of each ``side`` rows."""
    # There are fewer blocks than workers, so several workers share in preparing one.
    step = min(side, -(-len(values) // shares))
    blocks = (values[top : top + side] for top in range(0, len(values), side))
    return [
        KeptOnWorkers(
            [Batch(circuit, rows[at : at + step], States()) for at in range(0, len(rows), step)]
        )
        for rows in blocks
    ]


def _stacked(*parts: Result) -> np.ndarray:
    return np.concatenate([part.values for part in parts])


def _overlaps(bras: np.ndarray, kets: np.ndarray | None) -> np.ndarray:
    from qfs.native.statevector.overlaps import squared_overlaps

    n_qubits = bras.shape[1].bit_length() - 1
    return squared_overlaps(
        n_qubits, (np.asarray, bras), None if kets is None else (np.asarray, kets)
    )
