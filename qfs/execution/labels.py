"""The names that backends have in results."""

from collections import Counter
from collections.abc import Sequence

from qfs.core.errors import InputError
from qfs.execution.settings import BackendSettings


def describe_backend(backend: BackendSettings) -> str:
    """Its ``label``, or else its name with the settings that set it apart.

    >>> describe_backend(BackendSettings(shots=2000, noise={"readout": [0.1, 0.1]}))
    'native, 2,000 shots, noisy'
    """
    if backend.label is not None:
        return backend.label
    parts = [backend.backend_name]
    if isinstance(backend.shots, int):
        parts.append(f"{backend.shots:,} shots")
    if backend.noise is not None:
        parts.append(f"noise of {backend.imitated}" if backend.imitated else "noisy")
    if backend.mitigation:
        parts.append("+".join(each.to_config()["type"] for each in backend.mitigation))
    if backend.options:
        parts += [f"{key}={value}" for key, value in backend.shareable()["options"].items()]
    return ", ".join(parts)


def labels_of(backends: Sequence[BackendSettings]) -> list[str]:
    """A different one for each.

    >>> labels_of([BackendSettings(), BackendSettings(seed=1), BackendSettings(label="ideal")])
    ['native (#1)', 'native (#2)', 'ideal']
    """
    labels = [describe_backend(backend) for backend in backends]
    counts = Counter(labels)
    for i, backend in enumerate(backends):
        if backend.label is None and counts[labels[i]] > 1:
            labels[i] += f" (#{i + 1})"
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"{count} backends have the label {label!r}. Give each its own.")
    return labels
