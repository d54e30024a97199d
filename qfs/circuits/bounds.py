"""How a result states the error of a simulator's approximation, and how mitigation enlarges it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from qfs.circuits.batch import Result
from qfs.circuits.expansion import Expansion
from qfs.core.errors import SIMULATION, BackendError

_ROUNDING = 1e-12
_FAR_BELOW_THE_NOISE = 1e-3  # a device's error rates are known to about a tenth
_FOR_EXACT_VALUES = 9.9e-11


def allowed_error(shots: int | None) -> float:
    """The trace distance by which an ideal simulation may move a state unasked.

    Shots resolve the angle arcsin(sqrt(p)) of any chance p to 1 / (2 sqrt(shots)), and a state's
    own angle bounds the change in that. So the bias is as far below the noise for rare events.
    """
    return _FOR_EXACT_VALUES if shots is None else _FAR_BELOW_THE_NOISE / (2 * math.sqrt(shots))


def with_bound(result: Result, error: float, setting: str | None = None) -> Result:
    """The result with ``info["truncation_error"]``, and a note of it in place of any earlier one.

    ``setting`` is the user's own limit, such as "max_bond=8", if that caused the truncation.
    """
    notes = [note for note in result.notes if note != result.info.get("truncation_note")]
    info: dict[str, Any] = result.info | {"truncation_error": float(error)}
    info.pop("truncation_note", None)
    if setting:
        info["truncation_setting"] = setting
    if error > _ROUNDING:
        notes.append(info.setdefault("truncation_note", _note(error, setting)))
    return replace(result, notes=tuple(notes), info=info)


def _note(error: float, setting: str | None) -> str:
    unit = 10.0 ** math.floor(math.log10(error))
    moved = f"may have moved measured values by up to {math.ceil(error / unit) * unit:.1g}."
    if setting:
        return f"Truncating to {setting} {moved} A higher {setting.partition('=')[0]} lowers that."
    if error > _FAR_BELOW_THE_NOISE:
        return f"Truncating the noisy tensors {moved} Strong damping and mitigation enlarge that."
    return f"{SIMULATION} by truncated tensors, with values within {10 * unit:.0e} of exact ones."


def carrying_bounds(expansion: Expansion) -> Expansion:
    """The expansion, with a bound for the combined values in place of the largest of its sources.

    Each source is moved by its bound, and the changes add up. That is exact for a weighted sum,
    and holds to first order for a fit.
    """

    def combine(results: Sequence[Result]) -> Result:
        combined = expansion.combine(results)
        if not combined.info.get("truncation_error") or not combined.values.size:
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
        return with_bound(combined, moved.max(), combined.info.get("truncation_setting"))

    return Expansion(expansion.batches, combine)
