"""Several float64 values in vector registers, for compiled code.

Lanes take `+ - * /`, `abs` and an index. A number beside them counts for every lane, and a comparison gives an
integer with a bit for each lane. Numba never finds such vectors by itself outside a long loop.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Quad: TypeAlias = Any
"""Four lanes."""
BLOCK = 16


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes{count}")


@register_model(Lanes)
class _Vector(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.count))


def vector_at(builder: Any, pointer: Any, count: int, element: Any) -> Any:
    return builder.bitcast(pointer, ir.VectorType(element, count).as_pointer())


def repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, count)([0] * count))


def llvm_call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    """Call one of LLVM's own functions, whose last argument is a vector."""
    vector = values[-1].type
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **options)


def _start(context: Any, builder: Any, kind: Any, array: Any, count: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return vector_at(builder, data, count, context.get_value_type(kind.dtype))


def _loader(values: Any, count: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = builder.load(_start(context, builder, values, arguments[0], count), align=1)
        return builder.fpext(loaded, ir.VectorType(ir.DoubleType(), count))

    return (Lanes(count)(values), generate) if values.layout == "C" else None


@intrinsic
def quad(typing_context: Any, values: Any) -> Any:
    """The first four values of a contiguous array."""
    return _loader(values, 4)


@intrinsic
def block(typing_context: Any, values: Any) -> Any:
    """Likewise the first BLOCK values."""
    return _loader(values, BLOCK)


@intrinsic
def store(typing_context: Any, target: Any, values: Any) -> Any:
    """Write lanes to the start of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        narrowed = builder.fptrunc(arguments[1], ir.VectorType(context.get_value_type(target.dtype), values.count))
        builder.store(narrowed, _start(context, builder, target, arguments[0], values.count), align=1)

    return (types.none(target, values), generate) if target.layout == "C" else None


@intrinsic
def four(typing_context: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = context.get_value_type(Lanes(4))(ir.Undefined)
        for lane, value in enumerate(arguments):
            values = builder.insert_element(values, value, cgutils.int32_t(lane))
        return values

    return Lanes(4)(*[types.float64] * 4), generate


@intrinsic
def root(typing_context: Any, values: Any) -> Any:
    return values(values), lambda _, builder, __, given: llvm_call(builder, "sqrt", given[0].type, given[0])


@intrinsic
def clamped(typing_context: Any, values: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = arguments[0]
        for beyond, limit in zip("><", arguments[1:], strict=True):
            result = builder.select(builder.fcmp_ordered(beyond, limit, result), limit, result)
        return result

    return values(values, values, values), generate


def _define(operation: Callable[..., Any], generate: Callable[..., Any], result: Any = None) -> None:
    """Give a meaning to an operator between lanes and lanes, or lanes and a number."""

    def typer(a: Any, b: Any) -> Any:
        lanes = [kind for kind in {a, b} if not isinstance(kind, types.Number)]
        return (result or lanes[0]) if len(lanes) == 1 and isinstance(lanes[0], Lanes) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = max(kind.count for kind in signature.args if isinstance(kind, Lanes))
        operands = [
            value if isinstance(kind, Lanes) else repeated(builder, context.cast(builder, value, kind, types.f8), count)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return generate(builder, *operands)

    type_callable(operation)(lambda _: typer)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *kinds)(lower)


def _comparison(sign: str) -> Callable[..., Any]:
    def generate(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(sign, a, b), ir.IntType(a.type.count))
        return builder.zext(bits, ir.IntType(64))

    return generate


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, _comparison("<"), types.int64)
_define(operator.le, _comparison("<="), types.int64)
type_callable(abs)(lambda _: lambda values: values if isinstance(values, Lanes) else None)
lower_builtin(abs, Lanes)(lambda _, builder, __, given: llvm_call(builder, "fabs", given[0].type, given[0]))
type_callable(operator.getitem)(lambda _: lambda values, lane: types.float64 if isinstance(values, Lanes) else None)
lower_builtin(operator.getitem, Lanes, types.Integer)(lambda _, builder, __, given: builder.extract_element(*given))
