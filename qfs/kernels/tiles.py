"""Writes a Gram matrix that is too large for memory to disk, in tiles, and resumes where it was."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap

from qfs.circuits import Pairs, Result
from qfs.circuits.batch import Tile
from qfs.core.archive import damage_reported, read_archive, write_archive
from qfs.core.digest import digest
from qfs.core.errors import InputError, TooLargeError
from qfs.core.memory import describe_size
from qfs.core.progress import track
from qfs.execution import BackendLike, Executor, Phase
from qfs.kernels.base import Kernel, check_matrix_fits, checked_rows

_KIND = "tiled matrix"
# The matrix gets its real name last, so that nobody takes an unfilled tile for zeros.
_RECORD, _DONE, _DRAFT, _MATRIX = "record.qfs", "done.npy", "gram.part", "gram.npy"
# Settings that change how work is done, and not what comes of it.
_INCIDENTAL = ("timeout", "copies")


def write_gram(
    folder: str | os.PathLike[str],
    kernel: Kernel,
    X: Any,
    Y: Any = None,
    *,
    backend: BackendLike | Executor = None,
    tile: int = 4096,
) -> np.ndarray:
    """Write ``kernel(X, Y)`` to ``folder/gram.npy``, and return it mapped into memory, read-only.

    Memory holds one tile of ``tile`` x ``tile`` entries. Calling it again with the same arguments
    computes only the tiles that are missing; a folder that holds another matrix is refused.
    """
    folder, (X, Y), executor = Path(folder), checked_rows(X, Y), Executor.of(backend)
    if not isinstance(tile, int | np.integer) or tile < 1:
        raise InputError(f"`tile` is the number of rows in a tile, 1 or more, not {tile!r}.")
    pairs = Pairs("triangle" if Y is None else "rectangle", len(X), len(X if Y is None else Y))
    check_matrix_fits(min(tile, pairs.n_left), min(tile, pairs.n_right), executor)
    settings = executor.settings.shareable()
    job: dict[str, Any] = {
        "rows": digest(X, Y),
        "kernel": [type(kernel).__name__, type(kernel.feature_map).__name__, _chosen(kernel)],
        "backend": {key: settings[key] for key in _chosen(executor.settings) if key in settings},
        "tile size": int(tile),
    }
    for key in _INCIDENTAL:
        job["backend"].pop(key, None)
    tiles = pairs.tiles(tile)
    try:
        if not (folder / _RECORD).exists():
            _check_room(folder, pairs)
            executor.check_affordable(_phases(kernel, X, Y, tiles, executor, embedding=True))
            _begin(folder, job, kernel, X, Y, pairs, len(tiles), executor)
        record = read_archive(folder / _RECORD, _KIND)
        for key in (key for key in job if record["job"].get(key) != job[key]):
            raise InputError(
                f"{folder} holds a matrix that differs in its {key}. Name another folder, or "
                "delete that one."
            )
        if not (folder / _MATRIX).exists():
            _fill(folder, kernel, record, X, Y, tiles, executor)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error}. Name another folder.") from error
    return _mapped(folder / _MATRIX, "r")


def _chosen(settings: Any) -> dict[str, Any]:
    """Those that differ from the defaults, so that a new setting disowns no folder."""
    return settings.model_dump(
        mode="json", exclude_defaults=True, serialize_as_any=True, fallback=repr
    )


def _mapped(path: Path, mode: str) -> np.memmap:
    with damage_reported(path, _KIND):
        return open_memmap(path, mode)


def _check_room(folder: Path, pairs: Pairs) -> None:
    if (folder / _MATRIX).exists():
        raise InputError(f"{folder / _MATRIX} exists already. Name another folder, or delete it.")
    folder.mkdir(parents=True, exist_ok=True)
    size, free = 8 * pairs.n_left * pairs.n_right, shutil.disk_usage(folder).free
    if size > free:
        raise TooLargeError(
            f"The matrix needs {describe_size(size)}, but {describe_size(free)} of disk is free "
            f"at {folder}. Use another disk, fewer rows, or an estimator with n_landmarks."
        )


def _sides(left: np.ndarray, right: np.ndarray | None, tile: Tile) -> tuple[np.ndarray, Any]:
    if right is None and tile.rows == tile.columns:
        return left[tile.rows], None
    return left[tile.rows], (left if right is None else right)[tile.columns]


def _phases(
    kernel: Kernel,
    X: np.ndarray,
    Y: np.ndarray | None,
    tiles: list[Tile],
    executor: Executor,
    embedding: bool = False,
) -> Iterator[Phase]:
    for table in (X, Y) if embedding else ():
        if table is not None and (batches := kernel.embedding_batches(table, executor)):
            yield Phase("embed", batches)
    for tile in tiles:
        if batches := kernel.comparison_batches(*_sides(X, Y, tile), executor):
            yield Phase("tile", batches)


def _begin(
    folder: Path,
    job: dict[str, Any],
    kernel: Kernel,
    X: np.ndarray,
    Y: np.ndarray | None,
    pairs: Pairs,
    n_tiles: int,
    executor: Executor,
) -> None:
    """Embedded rows may be sampled, so they are kept: every tile must see the same ones."""
    left, right = (None if rows is None else kernel.embed(rows, executor).values for rows in (X, Y))
    open_memmap(folder / _DRAFT, "w+", float, (pairs.n_left, pairs.n_right)).flush()
    open_memmap(folder / _DONE, "w+", bool, (n_tiles,)).flush()
    write_archive(folder / _RECORD, _KIND, {"job": job, "left": left, "right": right})


def _fill(
    folder: Path,
    kernel: Kernel,
    record: dict[str, Any],
    X: np.ndarray,
    Y: np.ndarray | None,
    tiles: list[Tile],
    executor: Executor,
) -> None:
    left, right, done = record["left"], record["right"], _mapped(folder / _DONE, "r+")
    missing = np.flatnonzero(~done)
    executor.check_affordable(_phases(kernel, X, Y, [tiles[k] for k in missing], executor))
    frozen = kernel.frozen(left if right is None else right)
    with track("Tiles on disk", len(missing)) as advance:
        for number in missing:
            rows, columns = _sides(left, right, tiles[number])
            others = None if columns is None else Result(columns)
            values = frozen.compare(Result(rows), others, executor).values
            matrix = _mapped(folder / _DRAFT, "r+")  # mapped anew, so written pages leave memory
            matrix[tiles[number]] = values
            if right is None:
                matrix[tiles[number][::-1]] = values.T
            matrix.flush()
            del matrix
            done[number] = True
            done.flush()
            advance(1)
    (folder / _DRAFT).replace(folder / _MATRIX)
