"""How a result states the error of a simulator's approximation, and how mitigation enlarges it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qfs.circuits.batch import Result
from qfs.circuits.expansion import Expansion
from qfs.core.errors import BackendError

_ROUNDING = 1e-12


def with_bound(result: Result, error: float, cause: str, cure: str = "") -> Result:
    """The result with ``info["truncation_error"]``, and a note where that is above rounding."""
    info = result.info | {"truncation_error": float(error)}
    if error <= _ROUNDING:
        return replace(result, info=info)
    note = f"{cause} may have moved measured values by {_up_to(error)} {cure}".rstrip()
    return replace(result, notes=(*result.notes, note), info=info | {"truncation_note": note})


def _up_to(error: float) -> str:
    unit = 10.0 ** math.floor(math.log10(error))
    return f"up to {math.ceil(error / unit) * unit:.1g}."


def carrying_bounds(expansion: Expansion) -> Expansion:
    """The expansion, with a bound for the combined values in place of the largest of its sources.

    Each source is moved by its bound, and the changes add up. That is exact for a weighted sum,
    and holds to first order for a fit.
    """

    def combine(results: Sequence[Result]) -> Result:
        combined = expansion.combine(results)
        if (stated := combined.info.get("truncation_note")) is None or not combined.values.size:
            return combined
        moved = np.zeros(combined.values.shape)
        for k, source in enumerate(results):
            error, changes = source.info.get("truncation_error", 0.0), []
            for shift in (error, -error) if error else ():
                shifted = replace(source, values=source.values + shift)
                with suppress(BackendError):  # a signal that was only just strong enough
                    other = expansion.combine([*results[:k], shifted, *results[k + 1 :]])
                    changes.append(np.abs(other.values - combined.values))
            if changes:  # where shots put a value on the edge between two fits, one side jumps
                moved += (np.max if source.variances is None else np.min)(changes, axis=0)
        error = max(float(moved.max()), _ROUNDING)
        note = stated.replace(_up_to(combined.info["truncation_error"]), _up_to(error))
        notes = tuple(note if each == stated else each for each in combined.notes)
        info = combined.info | {"truncation_error": error, "truncation_note": note}
        return replace(combined, notes=notes, info=info)

    return Expansion(expansion.batches, combine)
