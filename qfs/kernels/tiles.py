"""Writes a Gram matrix that is too large for memory to disk, in tiles, and resumes where it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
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
from qfs.core.docstrings import documented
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


@documented(Kernel.__call__)
def write_gram(
    folder: str | os.PathLike[str],
    kernel: Kernel,
    X: Any,
    Y: Any = None,
    *,
    backend: BackendOrExecutor = None,
    tile: int = 4096,
) -> np.ndarray:
    """Write a kernel matrix that is too large for memory to disk, tile by tile.

    Calling it again with the same arguments computes only the tiles that are missing. A folder that
    holds another matrix is refused.

    Parameters
    ----------
    folder : str or path
        It gets the matrix as ``gram.npy``, once that is whole.
    kernel : Kernel
        The matrix is ``kernel(X, Y)``.
    tile : int, default=4096
        The side of the one tile that memory holds at a time.

    Returns
    -------
    numpy.memmap of shape (n_x, n_y)
        The matrix, mapped into memory and read-only.

    Examples
    --------
    >>> import numpy as np, qfs, tempfile
    >>> X = np.random.default_rng(0).uniform(size=(5, 2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     print(qfs.write_gram(folder, qfs.FidelityKernel(), X, tile=2).shape)
    (5, 5)
    """
    folder, executor = Path(folder), Executor.of(backend)
    X, Y = kernel.sides(X, Y, executor)
    if kernel.counts_ones(executor):
        kernel.check_fixed("each tile would get another")
    if not isinstance(tile, int | np.integer) or tile < 1:
        raise InputError(f"`tile` is the number of rows in a tile, 1 or more, not {tile!r}.")
    pairs = Pairs.between(X, Y)
    check_matrix_fits(min(tile, pairs.n_left), min(tile, pairs.n_right), executor)
    job = _described(kernel, X, Y, executor) | {"tile size": int(tile)}
    try:
        if not _is_finished(folder, job):
            with _as_only_writer(folder):
                if not _is_finished(folder, job):  # the writer before this one may just have ended
                    _Writer(folder, kernel, X, Y, pairs.tiles(tile), executor).write(job)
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
        if differing := [key for key in job if begun.get(key, job[key]) != job[key]]:
            raise InputError(
                f"{folder} holds a matrix that differs in its {differing[0]}. Name another "
                "folder, or delete that one."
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


def _sides(left: np.ndarray, right: np.ndarray | None, tile: Tile) -> tuple[np.ndarray, Any]:
    if right is None and tile.rows == tile.columns:
        return left[tile.rows], None
    return left[tile.rows], (left if right is None else right)[tile.columns]


@dataclass(frozen=True)
class _Writer:
    """Fills a folder whose lock is held."""

    folder: Path
    kernel: Kernel
    X: np.ndarray
    Y: np.ndarray | None
    tiles: list[Tile]
    executor: Executor

    def write(self, job: dict[str, Any]) -> None:
        if all((self.folder / name).exists() for name in (_RECORD, _DONE, _DRAFT)):
            self._fill()
            return
        shape = len(self.X), len(self.X if self.Y is None else self.Y)
        size, free = 8 * shape[0] * shape[1], shutil.disk_usage(self.folder).free
        if size > free:
            raise TooLargeError(
                f"The matrix needs {describe_size(size)}, but {describe_size(free)} of disk is "
                f"free at {self.folder}. Use another disk, fewer rows, or an estimator with "
                "n_landmarks."
            )
        tables = [self.X] if self.Y is None else [self.X, self.Y]
        embedding = (Phase("embed", self.kernel.embedding(t, self.executor).runs) for t in tables)
        with self.executor.approved(chain(embedding, self._phases(self.tiles))):
            # Embedded rows may be sampled, so they are kept: every tile must see the same ones.
            left = self.kernel.embed(self.X, self.executor).values
            right = None if self.Y is None else self.kernel.embed(self.Y, self.executor).values
            (self.folder / _RECORD).unlink(missing_ok=True)  # written last, it vouches for the rest
            open_memmap(self.folder / _DRAFT, "w+", float, shape).flush()
            open_memmap(self.folder / _DONE, "w+", bool, (len(self.tiles),)).flush()
            write_archive(self.folder / _RECORD, _KIND, {"job": job, "left": left, "right": right})
            self._fill()

    def _phases(self, tiles: list[Tile]) -> Iterator[Phase]:
        for tile in tiles:
            if work := self.kernel.comparison(*_sides(self.X, self.Y, tile), self.executor):
                yield Phase("tile", work.runs)

    def _fill(self) -> None:
        record, draft = read_archive(self.folder / _RECORD, _KIND), self.folder / _DRAFT
        left, right, done = record["left"], record["right"], _mapped(self.folder / _DONE, "r+")
        missing = {number: self.tiles[number] for number in np.flatnonzero(~done)}
        phases = self._phases(list(missing.values()))
        frozen = self.kernel.frozen(left if right is None else right)
        with self.executor.approved(phases), track("Tiles on disk", len(missing)) as advance:
            for number, tile in missing.items():
                rows, columns = _sides(left, right, tile)
                others = None if columns is None else Result(columns)
                values = frozen.compare(Result(rows), others, self.executor).values
                matrix = _mapped(draft, "r+")  # mapped anew, so that written pages leave memory
                matrix[tile] = values
                if right is None:
                    matrix[tile[::-1]] = values.T
                matrix.flush()
                del matrix
                done[number] = True
                done.flush()
                advance(1)
        draft.replace(self.folder / _MATRIX)
