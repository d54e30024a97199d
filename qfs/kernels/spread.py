"""Exact fidelities on a cluster: each state is prepared once, and stays with the workers."""

import time
from typing import Any

import numpy as np

from qfs.circuits import Batch, Circuit, Pairs, Result, States
from qfs.circuits.batch import Tile
from qfs.core.progress import track
from qfs.execution import Executor
from qfs.execution.cluster import ClusterRunner

MAX_BLOCK_ROWS = 2048
MAX_BLOCK_BYTES = 2**27


def fidelities_on_cluster(
    circuit: Circuit, left: np.ndarray, right: np.ndarray | None, executor: Executor
) -> np.ndarray:
    """Tasks prepare blocks of states, and others multiply them. Only the tiles travel back."""
    started, cluster = time.perf_counter(), executor.cluster
    assert cluster is not None
    pairs = Pairs.between(left, right)
    side = min(pairs.tile_side(cluster.shares), MAX_BLOCK_ROWS)
    side = max(1, min(side, MAX_BLOCK_BYTES // (16 << circuit.n_qubits)))
    bras = _blocks(circuit, left, side, executor, cluster)
    kets = bras if right is None else _blocks(circuit, right, side, executor, cluster)

    def start(tile: Tile) -> Any:
        bra, ket = bras[tile.rows.start // side], kets[tile.columns.start // side]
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
    executor.usage.seconds += time.perf_counter() - started
    return matrix


def _blocks(
    circuit: Circuit, values: np.ndarray, side: int, executor: Executor, cluster: ClusterRunner
) -> list[Any]:
    """A future for the states of each ``side`` rows."""
    # There are fewer blocks than workers, so several workers share in preparing one.
    step = min(side, -(-len(values) // cluster.shares))
    blocks = []
    for top in range(0, len(values), side):
        rows = values[top : top + side]
        parts = [Batch(circuit, rows[at : at + step], States()) for at in range(0, len(rows), step)]
        jobs = executor.jobs(parts)
        executor.usage.add(executor.cost(jobs))
        blocks.append(cluster.client.submit(_stacked, *map(cluster.start, jobs), pure=False))
    return blocks


def _stacked(*parts: Result) -> np.ndarray:
    return np.concatenate([part.values for part in parts])


def _overlaps(bras: np.ndarray, kets: np.ndarray | None) -> np.ndarray:
    from qfs.native.overlaps import squared_overlaps

    n_qubits = bras.shape[1].bit_length() - 1
    return squared_overlaps(
        n_qubits, (np.asarray, bras), None if kets is None else (np.asarray, kets)
    )
