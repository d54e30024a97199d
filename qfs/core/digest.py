"""Names things by their content, the same in every process."""

import hashlib

import numpy as np


def digest(*parts: object) -> str:
    """A hash of arrays and of values whose ``repr`` says all there is to say about them."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype.str}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            state.update(repr(part).encode())
        state.update(b"\0")
    return state.hexdigest()


def derive_seed(*parts: object) -> int:
    """A 31-bit seed, which every SDK accepts, that depends on all the parts."""
    return int(digest(*parts)[:8], 16) >> 1
