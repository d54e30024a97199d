"""Refuses work that cannot fit in memory before any of it starts."""

import psutil

from qfs.core.errors import TooLargeError

_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def describe_size(n_bytes: int) -> str:
    """
    >>> describe_size(16 * 2**40)
    '16 TiB'
    """
    power = max(0, int(n_bytes).bit_length() - 1) // 10
    if power >= len(_UNITS):
        return f"2^{int(n_bytes).bit_length() - 1} bytes"
    return f"{n_bytes / 1024**power:.4g} {_UNITS[power]}"


def available_memory() -> int:
    return int(psutil.virtual_memory().available)


def require_memory(n_bytes: int, what: str, cure: str) -> None:
    if n_bytes > 2**26 and n_bytes > (free := available_memory()):
        raise TooLargeError(
            f"{what} needs {describe_size(n_bytes)}, but {describe_size(free)} of memory is free. "
            f"{cure}"
        )
