"""Support for the engines' inner loops, which numba compiles.

The two decorators are here. ``lanes`` has vector instructions, and ``threads`` shares out work.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

# No reference counts, so a loop cannot allocate: its caller hands it every buffer.
_FLAGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def jitted(function: Callable[..., Any]) -> Any:
    """A loop that runs without the GIL, compiled on first use and kept on disk where possible."""
    try:
        return njit(cache=True, **_FLAGS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return njit(**_FLAGS)(function)


def subroutine(function: Callable[..., Any]) -> Any:
    """A part of a jitted loop, which Python cannot call."""
    return njit(no_cpython_wrapper=True, **_FLAGS)(function)
