"""The forward and backward sweeps of the adjoint method, on eight rows at once.

A step is (first factor, end of factors, mask, x, y): the product of those factors mixes the
amplitudes whose masked bits read x and y. Without factors it exchanges them, or negates the one
if x == y. Factor k is U z + V conj(z), with U and V from ``matrices[k]`` and z its turn.
"""

from typing import Any

from qfs.native.jit import jitted, subroutine
from qfs.native.jit.lanes import LANES, conj, gather, load, mul, mul_add, scatter, splat, store
from qfs.native.statevector.evolution import mix


@subroutine
def _times(p: Any, q: Any) -> Any:
    return (
        mul_add(p[0], q[0], mul(p[1], q[2])),
        mul_add(p[0], q[1], mul(p[1], q[3])),
        mul_add(p[2], q[0], mul(p[3], q[2])),
        mul_add(p[2], q[1], mul(p[3], q[3])),
    )


@subroutine
def _dagger(p: Any) -> Any:
    return conj(p[0]), conj(p[2]), conj(p[1]), conj(p[3])


@subroutine
def _factor(k: int, matrices: Any, turns: Any, turns_at: Any) -> Any:
    z = gather(turns, k, turns_at)
    return (
        mul_add(splat(matrices[k, 0]), z, mul(splat(matrices[k, 4]), conj(z))),
        mul_add(splat(matrices[k, 1]), z, mul(splat(matrices[k, 5]), conj(z))),
        mul_add(splat(matrices[k, 2]), z, mul(splat(matrices[k, 6]), conj(z))),
        mul_add(splat(matrices[k, 3]), z, mul(splat(matrices[k, 7]), conj(z))),
    )


@subroutine
def _exchange(scratch: Any, size: int, mask: int, x: int, y: int) -> None:
    i = 0
    while i < size:
        u = load(scratch, i + x)
        if x == y:
            store(scratch, i + x, mul(splat(-1 + 0j), u))
        else:
            store(scratch, i + x, load(scratch, i + y))
            store(scratch, i + y, u)
        i = ((i | mask) + 1) & ~mask


@subroutine
def _cross(scratch: Any, size: int, mask: int, x: int, y: int) -> Any:
    """|state><cotangent|, traced down to the step's two amplitudes."""
    c00 = c01 = c10 = c11 = splat(0j)
    i = 0
    while i < size:
        u, v = load(scratch, i + x), load(scratch, i + y)
        a, b = conj(load(scratch, size + i + x)), conj(load(scratch, size + i + y))
        c00, c01 = mul_add(u, a, c00), mul_add(u, b, c01)
        c10, c11 = mul_add(v, a, c10), mul_add(v, b, c11)
        i = ((i | mask) + 1) & ~mask
    return c00, c01, c10, c11


@subroutine
def _point_lanes(offsets: Any, top: int, n_rows: int, stride: int) -> None:
    for lane in range(LANES):  # spare lanes repeat the last row
        offsets[lane] = (top + lane if top + lane < n_rows else n_rows - 1) * stride


@jitted
def forward(states: Any, turns: Any, steps: Any, matrices: Any, scratch: Any, offsets: Any) -> None:
    """Apply the steps to ``states`` in place. ``turns`` has one row for each state, or one."""
    n_rows, size = states.shape
    state_at, turns_at = offsets[0], offsets[1]
    for top in range(0, n_rows, LANES):
        _point_lanes(state_at, top, n_rows, size)
        _point_lanes(turns_at, top, len(turns), len(matrices))
        for i in range(size):
            store(scratch, i, gather(states, i, state_at))
        for s in range(len(steps)):
            first, end, mask, x, y = steps[s, 0], steps[s, 1], steps[s, 2], steps[s, 3], steps[s, 4]
            if first == end:
                _exchange(scratch, size, mask, x, y)
                continue
            product = _factor(first, matrices, turns, turns_at)
            for k in range(first + 1, end):
                product = _times(_factor(k, matrices, turns, turns_at), product)
            mix(scratch, size, mask, x, y, product)
        for i in range(size):
            scatter(states, i, state_at, load(scratch, i))


@jitted
def backward(
    states: Any,
    cotangents: Any,
    slopes: Any,
    turns: Any,
    steps: Any,
    matrices: Any,
    scratch: Any,
    offsets: Any,
) -> None:
    """Undo the steps on both. Each factor's derivative is the imaginary part of its slope."""
    n_rows, size = states.shape
    state_at, turns_at, slopes_at = offsets[0], offsets[1], offsets[2]
    for top in range(0, n_rows, LANES):
        _point_lanes(state_at, top, n_rows, size)
        _point_lanes(turns_at, top, len(turns), len(matrices))
        _point_lanes(slopes_at, top, n_rows, len(matrices))
        for i in range(size):  # the cotangent lies behind the state, so one pass undoes both
            store(scratch, i, gather(states, i, state_at))
            store(scratch, size + i, gather(cotangents, i, state_at))
        for s in range(len(steps) - 1, -1, -1):
            first, end, mask, x, y = steps[s, 0], steps[s, 1], steps[s, 2], steps[s, 3], steps[s, 4]
            if first == end:
                _exchange(scratch, 2 * size, mask, x, y)
                continue
            cross = _cross(scratch, size, mask, x, y)
            undo = splat(1 + 0j), splat(0j), splat(0j), splat(1 + 0j)
            for k in range(end - 1, first - 1, -1):
                # A rotation's axis is V - U, and its slope the trace of that with the cross.
                trace = mul(splat(matrices[k, 4] - matrices[k, 0]), cross[0])
                trace = mul_add(splat(matrices[k, 5] - matrices[k, 1]), cross[2], trace)
                trace = mul_add(splat(matrices[k, 6] - matrices[k, 2]), cross[1], trace)
                trace = mul_add(splat(matrices[k, 7] - matrices[k, 3]), cross[3], trace)
                scatter(slopes, k, slopes_at, trace)
                factor = _factor(k, matrices, turns, turns_at)
                undo = _times(_dagger(factor), undo)
                if k > first:
                    cross = _times(_dagger(factor), _times(cross, factor))
            mix(scratch, 2 * size, mask, x, y, undo)
