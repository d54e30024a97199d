"""What identifies a result: for the Gram cache, checkpoints, matrices on disk and the journal.

Folders and journals of format 1 hold these names. Any change to how they are spelled, down to the
``repr`` of a gate or a measurement, would make users pay again for work that they have.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfs.backends import Backend
from qfs.circuits import AnyBatch, Batch, Measurement, Probabilities, Tally
from qfs.core.component import Settings, to_plain
from qfs.core.digest import digest
from qfs.core.secrets import without_secrets
from qfs.execution.settings import BackendSettings


def rounded(array: np.ndarray) -> np.ndarray:
    """Without the last digits, which vary with the BLAS build, and without negative zeros."""
    return array.round(9) + 0.0


def content_of(batch: AnyBatch) -> str:
    """Names the circuits and the shots."""
    if isinstance(batch, Batch):
        return digest(batch.circuit.digest, rounded(batch.values), None, batch.shots)
    tables = rounded(batch.left), rounded(batch.right)
    return digest(batch.circuit.digest, *tables, batch.pairs, batch.shots)


def _as_named(measurement: Measurement) -> Measurement:
    """A tally reads the shots that give the chance of all zeros, so their runs share a name."""
    if isinstance(measurement, Tally):
        return Probabilities.of_zeros(measurement.qubits)
    return measurement


def described(part: Settings, without: Collection[str] = ()) -> list[Any]:
    """Its class, and the settings that are not defaults, so that a new setting renames nothing."""
    chosen = part.model_dump(
        mode="json",
        exclude=set(without),
        exclude_defaults=True,
        serialize_as_any=True,
        fallback=repr,
    )
    return [type(part).__name__, chosen]


def stored_options(backend: Backend) -> dict[str, Any]:
    return without_secrets(described(backend.options)[1])


@dataclass(frozen=True)
class Identity:
    """All besides the circuits that decides a result. Equal identities may share results."""

    device: str
    shots: int | None
    seed: int | None
    trial: int
    mitigations: list[Any]
    copies: int | str

    def key(self, *content: object) -> str:
        """Names the result for this content."""
        return digest(self, *content)

    def in_folder(self) -> list[Any]:
        """As the record of a matrix on disk spells it."""
        return [self.device, self.shots, self.seed, self.trial, self.mitigations]

    def of_run(self, batches: Sequence[AnyBatch], seeds: list[int | None] | None) -> str:
        """As the journal names a run. Its chunks' names add the shots."""
        return digest(
            self.device,
            [(content_of(batch), _as_named(batch.measurement)) for batch in batches],
            sorted(json.dumps(each, sort_keys=True) for each in self.mitigations),
            (self.copies, self.trial, seeds),
        )


def identify(
    backend: Backend, settings: BackendSettings, shots: int | None, seed: int | None
) -> Identity:
    """Leaves out what has no bearing on the values: accounts, budgets, workers and timeouts."""
    options = {k: v for k, v in stored_options(backend).items() if k not in backend.account_options}
    device = [backend.unique_name, to_plain(backend.noise), options]
    return Identity(
        json.dumps([*device, settings.qubits] if settings.qubits else device, sort_keys=True),
        shots,
        None if seed is None else int(seed),
        settings.trial,
        [
            described(each, each._for_simulators if backend.capabilities.journaled else ())
            for each in settings.mitigations_in_order
        ],
        settings.copies,
    )
