"""A mitigation is pure: a batch in; more batches, and a way to combine their results, out."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from qfs.backends import Capabilities
from qfs.circuits import AnyBatch, Batch, Result, Tally, Weighted
from qfs.circuits.expansion import Expansion
from qfs.circuits.tallies import at_most, of_outcomes
from qfs.core.component import Component
from qfs.core.errors import UnsupportedError

# Below this, one circuit's shots say too little of their own error to judge a signal by it.
FEW_SHOTS = 30


class Mitigation(Component):
    """Rewrites compiled batches, whose measurement is ``Weighted``.

    Mitigations expand in rising ``order`` and so combine in falling order, however the user lists
    them. The built-in orders are 10 (depolarizing), 20 (zne), 80 (readout) and 90 (twirl). A batch
    of pairs should stay one, which keeps the fast noisy route open.

    One that sets ``takes_tallies`` also gets the ``Tally`` of a kernel with ``bit_flips``.
    """

    kind: ClassVar[str] = "mitigation"
    order: ClassVar[int] = 50
    takes_tallies: ClassVar[bool] = False
    # Settings that change nothing on a machine, and so must not rename its paid work.
    _for_simulators: ClassVar[frozenset[str]] = frozenset()

    def calibrations(self, batch: AnyBatch) -> list[Batch]:
        """Batches that must run, unmitigated, before :meth:`expand`. Equal ones run once."""
        return []

    @abstractmethod
    def expand(
        self, batch: AnyBatch, device: Capabilities, calibrations: Sequence[Result] | None
    ) -> Expansion:
        """Say which batches to run in place of one, and how to combine their results.

        Parameters
        ----------
        batch : Batch or PairBatch
            It is compiled already.
        device : Capabilities
            Those of the backend.
        calibrations : sequence of Result, or None
            The results of :meth:`calibrations`, or None while a run is only being priced. They may
            change the weights of the measurement, but not the circuits, rows or shots.

        Returns
        -------
        qfs.circuits.expansion.Expansion
            The ``batches``, and the function that will ``combine`` their results.
        """


def weighted(batch: AnyBatch) -> Weighted | Tally:
    assert isinstance(batch.measurement, Weighted | Tally)
    return batch.measurement


def fully_mixed_values(measurement: Weighted | Tally) -> np.ndarray:
    """What each term gives when noise has left nothing: 2**-n for an outcome, 0 for a Pauli."""
    if isinstance(measurement, Weighted):
        return measurement.array.mean(axis=2).prod(axis=1)
    chances = measurement.array.mean(axis=2, keepdims=True).repeat(2, axis=2)
    histograms = [of_outcomes(np.zeros(len(term)), term) for term in chances]
    return at_most(np.array([histograms]), measurement.limits)[0]


def has_few_shots(batch: AnyBatch) -> bool:
    return batch.shots is not None and batch.shots < FEW_SHOTS


def require_kept_gates(device: Capabilities, name: str) -> None:
    if not device.keeps_folds:
        raise UnsupportedError(
            f"`{name}` adds gates that cancel each other, and this device's compiler cannot be "
            f"stopped from removing them. Leave out `{name}`, or use a device that runs circuits "
            "as given."
        )
