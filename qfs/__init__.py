"""Quantum Feature Spaces: one scikit-learn model, on any quantum backend.

``__init__.pyi`` lists the names. They load on first use, so that ``qfs --help`` and plugin
discovery stay quick.
"""

from lazy_loader import attach_stub as _attach_stub

_load, __dir__, _names = _attach_stub(__name__, __file__)

# `from qfs import *` must not replace a user's `datasets` or `testing`.
__all__ = sorted(set(_names) - {"circuits", "datasets", "recommend", "testing", "torch"})


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("quantum-feature-spaces")
    return _load(name)
