"""Overlap of boxes. A box is x1, y1, x2, y2, and its width is x2 - x1."""

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.compiled import compiled, inner

Box = Floats | tuple[float, float, float, float]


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


@compiled
def overlaps(a: Floats, a_edges: Integers, b: Floats, b_edges: Integers) -> tuple[Integers, Integers, Floats]:
    """Every overlapping pair of boxes that share a frame, as a sparse matrix for `assign`.

    Frame f holds `a[a_edges[f]:a_edges[f + 1]]`, and likewise for `b`; both are (N, 4). Returns
    `starts, columns, ious`: box i of `a` overlaps the boxes `columns[starts[i]:starts[i + 1]]` of `b`.
    """
    starts = np.zeros(len(a) + 1, np.int64)
    columns, ious = np.empty(0, np.int64), np.empty(0, np.float64)
    for filling in range(2):  # The first sweep only counts.
        count = 0
        for frame in range(len(a_edges) - 1):
            for i in range(a_edges[frame], a_edges[frame + 1]):
                box = (a[i, 0], a[i, 1], a[i, 2], a[i, 3])
                for j in range(b_edges[frame], b_edges[frame + 1]):
                    other = (b[j, 0], b[j, 1], b[j, 2], b[j, 3])
                    if intersection(box, other) > 0:
                        if filling:
                            columns[count], ious[count] = j, iou(box, other)
                        count += 1
                starts[i + 1] = count
        if not filling:
            columns, ious = np.empty(count, np.int64), np.empty(count, np.float64)
    return starts, columns, ious


def paired_iou(a: Floats, b: Floats) -> Floats:
    """IoU of (..., 4) boxes, which broadcast against each other."""
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared
    return np.asarray(shared / np.maximum(union, np.finfo(float).tiny))
