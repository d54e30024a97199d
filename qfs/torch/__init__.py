"""A quantum circuit as a PyTorch layer. Nothing else in qfs imports torch."""

from typing import TYPE_CHECKING, Any

from qfs.backends.sdk import require_supported

if TYPE_CHECKING:
    from qfs.torch.layer import QuantumLayer

__all__ = ["QuantumLayer"]


def __getattr__(name: str) -> Any:
    """On first use, since ``help(qfs)`` opens this package and must not need torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_supported("torch", cure='In the project\'s folder, run: pip install ".[torch]"')
    from qfs.torch.layer import QuantumLayer

    return QuantumLayer
