"""Shares a circuit's shots among turns where a device caps them, and pools what those measure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qfs.backends import Backend
from qfs.circuits import AnyBatch, Result, Samples
from qfs.circuits.outcomes import from_moments
from qfs.core.digest import derive_seed
from qfs.core.errors import TooLargeError, UnsupportedError

MAX_TURNS = 1000


def in_turns(batch: AnyBatch, backend: Backend) -> list[AnyBatch]:
    """The batch, or as few repeats of it as the device allows, with its shots shared evenly."""
    if not (shots := batch.shots):
        return [batch]
    device = backend.capabilities
    most = min(filter(None, [shots, device.max_shots, device.max_executions]))
    count = -(-shots // most)
    if count > MAX_TURNS:
        raise TooLargeError(
            f"{backend.name!r} takes {most:,} shots at a time, so {shots:,} would send each "
            f"circuit {count:,} times. Set `shots` to {MAX_TURNS * most:,} or fewer."
        )
    if shots // count < device.min_shots:
        raise UnsupportedError(
            f"{backend.name!r} takes at least {device.min_shots} shots for a circuit, and one "
            f"would have {shots // count}. Raise `shots`."
        )
    if count == 1:
        return [batch]
    seeds = [
        None if batch.seed is None else derive_seed(batch.seed, "turn", k) for k in range(count)
    ]
    return [replace(batch, shots=(shots + k) // count, seed=seed) for k, seed in enumerate(seeds)]


def pooled(turns: Sequence[tuple[AnyBatch, Result]]) -> Result:
    """As if all the shots had been taken at once."""
    batches, results = zip(*turns, strict=True)
    if len(results) == 1:
        return results[0]
    if isinstance(batches[0].measurement, Samples):
        return Result.merged(results, np.hstack)
    shots = [batch.shots for batch in batches]
    means = np.average([result.values for result in results], axis=0, weights=shots)
    if any(result.variances is None for result in results):
        return Result.derived(results, means)
    squares = [r.values**2 + (n - 1) * r.variances for n, r in zip(shots, results, strict=True)]
    whole = from_moments(means, np.average(squares, axis=0, weights=shots), sum(shots))
    return Result.derived(results, means, whole.variances)
