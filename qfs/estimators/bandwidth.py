"""A bandwidth from the rows alone, for models that have no labels to search by.

As the bandwidth grows, the rows spread out in the feature space, until their angles wrap around and
they can spread no further. The rule stops at a fixed share of that largest spread.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qfs.core.digest import digest
from qfs.core.errors import TooLargeError
from qfs.estimators.candidates import Candidate
from qfs.evaluation.folds import sample_rows
from qfs.execution import Executor
from qfs.execution.identity import described, rounded
from qfs.kernels import Kernel
from qfs.kernels.projected import ProjectedKernel

SHARE_FOR_STATES = 0.7  # which is about where scikit-learn puts a Gaussian kernel
SHARE_FOR_MEANS = 0.25  # a classical model on the means adds its own bends
SAMPLE_ROWS = 64
# The largest bandwidth gives each angle this standard deviation, which is past any wrapping.
WIDEST_ANGLE = 4.0
# It is halved at least this often, and until it is this small.
HALVINGS, SMALL = 7, 0.25


def chosen_without_labels(
    options: list[Candidate], kernel: Kernel, X: np.ndarray, executor: Executor, seed: int | None
) -> Candidate:
    """The only option, or else the first, at the bandwidth that the rule gives for ``kernel``.

    It is simulated on the built-in engine, which is free. A paid device keeps the answer.
    """
    first = options[0]
    if len(options) == 1:
        return first
    kernel, engine = kernel.on(first.feature_map).simplest(), executor.for_search()
    rows = X[sample_rows(np.zeros(len(X)), SAMPLE_ROWS, seed)]
    n_angles = max(first.preparation.n_columns, first.n_qubits)
    largest = WIDEST_ANGLE * np.sqrt(n_angles)
    ladder = largest / 2 ** np.arange(max(HALVINGS, np.ceil(np.log2(largest / SMALL))), -1, -1)

    def at(bandwidth: float) -> Candidate:
        return replace(first, preparation=replace(first.preparation, bandwidth=bandwidth))

    def spread(bandwidth: float) -> float:
        """The rows' total variance in the feature space."""
        angles = at(bandwidth).preparation(rows)
        if isinstance(kernel, ProjectedKernel):  # its gamma would undo any change of scale
            return float(kernel.embed(angles, engine).values.var(axis=0).sum())
        K = kernel.matrix(angles, None, engine).values
        return float(K.diagonal().mean() - K.mean())

    def question() -> str:
        parts = [*map(described, (kernel, kernel.feature_map))]
        return digest("spread", rounded(at(1.0).preparation(rows)), parts)

    share = SHARE_FOR_MEANS if isinstance(kernel, ProjectedKernel) else SHARE_FOR_STATES
    try:
        return at(executor.settled(question, lambda: _first_to_reach(share, spread, ladder)))
    except TooLargeError as error:
        raise TooLargeError(
            f"{error} bandwidth='auto' has to simulate the feature map; a number does not."
        ) from None


def _first_to_reach(share: float, spread: Callable[[float], float], ladder: np.ndarray) -> float:
    """To two digits. It is 1 where no bandwidth tells the rows apart."""
    spreads = np.array([spread(bandwidth) for bandwidth in ladder])
    if (wanted := share * spreads.max()) < 1e-12:
        return 1.0
    above = int(np.argmax(spreads >= wanted))
    near = slice(max(above - 1, 0), above + 1)
    return float(f"{np.exp(np.interp(wanted, spreads[near], np.log(ladder[near]))):.2g}")
