"""Visits all pairs of rows in tiles, with bounded memory and few preparations of each row."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from qfs.circuits import PairBatch, Pairs
from qfs.circuits.batch import Tile
from qfs.core.memory import available_memory
from qfs.core.progress import track
from qfs.native.jit.threads import for_slices

Left = TypeVar("Left")
Right = TypeVar("Right")

BYTES_OF_TENSORS = 2**28  # for each side; further rows are taken in turns


def over_pairs(
    batch: PairBatch,
    states: Callable[[np.ndarray], Left],
    observables: Callable[[np.ndarray], Right],
    measure: Callable[[Left, np.ndarray, Right, np.ndarray], tuple[np.ndarray, np.ndarray]],
    side: int,
    row_bytes: int,
    work: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The values of all pairs, and each term's largest bound.

    ``states`` and ``observables`` prepare ``side`` rows at a time. ``measure`` gets one result of
    each, with the pairs' indices into them, and gives their values and each term's bound.
    """
    pairs = batch.pairs.whole
    held = side * max(1, min(BYTES_OF_TENSORS, available_memory() // 8) // (side * row_bytes))
    turns: dict[tuple[int, int], list[Tile]] = defaultdict(list)
    for tile in _tiles(pairs, side):
        turns[tile.rows.start // held, tile.columns.start // held].append(tile)
    known: list[dict[int, Any]] = [{}, {}]
    found: list[tuple[Tile, np.ndarray, np.ndarray]] = []

    def prepare(job: tuple[int, int]) -> None:
        half, start = job
        build, table = (observables, batch.right) if half else (states, batch.left)
        known[half][start] = build(table[start : start + side])

    def fill(tile: Tile) -> None:
        i, j = pairs.within(tile).indices()
        left, right = known[0][tile.rows.start], known[1][tile.columns.start]
        found.append((tile, *measure(left, i, right, j)))
        advance(len(i))

    with track("Noisy overlaps", len(pairs)) as advance:
        for tiles in turns.values():
            jobs = []
            for half, rows in enumerate(zip(*tiles, strict=True)):
                starts = {part.start for part in rows}
                known[half] = {start: known[half][start] for start in starts & known[half].keys()}
                jobs += [(half, start) for start in starts - known[half].keys()]
            _each(prepare, jobs, work)
            _each(fill, tiles, work)
    values = np.empty((len(pairs), *found[0][1].shape[1:]))
    for tile, part, _ in found:
        if pairs.shape == "diagonal":
            values[tile.rows] = part
        else:
            pairs.put(tile, part, values)
    return values[batch.pairs.share], np.max([bounds for *_, bounds in found], axis=0)


def _each(task: Callable[[Any], None], items: list[Any], work: float) -> None:
    for_slices(lambda part: task(items[part.start]), len(items), work, most=1)


def _tiles(pairs: Pairs, side: int) -> list[Tile]:
    if pairs.shape != "diagonal":
        return [tile for tile in pairs.tiles(side) if len(pairs.within(tile))]
    edges = [*range(0, pairs.n_left, side), pairs.n_left]
    return [Tile(slice(*ends), slice(*ends)) for ends in pairwise(edges)]
