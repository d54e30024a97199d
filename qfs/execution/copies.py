"""Shares a batch's rows among copies of its circuit on separate qubits.

Each copy is a batch of its own until its chunks are made, so it is calibrated and mitigated for
its own qubits. The jobs then put the copies side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qfs.backends.chip import Layout
from qfs.circuits import AnyBatch, Batch, Pairs, Result
from qfs.circuits.expansion import Expansion


@dataclass(frozen=True)
class DealtPairs(Pairs):
    """Every ``step``-th pair, beginning with number ``offset``. Journals' keys hold its name."""

    offset: int = 0
    step: int = 1

    @property
    def share(self) -> slice:
        return slice(self.offset, None, self.step)

    def __len__(self) -> int:
        return len(range(self.offset, len(self.whole), self.step))

    def indices(self, start: int = 0, stop: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        stop = len(self) if stop is None else stop
        i, j = self.whole.indices(self.offset + start * self.step, stop * self.step)
        return i[:: self.step], j[:: self.step]


def round_robin(batch: AnyBatch, layouts: Sequence[Layout]) -> Expansion:
    """In turn and not in runs, or rows sorted by class would give each class its own noise."""
    rounds = -(-len(batch) // len(layouts))
    n_copies = -(-len(batch) // max(rounds, 1))  # the worst places go unused if that costs nothing
    if n_copies < 2:
        return Expansion.of(batch)

    def share(copy: int) -> AnyBatch:
        moved = batch.transformed(lambda circuit: replace(circuit, layout=layouts[copy]))
        if isinstance(moved, Batch):
            return replace(moved, values=moved.values[copy::n_copies])
        return replace(moved, pairs=DealtPairs(**vars(moved.pairs), offset=copy, step=n_copies))

    def gather(shares: list[np.ndarray]) -> np.ndarray:
        whole = np.empty((len(batch), *shares[0].shape[1:]), dtype=shares[0].dtype)
        for copy, values in enumerate(shares):
            whole[copy::n_copies] = values
        return whole

    def combine(results: Sequence[Result]) -> Result:
        result = Result.merged(results, gather)
        return replace(result, info=result.info | {"copies": [*map(list, layouts[:n_copies])]})

    return Expansion([share(copy) for copy in range(n_copies)], combine)
