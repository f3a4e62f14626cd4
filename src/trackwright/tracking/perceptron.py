"""Small perceptrons as records, evaluated in vector registers.

Numba's loop vectoriser keeps a layer's sums in memory, which is several times slower than stating the
vectors outright, as this intrinsic does. LLVM lowers them to whatever the processor has.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from trackwright.core.arrays import Floats, Integers, Record, Records
from trackwright.core.compiled import fast
from trackwright.tracking.lanes import llvm_call, repeated, vector_at

FEATURE_LIMIT = 4.0
"""Features are squashed into ±FEATURE_LIMIT, so that strange footage cannot drive a network far."""
N_LAYERS = 3
Values = TypeVar("Values", bound=Any)
_CACHE_LINE = 64
_FLOAT = ir.FloatType()
_BATCH, _TILE = 4, 16
"""The cases and the outputs worked on at once. Eight sums in registers keep two multipliers busy."""


def network_dtype(n_features: int, *widths: int) -> np.dtype:
    """Dense layers, and `direct` weights from the features to the first output, with which adaptation can draw a
    distinction that the layers never needed."""
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for layer, (inputs, outputs) in enumerate(pairwise((n_features, *widths))):
        fields += [(f"weight{layer}", "f4", (inputs, outputs)), (f"bias{layer}", "f4", (outputs,))]
    packed = np.dtype([*fields, ("direct", "f4", (n_features,))])
    names, size = list(packed.names or ()), packed.itemsize + -packed.itemsize % _CACHE_LINE
    return np.dtype({"names": names, "formats": [packed[name] for name in names], "itemsize": size})


def aligned_zeros(dtype: np.dtype) -> np.ndarray:
    """One record that starts on a cache line. Vectors that straddle two take twice as long to load."""
    memory = np.zeros(dtype.itemsize + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + dtype.itemsize].view(dtype)


def squashed(features: Values) -> Values:
    """For an array or a tensor."""
    result: Values = features / (1 + abs(features) / FEATURE_LIMIT)
    return result


def activations(network: np.ndarray, features: np.ndarray) -> np.ndarray:
    """What the last layer is shown, for (N, F) features."""
    values = squashed(features)
    for layer in range(N_LAYERS - 1):
        values = np.maximum(values @ network[f"weight{layer}"] + network[f"bias{layer}"], 0)
    return np.asarray(values)


@fast
def evaluate(network: Record, cases: Records, places: Integers, outputs: Floats) -> None:
    """Set `outputs[place]` from the float32 record `cases[place].features`, for each of the places.

    Cases go a few at a time, since one alone would spend its time loading weights.
    """
    for first in range(0, len(places), _BATCH):
        _evaluate(network, cases, places[first:], outputs)


@intrinsic
def _evaluate(typing_context: Any, network: Any, cases: Any, places: Any, outputs: Any) -> Any:
    """For the first _BATCH places. If there are fewer, the last is repeated."""
    shapes = [network.typeof(f"weight{layer}").shape for layer in range(N_LAYERS)]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def field(name: str) -> Any:
            return cgutils.get_record_member(builder, arguments[0], network.offset(name), _FLOAT)

        def scratch(width: int) -> list[Any]:
            return [cgutils.alloca_once(builder, _FLOAT, width) for _ in range(_BATCH)]

        def item(array: int, *index: Any) -> Any:
            kind = signature.args[array]
            fields = context.make_array(kind)(context, builder, arguments[array])
            return cgutils.get_item_pointer(context, builder, kind, fields, index)

        n_features, results = shapes[0][0], []
        n_places = builder.extract_value(context.make_array(places)(context, builder, arguments[2]).shape, 0)
        values = inputs = scratch(n_features)
        for index, target in zip(map(cgutils.intp_t, range(_BATCH)), inputs, strict=True):
            last = builder.sub(n_places, cgutils.intp_t(1))
            place = builder.load(item(2, builder.select(builder.icmp_signed("<", index, last), index, last)))
            features = cgutils.get_record_member(builder, item(1, place), cases.dtype.offset("features"), _FLOAT)
            _squash(builder, features, target, n_features)
            results.append(item(3, place, cgutils.intp_t(0)))
        for layer, shape in enumerate(shapes):
            targets = results if layer == N_LAYERS - 1 else scratch(shape[1])
            _dense(builder, values, field(f"weight{layer}"), field(f"bias{layer}"), shape, targets, targets != results)
            values = targets
        direct = field("direct")  # Every sum is taken before any is stored, since results may be the same.
        firsts = [
            _dot(builder, builder.load(to), given, direct, n_features)
            for given, to in zip(inputs, results, strict=True)
        ]
        for first, result in zip(firsts, results, strict=True):
            builder.store(first, result)

    return types.none(network, cases, places, outputs), generate


def _load(builder: Any, pointer: Any, width: int) -> Any:
    return builder.load(vector_at(builder, pointer, width, _FLOAT), align=4)


def _store(builder: Any, values: Any, pointer: Any) -> None:
    builder.store(values, vector_at(builder, pointer, values.type.count, _FLOAT), align=4)


def _multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    return llvm_call(builder, "fmuladd", a.type, a, b, total)


def _dot(builder: Any, start: Any, a: Any, b: Any, length: int) -> Any:
    width = math.gcd(length, 8)
    total = ir.VectorType(_FLOAT, width)([0.0] * width)
    for first in map(cgutils.intp_t, range(0, length, width)):
        left, right = (_load(builder, builder.gep(each, [first]), width) for each in (a, b))
        total = _multiply_add(builder, left, right, total)
    return llvm_call(builder, "vector.reduce.fadd", _FLOAT, start, total, fastmath=["reassoc"])


def _at_least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _squash(builder: Any, features: Any, target: Any, length: int) -> None:
    width = math.gcd(length, 8)
    limit = ir.VectorType(_FLOAT, width)([FEATURE_LIMIT] * width)
    for first in map(cgutils.intp_t, range(0, length, width)):
        values = _load(builder, builder.gep(features, [first]), width)
        size = llvm_call(builder, "fabs", values.type, values)
        _store(
            builder, builder.fdiv(builder.fmul(values, limit), builder.fadd(size, limit)), builder.gep(target, [first])
        )


@contextmanager
def _loop(builder: Any, count: int) -> Iterator[Any]:
    """A loop that LLVM leaves rolled up. Unrolled, its sums no longer stay in registers."""
    with cgutils.for_range(builder, cgutils.intp_t(count)) as loop:
        yield loop.index
        end = builder.block
    hint = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    name = builder.module.add_metadata([end.name, hint])
    name.operands = (name, hint)  # LLVM knows a loop's hints by their reference to themselves.
    end.terminator.set_metadata("llvm.loop", name)


def _dense(
    builder: Any, inputs: list[Any], weights: Any, bias: Any, shape: tuple[int, int], targets: list[Any], rectify: bool
) -> None:
    """targets = bias + inputs @ weights, for each case."""
    n_inputs, n_outputs = shape
    if n_outputs == 1 and not rectify:
        for given, target in zip(inputs, targets, strict=True):
            builder.store(_dot(builder, builder.load(bias), given, weights, n_inputs), target)
        return
    width = math.gcd(n_outputs, _TILE)
    with _loop(builder, n_outputs // width) as tile:
        first = builder.mul(tile, cgutils.intp_t(width))
        sums = [cgutils.alloca_once_value(builder, _load(builder, builder.gep(bias, [first]), width)) for _ in inputs]
        with _loop(builder, n_inputs) as row:
            offset = builder.add(builder.mul(row, cgutils.intp_t(n_outputs)), first)
            weight = _load(builder, builder.gep(weights, [offset]), width)
            for given, total in zip(inputs, sums, strict=True):
                value = repeated(builder, builder.load(builder.gep(given, [row])), width)
                builder.store(_multiply_add(builder, value, weight, builder.load(total)), total)
        for total, target in zip(map(builder.load, sums), targets, strict=True):
            result = _at_least(builder, total, total.type([0.0] * width)) if rectify else total
            _store(builder, result, builder.gep(target, [first]))
