"""Finds entries that a saved file has lost, or holds with the wrong type.

A checksum shows any change to a file, but those of 0.1.0 have none. The tables here say what that
release always wrote, and never grow: a setting added later may be absent, and takes its default.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field, FiniteFloat, PositiveInt, TypeAdapter, ValidationError

from qfs.core.component import Settings, to_plain

# The keys of a mapping, by its type, or else by its own key. A class needs those that it has.
_KEYS = {
    "settings": "backend random_state",
    "backend": "name shots seed noise mitigation options copies",
    "noise": "depolarizing_1q depolarizing_2q amplitude_damping phase_damping readout",
    "preparation": "n_columns bandwidth centre mean scale projection",
    "fidelity": "feature_map test",
    "projected": "feature_map gamma gamma_scale shadows",
    "angle": "rotation",
    "covariant": "weights edges theta shared",
    "hamiltonian": "steps time seed initial_state",
    "iqp": "reps entanglement",
    "pauli": "paulis reps entanglement",
    "z": "reps",
    "zz": "reps entanglement",
    "discrete_log": "p g k",
    "qasm": "text features trainable weights seed",
    "reuploading": "weights layers seed depth entanglement",
    "layered": "depth entanglement",
    "local": "neighbours",
    "low_rank": "rank outcomes",
    "decoupling": "sequence",
    "depolarizing": "rows",
    "readout": "shots",
    "twirl": "copies seed",
    "zne": "scales fit",
    "svd": "threshold rank",
    "inspired": "threshold rank n_samples precision",
    "emulation": "threshold rank phase_bits",
    "quantum": "threshold rank phase_bits",
}
_ESTIMATORS: tuple[str, ...] = ("qsvc", "explicit_qsvc", "qsvr", "qkernelridge", "vqc", "vqr")
_ESTIMATORS += ("one_class", "quantum_features", "feature_classifier", "feature_regressor")
# Their fitted attributes, but for arrays of numbers, whose loss the archive notices.
_ATTRIBUTES: dict[str, Any] = {
    "n_features_in_": PositiveInt,
    "n_qubits_": PositiveInt,
    "seed_": int | None,
    "notes_": list[str],
    "bandwidth_scores_": dict,
    "optimizer_memory_": dict[str, dict],
    "loss_": float,
    "classes_": np.ndarray,
    "sharpness_": FiniteFloat | np.ndarray,
    "target_mean_": FiniteFloat,
    "target_scales_": Annotated[list[FiniteFloat | None], Field(min_length=2, max_length=2)],
}


def check_complete(saved: Any, rebuilt: Any, name: str = "content") -> None:
    """Compare what a file holds with what the model built from it would write."""
    if name == "checkpoint" or (name == "backend" and saved is None):
        return  # loading sets these aside
    rebuilt = to_plain(rebuilt) if isinstance(rebuilt, Settings | np.generic) else rebuilt
    if _kind(saved) != _kind(rebuilt):
        raise ValueError(f"{name} has the wrong type")
    if isinstance(saved, list):
        for item, other in zip(saved, rebuilt, strict=False):
            check_complete(item, other, name)
    elif isinstance(saved, dict):
        if "method" in saved and "settings" in saved:
            _check_keys(saved["settings"], rebuilt["settings"], saved["method"])
        _check_keys(saved, rebuilt, str(saved.get("type", name)).lower())
        for key in saved.keys() & rebuilt.keys():
            check_complete(saved[key], rebuilt[key], str(key))


def _check_keys(saved: Mapping[str, Any], rebuilt: Mapping[str, Any], owner: str) -> None:
    for key in _KEYS.get(owner, "").split():
        if key in rebuilt and key not in saved:
            raise KeyError(key)


def _kind(value: Any) -> type:
    """The type that JSON gives it, with one for all numbers."""
    kinds = {bool: bool, int: float, float: float, list | tuple: list, Mapping: dict}
    return next((kind for given, kind in kinds.items() if isinstance(value, given)), type(value))


def check_state(content: Mapping[str, Any], attributes: Collection[str]) -> None:
    """Check the fitted attributes of a built-in estimator, which go back on it as they are."""
    if content["type"] not in _ESTIMATORS:
        return
    state = content["state"]
    strictly = ConfigDict(strict=True, arbitrary_types_allowed=True)
    for name in _ATTRIBUTES.keys() & set(attributes):
        try:
            TypeAdapter(_ATTRIBUTES[name], config=strictly).validate_python(state[name])
        except ValidationError:
            raise ValueError(f"{name} has the wrong type") from None
    classes = state.get("classes_")
    if classes is not None and not np.array_equal(np.unique(classes), classes):
        raise ValueError("its classes are not distinct and in order")
    names = state.get("feature_names_in_")
    if names is not None and [type(n) for n in names.tolist()] != [str] * state["n_features_in_"]:
        raise ValueError("it does not have a name for each column")
