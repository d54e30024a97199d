"""Runs Braket's compiled kernels on the calling thread, while qfs is the caller.

Their parallel loops would start numba's thread pool, which fixes the program's threading layer
and start method for good. One layer aborts Python when two threads enter it, another after a fork.
"""

from collections.abc import Callable
from contextvars import ContextVar
from types import FunctionType
from typing import Any

from braket.default_simulator import linalg_utils
from numba import njit
from numba.extending import is_jitted

_called_by_qfs = ContextVar("called_by_qfs", default=False)


def evolve(simulation: Any, operations: list[Any]) -> None:
    """``simulation.evolve(operations)``, safe from any number of threads."""
    token = _called_by_qfs.set(True)
    try:
        simulation.evolve(operations)
    finally:
        _called_by_qfs.reset(token)


def _switch(parallel: Any) -> Callable[..., Any]:
    source = parallel.py_func
    twin = FunctionType(source.__code__, source.__globals__, argdefs=source.__defaults__)
    twin.__qualname__ += "_serial"  # numba's disk cache goes by the name, and not by the flags
    serial = njit(fastmath=True, cache=True, nogil=True)(twin)
    return lambda *args, **kwargs: (serial if _called_by_qfs.get() else parallel)(*args, **kwargs)


_kernels = vars(linalg_utils)
_kernels |= {
    name: _switch(kernel)
    for name, kernel in _kernels.items()
    if is_jitted(kernel) and kernel.targetoptions.get("parallel")
}
