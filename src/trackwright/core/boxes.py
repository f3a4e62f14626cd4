"""Overlap of boxes. A box is x1, y1, x2, y2, and its width is x2 - x1."""

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.compiled import compiled, fast, inner
from trackwright.core.errors import InputError

Box = Floats | tuple[float, float, float, float]
MAX_OVERLAPS_A_FRAME = 1_000_000
"""Pairs of boxes. 1,000 boxes on one spot stay within it, even against another 1,000."""
_MAX_OVERLAPS_A_BOX = 100
"""On average over a recording, beyond one frame's worth. This keeps memory in proportion to the input."""
_STRIDE = 64
"""The boxes of a crowd that are ruled out at once."""
_PILED = (
    "too many boxes lie on top of each other, as they do before non-maximum suppression: "
    f"the limit is {MAX_OVERLAPS_A_FRAME:,} overlapping pairs in a frame"
)


@inner
def area(box: Box) -> float:
    return float((box[2] - box[0]) * (box[3] - box[1]))


@inner
def intersection(a: Box, b: Box) -> float:
    width = min(a[2], b[2]) - max(a[0], b[0])
    height = min(a[3], b[3]) - max(a[1], b[1])
    return float(max(width, 0.0) * max(height, 0.0))


@compiled
def iou(a: Box, b: Box) -> float:
    """Intersection over union of two boxes; 0 where either is empty."""
    shared = intersection(a, b)
    return shared / (area(a) + area(b) - shared) if shared > 0 else 0.0


def overlaps(a: Floats, a_edges: Integers, b: Floats, b_edges: Integers) -> tuple[Integers, Integers, Floats]:
    """Every overlapping pair of boxes that share a frame, as a sparse matrix for `assign`.

    Frame f holds `a[a_edges[f]:a_edges[f + 1]]`, and likewise for `b`; both are (N, 4). Returns
    `starts, columns, ious`: box i of `a` overlaps the boxes `columns[starts[i]:starts[i + 1]]` of `b`.
    A pile of boxes is refused before any memory is taken for it.
    """
    starts, columns, ious = _overlaps(np.ascontiguousarray(a), a_edges, np.ascontiguousarray(b), b_edges)
    if starts[-1] < 0:
        raise InputError(f"{_PILED}, and {_MAX_OVERLAPS_A_BOX} for each box in the long run")
    return starts, columns, ious


@compiled
def _overlaps(a: Floats, a_edges: Integers, b: Floats, b_edges: Integers) -> tuple[Integers, Integers, Floats]:
    """`starts[-1]` is negative past the limits."""
    starts = np.zeros(len(a) + 1, np.int64)
    columns, ious, values = np.empty(0, np.int64), np.empty(0, np.float64), b.reshape(-1)
    for filling in range(2):  # The first sweep only counts.
        count = excess = 0
        for frame in range(len(a_edges) - 1):
            for i in range(a_edges[frame], a_edges[frame + 1]):
                box = (a[i, 0], a[i, 1], a[i, 2], a[i, 3])
                first, stop = b_edges[frame], b_edges[frame + 1]
                while first < stop:
                    while first + _STRIDE < stop and not _any_near(box, values[4 * first :]):
                        first += _STRIDE
                    for j in range(first, min(first + _STRIDE, stop)):
                        other = (b[j, 0], b[j, 1], b[j, 2], b[j, 3])
                        if intersection(box, other) > 0:
                            if filling:
                                columns[count], ious[count] = j, iou(box, other)
                            count += 1
                    first += _STRIDE
                starts[i + 1] = count
                excess = max(excess + count - starts[i] - _MAX_OVERLAPS_A_BOX, 0)
                if excess > MAX_OVERLAPS_A_FRAME:
                    starts[-1] = -1
                    return starts, columns, ious
        if not filling:
            columns, ious = np.empty(count, np.int64), np.empty(count, np.float64)
    return starts, columns, ious


@fast
def _any_near(box: Box, values: Floats) -> bool:
    """Of the first _STRIDE boxes in a flat array. With no branch and a constant step, it runs in vectors."""
    near = 0
    for j in range(_STRIDE):
        near |= _touch(box, (values[4 * j], values[4 * j + 1], values[4 * j + 2], values[4 * j + 3]))
    return near != 0


@fast
def _touch(a: Box, b: Box) -> bool:
    return bool((b[0] < a[2]) & (a[0] < b[2]) & (b[1] < a[3]) & (a[1] < b[3]))


def refuse_pile(boxes: Floats) -> None:
    """Raise if one frame's rows, which start with a box, overlap in more than MAX_OVERLAPS_A_FRAME pairs."""
    if _is_pile(boxes.take(np.argsort(boxes[:, 0]), 0)):
        raise InputError(_PILED)


@compiled
def _is_pile(from_left: Floats) -> bool:
    count = 0
    for place in range(len(from_left)):
        box = from_left[place]
        for other in range(place + 1, len(from_left)):
            if not from_left[other, 0] < box[2]:
                break
            count += _touch(box, from_left[other])
        if count > MAX_OVERLAPS_A_FRAME:
            return True
    return False


def paired_iou(a: Floats, b: Floats) -> Floats:
    """IoU of (..., 4) boxes, which broadcast against each other."""
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared
    return np.asarray(shared / np.maximum(union, np.finfo(float).tiny))
