"""Applies operators to matrix product states and cuts their bonds back, for any size of site.

A tensor is (rows, left, physical, right). The sites hold amplitudes, or Pauli coefficients.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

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
    tensors: Sequence[np.ndarray], max_bond: int, tolerance: float = 0.0
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Left-orthonormal tensors that keep the largest Schmidt values at each cut.

    Each row loses at most ``tolerance`` times its norm, unless ``max_bond`` takes more. Beside the
    tensors, this returns each row's norm that is kept, which is not in them, and the norm of the
    difference. The two parts are orthogonal.
    """
    by_gram = tolerance >= FINEST_GRAM_TOLERANCE
    if by_gram:  # several times as fast as QR and SVD
        grams = _right_grams(tensors)
    else:
        tensors = mirrored(left_orthonormal(mirrored(tensors), keeps_norm=True))
    lost = np.zeros(len(tensors[0]))

    def split(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if by_gram:
            weights, basis = np.linalg.eigh(matrices @ grams.pop() @ matrices.conj().mT)
            weights, basis = np.maximum(weights[:, ::-1], 0), basis[:, :, ::-1]
            lost[:] += _ROUNDING * weights[:, 0]
        else:
            basis, values, _ = np.linalg.svd(matrices, full_matrices=False)
            weights = values**2
        bond = min(max_bond, *matrices.shape[1:])
        kept = np.arange(weights.shape[1]) < bond
        if tolerance:  # each row has its own rank, so its neighbors in the table change nothing
            tails = weights[:, ::-1].cumsum(axis=1)[:, ::-1]
            kept = kept & (tails >= tolerance**2 / len(tensors) * tails[:, :1])
            bond = kept.sum(axis=1).max()
        lost[:] += np.where(kept, 0, weights).sum(axis=1)
        basis = basis[:, :, :bond] * kept[..., None, :bond]
        return basis, basis.conj().mT @ matrices

    *done, last = left_orthonormal(tensors, split, keeps_norm=True)
    norms = np.linalg.norm(last.reshape(len(last), last.shape[1] * last.shape[2]), axis=1)
    return [*done, last / np.where(norms, norms, 1)[:, None, None, None]], norms, np.sqrt(lost)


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
        grams.append(half.reshape(flat) @ tensor.reshape(flat).conj().mT)
    return grams[1:]
