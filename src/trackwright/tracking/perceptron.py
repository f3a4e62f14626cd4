"""Small perceptrons as records, evaluated in vector registers.

Numba's loop vectoriser keeps a layer's sums in memory, which is several times slower than stating the
vectors outright, as this intrinsic does. LLVM lowers them to whatever the processor has.
"""

from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

FEATURE_LIMIT = 4.0
"""Features are squashed into ±FEATURE_LIMIT, so that strange footage cannot drive a network far."""
N_LAYERS = 3
Values = TypeVar("Values", bound=Any)
_CACHE_LINE = 64
_FLOAT = ir.FloatType()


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


@intrinsic
def evaluate(typing_context: Any, network: Any, features: Any) -> Any:
    """The outputs of a network record, as a tuple, for a record of float32 features."""
    shapes = [network.typeof(f"weight{layer}").shape for layer in range(N_LAYERS)]
    result = types.UniTuple(types.float32, shapes[-1][1])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def field(name: str) -> Any:
            return cgutils.get_record_member(builder, arguments[0], network.offset(name), _FLOAT)

        values = _squash(builder, _load(builder, arguments[1], shapes[0][0]))
        direct = _total(builder, builder.fmul(values, _load(builder, field("direct"), shapes[0][0])))
        for layer, (_, width) in enumerate(shapes):
            values = _dense(builder, values, field(f"weight{layer}"), _load(builder, field(f"bias{layer}"), width))
            if layer < N_LAYERS - 1:
                values = _at_least(builder, values, values.type([0.0] * width))
        outputs = [builder.extract_element(values, cgutils.int32_t(place)) for place in range(len(result))]
        return context.make_tuple(builder, result, [builder.fadd(outputs[0], direct), *outputs[1:]])

    return result(network, features), generate


def _load(builder: Any, pointer: Any, width: int) -> Any:
    return builder.load(builder.bitcast(pointer, ir.VectorType(_FLOAT, width).as_pointer()), align=4)


def _total(builder: Any, values: Any) -> Any:
    kind = ir.FunctionType(_FLOAT, [_FLOAT, values.type])
    add_up = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{values.type.count}f32")
    return builder.call(add_up, [_FLOAT(0), values], fastmath=["reassoc"])


def _at_least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _squash(builder: Any, values: Any) -> Any:
    limit = values.type([FEATURE_LIMIT] * values.type.count)
    size = _at_least(builder, values, builder.fneg(values))
    return builder.fdiv(builder.fmul(values, limit), builder.fadd(size, limit))


def _dense(builder: Any, inputs: Any, weights: Any, bias: Any) -> Any:
    """bias + inputs @ weights. A narrow layer keeps several sums, so that no addition waits for the last."""
    width, n_inputs = bias.type.count, inputs.type.count
    lanes = max(lanes for lanes in (1, 2, 4) if lanes == 1 or (lanes * width <= 64 and n_inputs % lanes == 0))
    spilled = builder.bitcast(cgutils.alloca_once_value(builder, inputs), _FLOAT.as_pointer())
    zero = bias.type([0.0] * width)
    sums = [cgutils.alloca_once_value(builder, zero if lane else bias) for lane in range(lanes)]
    everywhere = ir.VectorType(cgutils.int32_t, width)([0] * width)
    with cgutils.for_range(builder, cgutils.intp_t(n_inputs // lanes)) as loop:
        for lane, total in enumerate(sums):
            row = builder.add(builder.mul(loop.index, cgutils.intp_t(lanes)), cgutils.intp_t(lane))
            value = builder.insert_element(zero, builder.load(builder.gep(spilled, [row])), cgutils.int32_t(0))
            weight = _load(builder, builder.gep(weights, [builder.mul(row, cgutils.intp_t(width))]), width)
            product = builder.fmul(builder.shuffle_vector(value, zero, everywhere), weight, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
    result = builder.load(sums[0])
    for total in sums[1:]:
        result = builder.fadd(result, builder.load(total))
    return result
