"""Small arithmetic on shapes: boxes as centre x, centre y, width, height."""

import math

import numpy as np

from trackwright.core.arrays import Record
from trackwright.core.boxes import area, intersection
from trackwright.core.compiled import fast
from trackwright.tracking.lanes import Quad, clamped, four
from trackwright.tracking.state import HEIGHT, WIDTH, X, Y


@fast
def sizes(shape: Quad) -> Quad:
    """The size along each of a shape's axes."""
    return four(shape[WIDTH], shape[HEIGHT], shape[WIDTH], shape[HEIGHT])


@fast
def corners(shape: Quad) -> Quad:
    return four(shape[X], shape[Y], shape[X], shape[Y]) + sizes(shape) * four(-0.5, -0.5, 0.5, 0.5)


@fast
def shape_of(box: Quad) -> Quad:
    return four((box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1])


@fast
def overlap(a: Quad, b: Quad) -> float:
    """IoU."""
    shared = intersection(corners(a), corners(b))
    return float(shared / (a[WIDTH] * a[HEIGHT] + b[WIDTH] * b[HEIGHT] - shared))


@fast
def difference(a: Quad, b: Quad) -> Quad:
    """a - b, in units of their mean size."""
    return 2 * (a - b) / sizes(a + b)


@fast
def squared(a: Quad) -> float:
    squares = a * a
    return float((squares[0] + squares[2]) + (squares[1] + squares[3]))


@fast
def toward(value: Quad | float, target: Quad | float, share: float) -> Quad:
    """`share` of the way from one number or shape to another."""
    return value + share * (target - value)


@fast
def moved(shape: Quad, change: Quad) -> Quad:
    """A shape after an expected change, which never changes a size by more than half."""
    anywhere = four(math.inf, math.inf, 0, 0)
    return clamped(shape + change, shape * (1 / 1.5) - anywhere, shape * 1.5 + anywhere)


@fast
def contrast(a: float, b: float) -> float:
    """Near log(a / b) for like values, and within ±2 for any."""
    return 2 * (a - b) / (a + b)


@fast
def rough_log(value: float) -> float:
    """The logarithm of a positive number to within 0.01, from its bits, several times quicker than the exact one."""
    bits = np.float64(value).view(np.int64)
    fraction = np.int64(bits & (2**52 - 1) | 1023 << 52).view(np.float64) - 1
    return float(0.693147 * ((bits >> 52) - 1023 + fraction + 0.346 * fraction * (1 - fraction)))


@fast
def pace(velocity: Quad, shape: Quad) -> float:
    """The root of a speed in box sizes, which sets the still well apart from the slow."""
    speed = abs(velocity) / sizes(shape)
    return math.sqrt(speed[X] + speed[Y])


@fast
def share_in_view(shape: Quad, scene: Record) -> float:
    if scene.width == 0:
        return 1.0
    return intersection(corners(shape), four(0, 0, scene.width, scene.height)) / area(corners(shape))


@fast
def edge_nearness(shape: Quad, scene: Record) -> tuple[float, float]:
    """Across and down: 1 for a box that touches the image's edge, and 0 from half a box away."""
    if scene.width == 0:
        return 0.0, 0.0
    margins = (four(0, 0, scene.width, scene.height) - corners(shape)) * four(-1, -1, 1, 1) / sizes(shape)
    across, down = min(margins[0], margins[2]), min(margins[1], margins[3])
    return max(1 - 2 * across, 0.0), max(1 - 2 * down, 0.0)
