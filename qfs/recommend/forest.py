"""Binary trees of squares, side by side in flat arrays so that many are descended at once."""

import numpy as np


class Forest:
    """Trees whose leaves hold a label and a value, and whose inner nodes sum the values' squares.

    A tree has a power of two of leaves, filled from the left. Node 1 is its root, and node ``k``
    has the children ``2k`` and ``2k + 1``. A tree that fills up moves, with twice the leaves, to
    the end of the arrays, so an insertion takes logarithmic time on average.

    Parameters
    ----------
    labels, values : ndarray
        The leaves of the first tree, then those of the second, and so on.
    counts : ndarray
        How many of them each tree has.
    """

    def __init__(self, labels: np.ndarray, values: np.ndarray, counts: np.ndarray) -> None:
        self._n_trees = len(counts)
        self._counts = counts.astype(np.int64)
        self._sizes = 2 ** np.frexp(np.maximum(counts - 1, 0))[1].astype(np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._end = int(self._sizes.sum())
        self._labels, self._values = np.zeros(self._end, np.int32), np.zeros(self._end)
        filled = self._filled(np.arange(self._n_trees))
        self._labels[filled], self._values[filled] = labels, values
        self._sums = np.zeros(2 * self._end)
        for size in np.unique(self._sizes):
            self._sum(self._starts[self._sizes == size], int(size))

    @property
    def counts(self) -> np.ndarray:
        return self._counts[: self._n_trees]

    def totals(self, trees: np.ndarray | int) -> np.ndarray:
        return self._sums[2 * self._starts[trees] + 1]

    def values(self, trees: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        return self._values[self._starts[trees] + leaves]

    def labels(self, trees: np.ndarray) -> np.ndarray:
        """Those of all the leaves of each of these trees, one tree after another."""
        return self._labels[self._filled(trees)]

    def contents(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and values, as the constructor takes them."""
        filled = self._filled(np.arange(self._n_trees))
        return self._labels[filled], self._values[filled]

    def draw(self, trees: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The label and value of a leaf of each tree, chosen in proportion to its square."""
        starts, sizes = self._starts[trees], self._sizes[trees]
        nodes = np.ones(len(trees), dtype=np.int64)
        while len(inner := np.flatnonzero(nodes < sizes)):
            children = 2 * (starts[inner] + nodes[inner])
            left, right = self._sums[children], self._sums[children + 1]
            nodes[inner] = 2 * nodes[inner] + (rng.random(len(inner)) * (left + right) >= left)
        leaves = starts + nodes - sizes
        return self._labels[leaves].astype(np.int64), self._values[leaves]

    def set(self, tree: int, leaf: int, value: float) -> None:
        start, node = int(self._starts[tree]), int(self._sizes[tree]) + leaf
        self._values[start + leaf] = value
        sums = self._sums[2 * start :]
        sums[node] = value * value
        # Summing afresh, and not adding a difference, keeps rounding errors from building up.
        while node := node // 2:
            sums[node] = sums[2 * node] + sums[2 * node + 1]

    def append(self, tree: int, label: int) -> int:
        """Add a leaf of value 0 to a tree, and return its number there."""
        leaf, old = int(self._counts[tree]), int(self._starts[tree])
        if leaf == self._sizes[tree]:
            new = self._place(tree, 2 * leaf)
            for array in (self._labels, self._values):
                array[new : new + leaf] = array[old : old + leaf]
            self._sum(np.array([new]), 2 * leaf)
        self._labels[self._starts[tree] + leaf] = label
        self._counts[tree] += 1
        return leaf

    def add_tree(self) -> None:
        self._n_trees += 1
        self._counts, self._sizes, self._starts = (
            _at_least(array, self._n_trees) for array in (self._counts, self._sizes, self._starts)
        )
        self._place(self._n_trees - 1, 1)

    def _place(self, tree: int, size: int) -> int:
        start, self._end = self._end, self._end + size
        self._starts[tree], self._sizes[tree] = start, size
        self._labels = _at_least(self._labels, self._end)
        self._values = _at_least(self._values, self._end)
        self._sums = _at_least(self._sums, 2 * self._end)
        return start

    def _filled(self, trees: np.ndarray) -> np.ndarray:
        counts = self._counts[trees]
        return np.repeat(self._starts[trees], counts) + leaf_numbers(counts)

    def _sum(self, starts: np.ndarray, size: int) -> None:
        """Fill in the nodes of trees of one size, from the leaves up."""
        level = self._values[starts[:, None] + np.arange(size)] ** 2
        while size:
            self._sums[2 * starts[:, None] + np.arange(size, 2 * size)] = level
            level, size = level[:, 0::2] + level[:, 1::2], size // 2


def leaf_numbers(counts: np.ndarray) -> np.ndarray:
    """
    >>> leaf_numbers(np.array([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _at_least(array: np.ndarray, length: int) -> np.ndarray:
    return array if length <= len(array) else np.pad(array, (0, max(length, len(array))))
