"""Eight complex numbers as one value in numba code, held in vector registers.

A buffer keeps one such value in each slot: eight real parts, then eight imaginary parts. The
vectors are written out for LLVM, which maps them to AVX-512, AVX2 or NEON. That is faster than
its own vectorization of such loops, to run and to compile. No index is checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8

_DOUBLE = ir.DoubleType()
_VECTOR = ir.VectorType(_DOUBLE, LANES)
_PAIR = ir.VectorType(_DOUBLE, 2)
_BOTH = ir.LiteralStructType([_VECTOR, _VECTOR])


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _BOTH)


_LANES = _LanesType()


def buffer(slots: int) -> np.ndarray:
    """Uninitialized slots that start on a cache line."""
    raw = np.empty((2 * slots + 1) * LANES)
    start = -raw.__array_interface__["data"][0] % 64 // 8
    return raw[start : start + 2 * slots * LANES]


def _instruction(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make ``emit(builder, *operands)`` callable from numba code.

    It gets an array as a pointer to its data, and lanes as a (real, imaginary) pair.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            operands = []
            values = cgutils.unpack_tuple(builder, packed[0])
            for kind, value in zip(signature.args[0], values, strict=True):
                if isinstance(kind, types.Array):
                    value = context.make_array(kind)(context, builder, value).data
                elif kind in (_LANES, types.complex128):
                    value = builder.extract_value(value, 0), builder.extract_value(value, 1)
                operands.append(value)
            result = emit(builder, *operands)
            if returns is _LANES:
                return cgutils.make_anonymous_struct(builder, result, _BOTH)
            return context.get_dummy_value() if returns is types.void else result

        def typed(typing_context: Any, *operands: Any) -> Any:
            return returns(types.StarArgTuple.from_types(operands)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return define


def _index(number: int) -> Any:
    return ir.Constant(ir.IntType(32), number)


def _shuffle(builder: Any, a: Any, b: Any, order: Any) -> Any:
    order = list(order)
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))(order))


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _index(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _halves(builder: Any, data: Any, slot: Any) -> list[Any]:
    start = builder.gep(builder.bitcast(data, _BOTH.as_pointer()), [slot])
    return [builder.gep(start, [_index(0), _index(half)]) for half in range(2)]


def _numbers(builder: Any, data: Any, slot: Any, lane: Any) -> list[Any]:
    halves = [builder.bitcast(at, _DOUBLE.as_pointer()) for at in _halves(builder, data, slot)]
    return [builder.gep(half, [lane]) for half in halves]


def _places(builder: Any, data: Any, start: Any, offsets: Any) -> list[Any]:
    base = builder.gep(builder.bitcast(data, _PAIR.as_pointer()), [start])
    steps = [builder.load(builder.gep(offsets, [_index(lane)])) for lane in range(LANES)]
    return [builder.gep(base, [step]) for step in steps]


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f64")
    return builder.call(function, [a, b, c])


@_instruction(_LANES)
def load(builder: Any, data: Any, slot: Any) -> Any:
    return [builder.load(half, align=8) for half in _halves(builder, data, slot)]


@_instruction(types.void)
def store(builder: Any, data: Any, slot: Any, value: Any) -> None:
    for part, half in zip(value, _halves(builder, data, slot), strict=True):
        builder.store(part, half, align=8)


@_instruction(_LANES)
def splat(builder: Any, number: Any) -> Any:
    """A complex number in every lane."""
    return [_repeated(builder, part) for part in number]


@_instruction(_LANES)
def load_lane(builder: Any, data: Any, slot: Any, lane: Any) -> Any:
    """One lane of a slot, in every lane."""
    return [_repeated(builder, builder.load(at)) for at in _numbers(builder, data, slot, lane)]


@_instruction(types.void)
def store_lane(builder: Any, data: Any, slot: Any, lane: Any, number: Any) -> None:
    for part, at in zip(number, _numbers(builder, data, slot, lane), strict=True):
        builder.store(part, at)


@_instruction(_LANES)
def gather(builder: Any, data: Any, start: Any, offsets: Any) -> Any:
    """Lane k is ``data[start + offsets[k]]``, of a plain complex array."""
    parts = [builder.load(at, align=8) for at in _places(builder, data, start, offsets)]
    while len(parts) > 2:
        order = range(2 * parts[0].type.count)
        parts = [_shuffle(builder, parts[k], parts[k + 1], order) for k in range(0, len(parts), 2)]
    return [_shuffle(builder, parts[0], parts[1], range(half, 2 * LANES, 2)) for half in range(2)]


@_instruction(types.void)
def scatter(builder: Any, data: Any, start: Any, offsets: Any, value: Any) -> None:
    """The reverse of :func:`gather`."""
    for lane, at in enumerate(_places(builder, data, start, offsets)):
        builder.store(_shuffle(builder, value[0], value[1], [lane, LANES + lane]), at, align=8)


@_instruction(_LANES)
def conj(builder: Any, a: Any) -> Any:
    return a[0], builder.fneg(a[1])


@_instruction(_LANES)
def mul(builder: Any, a: Any, b: Any) -> Any:
    real = _fused(builder, builder.fneg(a[1]), b[1], builder.fmul(a[0], b[0]))
    return real, _fused(builder, a[1], b[0], builder.fmul(a[0], b[1]))


@_instruction(_LANES)
def mul_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c."""
    real = _fused(builder, builder.fneg(a[1]), b[1], _fused(builder, a[0], b[0], c[0]))
    return real, _fused(builder, a[1], b[0], _fused(builder, a[0], b[1], c[1]))


@_instruction(types.int64)
def parity(builder: Any, bits: Any) -> Any:
    """1 if an integer has an odd number of bits set, else 0."""
    return builder.and_(builder.ctpop(bits), bits.type(1))
