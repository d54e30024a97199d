"""Several complex numbers as one value in numba code, held in vector registers.

There are eight lanes in double precision and sixteen in single, and the operands' types decide
which. A buffer keeps one such value in each slot: the real parts, then the imaginary parts. The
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

_VECTOR_BYTES = 64


def lane_count(dtype: Any) -> int:
    return _VECTOR_BYTES * 8 // np.finfo(dtype).bits


LANES = lane_count(complex)


class _LanesType(types.Type):
    def __init__(self, real: Any, element: Any) -> None:
        super().__init__(f"Lanes({real})")
        self.vector = ir.VectorType(element, lane_count(real.name))


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.LiteralStructType([numba_type.vector] * 2))


_DOUBLE = _LanesType(types.float64, ir.DoubleType())
_SINGLE = _LanesType(types.float32, ir.FloatType())
_LANES_OF = {
    **dict.fromkeys([types.float64, types.complex128, _DOUBLE], _DOUBLE),
    **dict.fromkeys([types.float32, types.complex64, _SINGLE], _SINGLE),
}


def aligned(count: int, dtype: Any, allocate: Any = np.empty) -> np.ndarray:
    """An array that starts on a pair of cache lines."""
    size = count * np.dtype(dtype).itemsize
    raw = allocate(size + 2 * _VECTOR_BYTES, dtype=np.uint8)
    start = -raw.__array_interface__["data"][0] % (2 * _VECTOR_BYTES)
    return raw[start : start + size].view(dtype)


def buffer(slots: int, dtype: Any = complex) -> np.ndarray:
    """Uninitialized slots for numbers of this precision."""
    return aligned(2 * slots * lane_count(dtype), np.finfo(dtype).dtype)


class Emitter:
    """Writes LLVM instructions on the vectors of one precision."""

    def __init__(self, context: Any, builder: Any, lanes: _LanesType) -> None:
        self.builder, self.vector, self.count = builder, lanes.vector, lanes.vector.count
        self.features: str = context.codegen().magic_tuple()[2]

    def at(self, data: Any, *steps: Any, unit: Any = None) -> Any:
        """A pointer so many units into the data. The unit is one real number unless it is given."""
        pointer = self.builder.bitcast(data, (unit or self.vector.element).as_pointer())
        for step in steps:
            pointer = self.builder.gep(pointer, [_index(step) if isinstance(step, int) else step])
        return pointer

    def read(self, data: Any, *steps: Any) -> Any:
        """The vector that lies so many vectors into the data."""
        return self.builder.load(self.at(data, *steps, unit=self.vector), align=4)

    def write(self, value: Any, data: Any, *steps: Any) -> None:
        self.builder.store(value, self.at(data, *steps, unit=value.type), align=4)

    def shuffled(self, a: Any, b: Any, order: Any) -> Any:
        order = list(order)
        return self.builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))(order))

    def repeated(self, number: Any) -> Any:
        first = self.builder.insert_element(self.vector(ir.Undefined), number, _index(0))
        return self.shuffled(first, first, [0] * self.count)

    def fused(self, a: Any, b: Any, c: Any) -> Any:
        """a b + c."""
        name = f"llvm.fmuladd.v{self.count}f{_VECTOR_BYTES * 8 // self.count}"
        kind = ir.FunctionType(self.vector, [self.vector] * 3)
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, [a, b, c])

    def amplitude(self, data: Any, *steps: Any) -> Any:
        """A pointer into a plain complex array."""
        return self.at(data, *steps, unit=ir.VectorType(self.vector.element, 2))

    def places(self, data: Any, start: Any, offsets: Any) -> list[Any]:
        """Pointers to ``data[start + offsets[k]]``, for each lane k."""
        base, integer = self.amplitude(data, start), ir.IntType(64)
        steps = [self.builder.load(self.at(offsets, k, unit=integer)) for k in range(self.count)]
        return [self.amplitude(base, step) for step in steps]

    def unzipped(self, a: Any, b: Any) -> list[Any]:
        """The numbers in even places, and those in odd places."""
        return [self.shuffled(a, b, range(odd, 2 * self.count, 2)) for odd in range(2)]

    def transposed(self, rows: list[Any]) -> list[Any]:
        """Of a square of numbers. Each round exchanges one bit of the row with that of the lane."""
        rows, lanes = list(rows), range(self.count)
        for bit in (1 << k for k in range(self.count.bit_length() - 1)):
            for low in (row for row in lanes if not row & bit):
                a, b = rows[low], rows[low + bit]
                for own in (0, bit):
                    order = [k & ~bit | own | (self.count if k & bit else 0) for k in lanes]
                    rows[low + own] = self.shuffled(a, b, order)
        return rows


def _index(number: int) -> Any:
    return ir.Constant(ir.IntType(32), number)


def instruction(returns: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Make ``emit(emitter, *operands)`` callable from numba code. By default it returns lanes.

    It gets an array as a pointer to its data, and lanes as a (real, imaginary) pair. The first
    operand that has a precision sets it.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def typed(typing_context: Any, *kinds: Any) -> Any:
            elements = (kind.dtype if isinstance(kind, types.Array) else kind for kind in kinds)
            lanes = next((_LANES_OF[each] for each in elements if each in _LANES_OF), _DOUBLE)

            def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                operands = []
                values = cgutils.unpack_tuple(builder, packed[0])
                for kind, value in zip(signature.args[0], values, strict=True):
                    if isinstance(kind, types.Array):
                        value = context.make_array(kind)(context, builder, value).data
                    elif isinstance(kind, _LanesType | types.Complex):
                        value = builder.extract_value(value, 0), builder.extract_value(value, 1)
                    operands.append(value)
                result = emit(Emitter(context, builder, lanes), *operands)
                if returns is None:
                    return cgutils.make_anonymous_struct(builder, result)
                return context.get_dummy_value() if returns is types.void else result

            return (returns or lanes)(types.StarArgTuple.from_types(kinds)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return define


def _numbers(code: Emitter, data: Any, slot: Any, lane: Any) -> list[Any]:
    return [code.at(code.at(data, slot, slot, k, unit=code.vector), lane) for k in range(2)]


@instruction()
def load(code: Emitter, data: Any, slot: Any) -> Any:
    return [code.read(data, slot, slot, half) for half in range(2)]


@instruction(types.void)
def store(code: Emitter, data: Any, slot: Any, value: Any) -> None:
    for half, part in enumerate(value):
        code.write(part, data, slot, slot, half)


@instruction()
def splat(code: Emitter, number: Any) -> Any:
    """A complex number in every lane."""
    return [code.repeated(part) for part in number]


@instruction()
def constant(code: Emitter, like: Any, number: Any) -> Any:
    """An integer in every lane, in the precision of ``like``."""
    return code.repeated(code.builder.sitofp(number, code.vector.element)), code.vector(None)


@instruction()
def load_lane(code: Emitter, data: Any, slot: Any, lane: Any) -> Any:
    """One lane of a slot, in every lane."""
    return [code.repeated(code.builder.load(at)) for at in _numbers(code, data, slot, lane)]


@instruction(types.void)
def store_lane(code: Emitter, data: Any, slot: Any, lane: Any, number: Any) -> None:
    for part, at in zip(number, _numbers(code, data, slot, lane), strict=True):
        code.builder.store(part, at)


@instruction()
def gather(code: Emitter, data: Any, start: Any, offsets: Any) -> Any:
    """Lane k is ``data[start + offsets[k]]``, of a plain complex array."""
    parts = [code.builder.load(at, align=4) for at in code.places(data, start, offsets)]
    while len(parts) > 2:
        order = range(2 * parts[0].type.count)
        parts = [code.shuffled(parts[k], parts[k + 1], order) for k in range(0, len(parts), 2)]
    return code.unzipped(*parts)


@instruction(types.void)
def scatter(code: Emitter, data: Any, start: Any, offsets: Any, value: Any) -> None:
    """The reverse of :func:`gather`."""
    for lane, at in enumerate(code.places(data, start, offsets)):
        code.write(code.shuffled(value[0], value[1], [lane, code.count + lane]), at)


@instruction()
def gather_adjacent(code: Emitter, data: Any, start: Any) -> Any:
    """Lane k is ``data[start + k]``."""
    return code.unzipped(*(code.read(code.amplitude(data, start), half) for half in range(2)))


@instruction(types.void)
def scatter_adjacent(code: Emitter, data: Any, start: Any, value: Any) -> None:
    order = [k // 2 + k % 2 * code.count for k in range(2 * code.count)]
    code.write(code.shuffled(value[0], value[1], order), code.amplitude(data, start))


@instruction(types.void)
def gather_run(code: Emitter, data: Any, start: Any, offsets: Any, slots: Any, first: Any) -> None:
    """Gather ``start``, ``start + 1``... into half as many slots as there are lanes."""
    rows = [code.read(at) for at in code.places(data, start, offsets)]
    for k, column in enumerate(code.transposed(rows)):
        code.write(column, slots, first, first, k)


@instruction(types.void)
def scatter_run(code: Emitter, data: Any, start: Any, offsets: Any, slots: Any, first: Any) -> None:
    rows = code.transposed([code.read(slots, first, first, k) for k in range(code.count)])
    for row, at in zip(rows, code.places(data, start, offsets), strict=True):
        code.write(row, at)


@instruction()
def conj(code: Emitter, a: Any) -> Any:
    return a[0], code.builder.fneg(a[1])


@instruction()
def mul(code: Emitter, a: Any, b: Any) -> Any:
    real = code.fused(code.builder.fneg(a[1]), b[1], code.builder.fmul(a[0], b[0]))
    return real, code.fused(a[1], b[0], code.builder.fmul(a[0], b[1]))


@instruction()
def mul_add(code: Emitter, a: Any, b: Any, c: Any) -> Any:
    """a b + c."""
    real = code.fused(code.builder.fneg(a[1]), b[1], code.fused(a[0], b[0], c[0]))
    return real, code.fused(a[1], b[0], code.fused(a[0], b[1], c[1]))


@instruction()
def real_sum(code: Emitter, a: Any, u: Any, b: Any, v: Any) -> Any:
    """a u + b v, where a and b are real."""
    return [code.fused(a[0], u[half], code.builder.fmul(b[0], v[half])) for half in range(2)]


@instruction(types.int64)
def parity(code: Emitter, bits: Any) -> Any:
    """1 if an integer has an odd number of bits set, else 0."""
    return code.builder.and_(code.builder.ctpop(bits), bits.type(1))
