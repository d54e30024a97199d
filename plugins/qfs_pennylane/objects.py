"""What can be told of a PennyLane device object without running it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from qfs_pennylane.catalogue import Simulator

# Other transforms may merge or cancel gates.
_ADD_NOISE = ("add_noise", "insert")
_MAY_HOLD_NOISE = re.compile("backend|simulator|options|args")


def layers(device: Any) -> list[Any]:
    """The object, then each one that it wraps: under a transform, or in the facade of old ones."""
    held = vars(device)
    if "_original_device" in held:
        return [device, *layers(held["_original_device"])]
    if type(device).__name__ == "LegacyDeviceFacade":
        return [device, device.target_device]
    return [device]


def transforms(device: Any) -> list[tuple[str, Any, Any]]:
    """The name and the arguments of each transform that was applied to the device."""
    transformed = [layer for layer in layers(device) if "_original_device" in vars(layer)]
    return [
        (each.transform.tape_transform.__name__, each.targs, each.tkwargs) for each in transformed
    ]


def noise_models(holder: Any, depth: int = 3) -> Iterator[Any]:
    """Those of another SDK, which its plugin keeps in an attribute, an option or a simulator."""
    held = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {})
    for key, value in list(held.items()):
        if str(key).lstrip("_") in ("noise", "noise_model"):
            if value is not None and type(value).__name__ != "_NoNoiseModel":  # Cirq's for none
                yield value
        elif depth and _MAY_HOLD_NOISE.search(str(key)):
            yield from noise_models(value, depth - 1)


def as_set_up(known: Simulator, device: Any) -> Simulator:
    """What this device is, given what its kind is when it is opened with no arguments."""
    inner = layers(device)[-1]
    if any(True for _ in noise_models(inner)):
        return replace(known, holds="shots", noisy=True, keeps_folds=False)
    if not getattr(inner, "_is_state_backend", True):  # Qiskit's devices would quietly sample
        known = replace(known, holds="shots")
    if getattr(vars(inner).get("_device"), "name", None) == "DensityMatrixSimulator":  # Braket's
        known = replace(known, holds="matrix")
    if applied := transforms(device):
        keeps_folds = all(name in _ADD_NOISE for name, _, _ in applied)
        known = replace(known, noisy=True, keeps_folds=keeps_folds)
    return known
