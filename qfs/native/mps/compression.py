"""Applies operators to matrix product states and cuts their bonds back, for any size of site.

A tensor is (rows, left, physical, right). The sites hold amplitudes, or Pauli coefficients.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from qfs.native.jit import jitted, subroutine
from qfs.native.mps.pivoting import pivoted_qr
from qfs.native.mps.states import left_orthonormal, mirrored

Piece = TypeVar("Piece")

# Gram matrices hold squares, so their rounding hides singular values below about a tenth of this.
FINEST_GRAM_TOLERANCE = 1e-6
_ROUNDING = 1e-15
_DEPENDENT = 1e-12  # above the rounding that a few layers gather


def in_layers(
    pieces: Iterable[Piece],
    span: Callable[[Piece], tuple[Sequence[int], np.ndarray | int]],
    n_sites: int,
    room: int,
) -> list[list[Piece]]:
    """Each piece joins the earliest layer that is not before its sites' last, and has room for it.

    ``span`` gives a piece's sites, in rising order, and the room it takes on the cuts between them.
    """
    layers: list[list[Piece]] = [[]]
    loads, latest = [np.zeros(n_sites, dtype=int)], dict.fromkeys(range(n_sites), 0)
    for piece in pieces:
        sites, load = span(piece)
        cuts, at = slice(sites[0], sites[-1]), max(latest[site] for site in sites)
        while loads[at][cuts].any() and (loads[at][cuts] + load).max() > room:
            at += 1
            if at == len(layers):
                layers.append([])
                loads.append(np.zeros(n_sites, dtype=int))
        layers[at].append(piece)
        loads[at][cuts] += load
        latest.update(dict.fromkeys(sites, at))
    return layers


class Applied(Sequence[np.ndarray]):
    """Tensors after the operators on some of their sites, each formed only while it is needed.

    An operator is (rows or 1, left, output, right, input), and its bonds join the tensor's. A
    tensor's physical axis may hold several inputs, one after the other.
    """

    def __init__(self, operators: Mapping[int, np.ndarray], tensors: list[np.ndarray]) -> None:
        self._operators, self._tensors = operators, tensors

    def __len__(self) -> int:
        return len(self._tensors)

    def __getitem__(self, site: Any) -> Any:
        tensor = self._tensors[site]
        if (operator := self._operators.get(site)) is None:
            return tensor
        (_, a, levels, b, _), (rows, left, size, right) = operator.shape, tensor.shape
        inputs = tensor.reshape(rows, 1, left * size // levels, levels, right)
        product = operator.reshape(len(operator), a, 1, levels * b, levels) @ inputs
        return product.reshape(rows, a * left, size, b * right)


def compressed(
    tensors: Sequence[np.ndarray], max_bond: int, tolerance: float = 0.0, is_canonical: bool = False
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Left-orthonormal tensors that keep the weightiest directions at each cut.

    Each row loses at most ``tolerance`` times its norm, unless ``max_bond`` takes more. It has its
    own ranks, so other rows change nothing. Beside the tensors, this returns each row's norm that
    is kept, which is not in them, and a bound on the norm of the rest. The two are orthogonal.
    ``is_canonical`` says that the tensors are right-orthonormal already.
    """
    first, share = tensors[0], tolerance**2 / len(tensors)
    lost = np.zeros(len(first))

    def by_svd(matrices: np.ndarray) -> np.ndarray:
        basis, values, _ = np.linalg.svd(matrices, full_matrices=False)
        tails = (values[:, ::-1] ** 2).cumsum(axis=1)[:, ::-1]
        kept = (tails >= share * tails[:, :1]) & (np.arange(values.shape[1]) < max_bond)
        lost[:] += np.where(kept, 0, values**2).sum(axis=1)
        bond = kept.sum(axis=1).max() if tolerance else max_bond
        return (basis * kept[:, None])[:, :, :bond]

    def by_gram(matrices: np.ndarray) -> np.ndarray:
        rows, height, width = matrices.shape
        basis = np.zeros((rows, min(height, width, max_bond), height))
        products = matrices @ grams.pop() @ matrices.mT
        return basis[:, : _span(products, share, basis, lost, np.empty(height))].mT

    def split(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        basis = np.ascontiguousarray(find_basis(matrices))
        return basis, basis.conj().mT @ matrices

    if tolerance >= FINEST_GRAM_TOLERANCE and np.isrealobj(first):  # ten times as fast
        find_basis, grams = by_gram, _right_grams(tensors)
    else:
        find_basis = by_svd
        if not is_canonical:
            tensors = mirrored(left_orthonormal(mirrored(tensors), keeps_norm=True))
    return *_normalized(left_orthonormal(tensors, split, keeps_norm=True)), np.sqrt(lost)


def zipped(
    operators: Mapping[int, np.ndarray], tensors: Sequence[np.ndarray], tolerance: np.ndarray | None
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Like :func:`compressed` of :class:`Applied`, for right-orthonormal tensors of amplitudes.

    Each site is cut as its operator is applied, so no tensor has two grown bonds. The operators
    that are still to come are left out of the norm in which the loss is measured; without any, it
    is the true Schmidt weight. Each row has its own ``tolerance``, and with None nothing is cut.
    """
    done, rest, lost = [], np.ones((1, 1, 1)), np.zeros(len(tensors[0]))
    for site, tensor in enumerate(tensors):
        (rows, left, levels, right), height = tensor.shape, rest.shape[1]
        basis = rest.reshape(len(rest), -1, left) @ tensor.reshape(rows, left, levels * right)
        if (operator := operators.get(site)) is not None:
            _, a, _, b, _ = operator.shape
            matrix = operator.transpose(0, 2, 3, 1, 4).reshape(-1, 1, levels * b, a * levels)
            basis = matrix @ basis.reshape(rows, height, a * levels, right)
        basis = basis.reshape(rows, height * levels, -1)
        if (cuts := len(tensors) - 1 - site) and tolerance is not None:
            basis, rest, missed = pivoted_qr(basis, (tolerance**2 - lost) / cuts)
            lost += missed
        elif cuts:
            basis, rest = np.linalg.qr(basis)
        done.append(basis.reshape(rows, height, levels, -1))
    return *_normalized(done), np.sqrt(lost)


def _normalized(tensors: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """Left-orthonormal tensors without the norms, which the last one held, and those."""
    *done, last = tensors
    norms = np.linalg.norm(last[..., 0], axis=(1, 2))
    return [*done, last / np.where(norms, norms, 1)[:, None, None, None]], norms


@jitted
def _span(grams: Any, share: float, basis: Any, lost: Any, rest: Any) -> int:
    """Fill ``basis`` with orthonormal rows that hold all but a ``share`` of each matrix's trace.

    They span the columns of a pivoted Cholesky factor. The trace that it leaves bounds what they
    miss, and is added to ``lost``. Returns the most rows that a matrix needed.
    """
    size, most = len(rest), 1
    for row in range(len(grams)):
        vectors, rank, whole = basis[row], 0, 0.0
        for k in range(size):
            rest[k] = max(grams[row, k, k], 0.0)
            whole += rest[k]
        left = whole
        while left > share * whole and rank < len(vectors):
            pivot, new = 0, vectors[rank]
            for k in range(size):
                pivot = k if rest[k] > rest[pivot] else pivot
            scale, left = rest[pivot] ** -0.5, 0.0
            for k in range(size):
                new[k] = scale * grams[row, pivot, k]
            for old in range(rank):
                _subtract(new, scale * vectors[old, pivot], vectors[old])
            for k in range(size):
                rest[k] = 0.0 if k == pivot else max(rest[k] - new[k] ** 2, 0.0)
                left += rest[k]
            rank += 1
        lost[row] += left + _ROUNDING * whole
        most = max(most, rank)
        for one in range(rank):
            new = vectors[one]
            for old in range(one):
                _subtract(new, _dot(new, vectors[old]), vectors[old])
            scale = _dot(new, new) ** -0.5
            for k in range(size):
                new[k] *= scale
    return most


@subroutine
def _dot(a: Any, b: Any) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@subroutine
def _subtract(target: Any, factor: float, vector: Any) -> None:
    for k in range(len(target)):
        target[k] -= factor * vector[k]


def without_dependence(tensors: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The same vectors, where a bond had values that the others on one side can stand for.

    Each tensor is only turned and keeps its scale, so no error beyond rounding arises in any norm.
    """

    def split(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, values, basis = np.linalg.svd(matrices, full_matrices=False)
        basis = basis[:, : (values > _DEPENDENT * values[:, :1]).sum(axis=1).max(initial=1)]
        return matrices @ basis.conj().mT, basis

    backwards = mirrored(left_orthonormal(tensors, split, keeps_norm=True))
    return mirrored(left_orthonormal(backwards, split, keeps_norm=True))


def _right_grams(tensors: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each cut, from the last to the first, the products of the vectors to its right."""
    grams = [np.ones((1, 1, 1))]
    for site in range(len(tensors) - 1, 0, -1):
        tensor = tensors[site]
        rows, left, levels, right = tensor.shape
        flat = rows, left, levels * right
        half = tensor.reshape(rows, left * levels, right) @ grams[-1]
        grams.append(half.reshape(flat) @ tensor.reshape(flat).mT)
    return grams[1:]
