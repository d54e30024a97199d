"""Writes a Gram matrix that is too large for memory to disk, in tiles, and resumes where it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap

from qfs.circuits import Pairs, Result
from qfs.circuits.batch import Tile
from qfs.core.archive import damage_reported, read_archive, write_archive
from qfs.core.contents import is_cacheable
from qfs.core.digest import digest
from qfs.core.errors import InputError, QfsError, TooLargeError
from qfs.core.locks import file_lock
from qfs.core.memory import describe_size
from qfs.core.progress import track
from qfs.execution import BackendOrExecutor, Executor, Phase
from qfs.execution.identity import described, rounded
from qfs.kernels.base import Kernel, check_matrix_fits

_KIND = "tiled matrix"
# The matrix gets its real name last, so that nobody takes an unfilled tile for zeros.
_RECORD, _DONE, _DRAFT, _MATRIX = "record.qfs", "gram.done", "gram.part", "gram.npy"
_LOCK = "gram.lock"
_ROWS_THAT_TELL = 16


def write_gram(
    folder: str | os.PathLike[str],
    kernel: Kernel,
    X: Any,
    Y: Any = None,
    *,
    backend: BackendOrExecutor = None,
    tile: int = 4096,
) -> np.ndarray:
    """Write ``kernel(X, Y)`` to ``folder/gram.npy``, and return it mapped into memory, read-only.

    Memory holds one tile of ``tile`` x ``tile`` entries. Calling it again with the same arguments
    computes only the tiles that are missing; a folder that holds another matrix is refused.
    """
    folder, executor = Path(folder), Executor.of(backend)
    X, Y = kernel.sides(X, Y, executor)
    if not isinstance(tile, int | np.integer) or tile < 1:
        raise InputError(f"`tile` is the number of rows in a tile, 1 or more, not {tile!r}.")
    pairs = Pairs.between(X, Y)
    check_matrix_fits(min(tile, pairs.n_left), min(tile, pairs.n_right), executor)
    job, tiles = _described(kernel, X, Y, executor) | {"tile size": int(tile)}, pairs.tiles(tile)
    try:
        if not _is_finished(folder, job):
            with _as_only_writer(folder):
                if _is_finished(folder, job):  # by the writer before this one, just now
                    return _mapped(folder / _MATRIX, "r")
                if all((folder / name).exists() for name in (_RECORD, _DONE, _DRAFT)):
                    _fill(folder, kernel, X, Y, tiles, executor)
                else:
                    _check_room(folder, pairs)
                    tiling = _phases(kernel, X, Y, tiles, executor)
                    with executor.approved(chain(_embedding(kernel, X, Y, executor), tiling)):
                        _begin(folder, job, kernel, X, Y, pairs, len(tiles), executor)
                        _fill(folder, kernel, X, Y, tiles, executor)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error}. Name another folder.") from error
    return _mapped(folder / _MATRIX, "r")


def _described(
    kernel: Kernel, X: np.ndarray, Y: np.ndarray | None, executor: Executor
) -> dict[str, Any]:
    """All that decides the matrix."""
    feature_map, encoded, some = kernel.feature_map, None, X[:_ROWS_THAT_TELL]
    feature_map.check_width(X.shape[1])
    # A user's map or kernel may have been edited under the same name and settings.
    if (sample := feature_map.closed_form(some, some)) is None:
        circuit, values = feature_map.encode(some)
        encoded = digest(circuit.digest, rounded(values))
    if not is_cacheable(kernel):
        with suppress(QfsError):  # it may be beyond simulation
            sample = kernel(some)
    return {
        "rows": digest(X, Y),
        "kernel": [described(kernel), type(feature_map).__name__, encoded],
        "first entries": None if sample is None else digest(sample.round(6) + 0.0),
        "backend": executor.identity.in_folder(),
        "copies": executor.identity.copies,
    }


def _is_finished(folder: Path, job: dict[str, Any]) -> bool:
    """Refuses a folder that holds any other matrix."""
    finished = (folder / _MATRIX).exists()
    if (folder / _RECORD).exists():
        begun = read_archive(folder / _RECORD, _KIND)["job"]
        for key in (key for key in job if begun.get(key, job[key]) != job[key]):
            raise InputError(
                f"{folder} holds a matrix that differs in its {key}. Name another folder, or "
                "delete that one."
            )
    elif finished:
        raise InputError(f"{folder / _MATRIX} exists already. Name another folder, or delete it.")
    return finished


@contextmanager
def _as_only_writer(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with file_lock(folder / _LOCK) as alone:
        if not alone:
            raise InputError(
                f"Another run is writing to {folder}. Wait for it, or name another folder."
            )
        yield


def _mapped(path: Path, mode: str) -> np.memmap:
    with damage_reported(path, _KIND):
        return open_memmap(path, mode)


def _check_room(folder: Path, pairs: Pairs) -> None:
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
    kernel: Kernel, X: np.ndarray, Y: np.ndarray | None, tiles: list[Tile], executor: Executor
) -> Iterator[Phase]:
    for tile in tiles:
        if work := kernel.comparison(*_sides(X, Y, tile), executor):
            yield Phase("tile", work.runs)


def _embedding(
    kernel: Kernel, X: np.ndarray, Y: np.ndarray | None, executor: Executor
) -> Iterator[Phase]:
    for table in [X] if Y is None else [X, Y]:
        yield Phase("embed", kernel.embedding(table, executor).runs)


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
    (folder / _RECORD).unlink(missing_ok=True)  # written last, it vouches for the other two
    open_memmap(folder / _DRAFT, "w+", float, (pairs.n_left, pairs.n_right)).flush()
    open_memmap(folder / _DONE, "w+", bool, (n_tiles,)).flush()
    write_archive(folder / _RECORD, _KIND, {"job": job, "left": left, "right": right})


def _fill(
    folder: Path,
    kernel: Kernel,
    X: np.ndarray,
    Y: np.ndarray | None,
    tiles: list[Tile],
    executor: Executor,
) -> None:
    record = read_archive(folder / _RECORD, _KIND)
    left, right, done = record["left"], record["right"], _mapped(folder / _DONE, "r+")
    missing = np.flatnonzero(~done)
    phases = _phases(kernel, X, Y, [tiles[k] for k in missing], executor)
    frozen = kernel.frozen(left if right is None else right)
    with executor.approved(phases), track("Tiles on disk", len(missing)) as advance:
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
