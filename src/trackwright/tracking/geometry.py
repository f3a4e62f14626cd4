"""Small arithmetic on shapes: boxes as centre x, centre y, width, height."""

import math

import numpy as np

from trackwright.core.arrays import Floats, Record
from trackwright.core.boxes import area, intersection
from trackwright.core.compiled import fast
from trackwright.tracking.state import HEIGHT, WIDTH, X, Y

Quad = tuple[float, float, float, float]


@fast
def quad(values: Floats) -> Quad:
    """Four numbers as a tuple, which compiled code keeps in registers."""
    return values[0], values[1], values[2], values[3]


@fast
def corners(shape: Quad) -> Quad:
    x, y, width, height = shape
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


@fast
def shape_of(box: Quad) -> Quad:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]


@fast
def overlap(a: Quad, b: Quad) -> float:
    """IoU."""
    shared = intersection(corners(a), corners(b))
    return shared / (a[WIDTH] * a[HEIGHT] + b[WIDTH] * b[HEIGHT] - shared)


@fast
def difference(a: Quad, b: Quad) -> Quad:
    """a - b, in units of their mean size."""
    per_width, per_height = 2 / (a[WIDTH] + b[WIDTH]), 2 / (a[HEIGHT] + b[HEIGHT])
    return (
        (a[X] - b[X]) * per_width,
        (a[Y] - b[Y]) * per_height,
        (a[WIDTH] - b[WIDTH]) * per_width,
        (a[HEIGHT] - b[HEIGHT]) * per_height,
    )


@fast
def ratio(a: Quad, b: Quad) -> Quad:
    return a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]


@fast
def squared(a: Quad) -> float:
    return a[0] * a[0] + a[1] * a[1] + a[2] * a[2] + a[3] * a[3]


@fast
def blend(a: Quad, b: Quad, share: float) -> Quad:
    """`share` of the way from a to b."""
    return (
        toward(a[0], b[0], share),
        toward(a[1], b[1], share),
        toward(a[2], b[2], share),
        toward(a[3], b[3], share),
    )


@fast
def toward(value: float, target: float, share: float) -> float:
    return value + share * (target - value)


@fast
def store(target: Floats, values: Quad) -> None:
    target[0], target[1], target[2], target[3] = values


@fast
def resized(size: float, change: float) -> float:
    """A width or height after an expected change, which is never more than half."""
    return min(max(size + change, size / 1.5), size * 1.5)


@fast
def contrast(a: float, b: float) -> float:
    """Near log(a / b) for like values, and within ±2 for any."""
    return 2 * (a - b) / (a + b)


@fast
def rough_log(value: float) -> float:
    """The logarithm of a positive number to within 0.01, from its bits, several times quicker than the exact one."""
    bits = np.float64(value).view(np.int64)
    fraction = (bits & (2**52 - 1)) / 2**52
    return float(0.693147 * ((bits >> 52) - 1023 + fraction + 0.346 * fraction * (1 - fraction)))


@fast
def pace(velocity: Quad, shape: Quad) -> float:
    """The root of a speed in box sizes, which sets the still well apart from the slow."""
    return math.sqrt(abs(velocity[X]) / shape[WIDTH] + abs(velocity[Y]) / shape[HEIGHT])


@fast
def share_in_view(shape: Quad, scene: Record) -> float:
    if scene.width == 0:
        return 1.0
    return intersection(corners(shape), (0.0, 0.0, scene.width, scene.height)) / area(corners(shape))


@fast
def edge_nearness(shape: Quad, scene: Record) -> tuple[float, float]:
    """Across and down: 1 for a box that touches the image's edge, and 0 from half a box away."""
    if scene.width == 0:
        return 0.0, 0.0
    left, top, right, bottom = corners(shape)
    across = min(left, scene.width - right) / shape[WIDTH]
    down = min(top, scene.height - bottom) / shape[HEIGHT]
    return max(1 - 2 * across, 0.0), max(1 - 2 * down, 0.0)
