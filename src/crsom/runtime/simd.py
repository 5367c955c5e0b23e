"""A SIMD vector type for Numba kernels: 32 float32 numbers that are operated on together.

Numba vectorises a plain loop only after run-time checks and with a scalar remainder, which on a
small map cost more than the arithmetic. Nor can it keep a vector of sums in registers across an
outer loop. `Lanes` is LLVM's own vector type, which compiles to whatever the processor has:
AVX-512, AVX2 or NEON. It supports + − × ÷, with other lanes or with numbers, and the functions
below. All of them work only inside kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from crsom.runtime.compiled import EXP_FLOOR

#: The number of lanes: two AVX-512 registers of float32, or four of AVX2.
WIDTH = 32
_FLOAT, _INTEGER = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(_FLOAT, WIDTH), ir.VectorType(_INTEGER, WIDTH)

#: A decorator that compiles a function inline into the kernels that call it.
inlined = numba.njit(
    error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)


class Lanes(types.Type):
    """The type of `WIDTH` float32 numbers."""


_LANES = Lanes("Lanes")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    """Tells Numba to represent `Lanes` as an LLVM vector."""

    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _FLOATS)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `emit` as a Numba code generator that broadcasts scalar arguments to vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = []
        for value, kind in zip(arguments, signature.args, strict=True):
            if kind != _LANES:
                number = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(_FLOATS(None), number, _INTEGER(0))
                value = builder.shuffle_vector(first, first, _INTEGERS(None))
            vectors.append(value)
        return emit(builder, *vectors)

    return generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Implement a binary operator on `Lanes` by this LLVM instruction."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=["contract", "nsz"])

    type_callable(operation)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *kinds)(_lanewise(emit))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def _call(builder: Any, name: str, returns: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    """Emit a call to the LLVM intrinsic `name`, in its vector or scalar float32 form."""
    name = f"llvm.{name}.{f'v{WIDTH}' if values[-1].type == _FLOATS else ''}f32"
    kind = ir.FunctionType(returns, [v.type for v in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, values, fastmath=flags)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the address of a vector, given the `arguments` array and index."""
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(start, _FLOATS.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read the `index`th run of `WIDTH` numbers from a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write `lanes` where `load` would read them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def full(_: Any, number: Any) -> Any:
    """Put `number` in every lane."""
    return _LANES(number), _lanewise(lambda builder, lanes: lanes)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Select `then` in the lanes where left < right, and `otherwise` in the rest."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return _LANES(left, right, then, otherwise), _lanewise(emit)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    """Take each lane's square root."""
    return _LANES(lanes), _lanewise(lambda builder, lanes: _call(builder, "sqrt", _FLOATS, lanes))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """Add up the lanes."""

    def emit(builder: Any, lanes: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(-0.0), lanes, flags=("reassoc",))

    return types.float32(lanes), _lanewise(emit)


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    """Find the lowest of the lanes, none of which may be NaN."""

    def emit(builder: Any, lanes: Any) -> Any:
        return _call(builder, "vector.reduce.fmin", _FLOAT, lanes, flags=("nnan", "nsz"))

    return types.float32(lanes), _lanewise(emit)


@intrinsic
def exp(_: Any, power: Any) -> Any:
    """Compute exp() of lanes or of a number in float32, with a relative error of at most 2e-6.

    `power` must be at most 30, and below `EXP_FLOOR` the result is zero. Unlike a call to libm,
    this lets a plain loop over numbers vectorise.
    """

    def emit(builder: Any, power: Any) -> Any:
        floats, integers = power.type, _INTEGERS if power.type == _FLOATS else _INTEGER

        def constant(number: float) -> Any:
            return floats(float(np.float32(number)))

        # exp(x) = 2ⁿ exp(rest), where n is whole and the rest small enough for Taylor's series.
        whole = _call(builder, "rint", floats, builder.fmul(power, constant(1 / math.log(2))))
        rest = _call(builder, "fmuladd", floats, whole, constant(-math.log(2)), power)
        series = constant(1 / math.factorial(6))
        for order in reversed(range(6)):
            term = constant(1 / math.factorial(order))
            series = _call(builder, "fmuladd", floats, series, rest, term)
        # Adding n to a float32's exponent, which lies above its 23 fraction bits, multiplies by 2ⁿ.
        exponent = builder.shl(builder.fptosi(whole, integers), integers(23))
        scaled = builder.add(builder.bitcast(series, integers), exponent)
        above_floor = builder.fcmp_ordered(">=", power, constant(float(EXP_FLOOR)))
        return builder.select(above_floor, builder.bitcast(scaled, floats), constant(0))

    if power == _LANES:
        return _LANES(power), _lanewise(emit)
    return types.float32(types.float32), lambda _, builder, __, arguments: emit(builder, *arguments)


def tiled(table: np.ndarray, padding: float | np.float32 = 0.0) -> np.ndarray:
    """Lay (units, k) out as float32 (tiles, k, WIDTH), aligned so no load spans two cache lines."""
    tiles, width = -(-len(table) // WIDTH), table.shape[1]
    padded = np.full((tiles * WIDTH, width), padding, np.float32)
    padded[: len(table)] = table
    storage = np.empty(padded.size + WIDTH, np.float32)
    start = -storage.ctypes.data // storage.itemsize % WIDTH
    aligned = storage[start : start + padded.size].reshape(tiles, width, WIDTH)
    aligned[:] = padded.reshape(tiles, WIDTH, width).swapaxes(1, 2)
    return aligned
