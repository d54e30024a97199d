"""A mitigation is pure: a batch in; more batches, and a way to combine their results, out."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from qfs.backends import Capabilities
from qfs.circuits import AnyBatch, Batch, Result
from qfs.circuits.expansion import Expansion
from qfs.core.component import Component


class Mitigation(Component):
    """Rewrites compiled batches, whose measurement is always ``Weighted``.

    Mitigations expand in rising ``order`` and so combine in falling order, however the user lists
    them. A batch of pairs should stay one, which keeps the fast noisy route open.
    """

    kind: ClassVar[str] = "mitigation"
    order: ClassVar[int] = 50

    def calibrations(self, batch: AnyBatch) -> list[Batch]:
        """Batches that must run, unmitigated, before :meth:`expand`. Equal ones run once."""
        return []

    @abstractmethod
    def expand(
        self, batch: AnyBatch, device: Capabilities, calibrations: Sequence[Result] | None
    ) -> Expansion:
        """The batches to run in place of ``batch``.

        ``calibrations`` is None while a run is only being priced. They may change the weights of
        the measurement, but not the circuits, rows or shots.
        """
