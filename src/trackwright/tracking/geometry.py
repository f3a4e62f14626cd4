"""Small arithmetic on shapes: boxes as centre x, centre y, width, height."""

from trackwright.core.arrays import Floats, Record
from trackwright.core.boxes import area, intersection
from trackwright.core.compiled import inner
from trackwright.tracking.state import HEIGHT, WIDTH, X, Y

Quad = tuple[float, float, float, float]


@inner
def quad(values: Floats) -> Quad:
    """Four numbers as a tuple, which compiled code keeps in registers."""
    return values[0], values[1], values[2], values[3]


@inner
def corners(shape: Quad) -> Quad:
    x, y, width, height = shape
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


@inner
def shape_of(box: Quad) -> Quad:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]


@inner
def overlap(a: Quad, b: Quad) -> float:
    """IoU."""
    shared = intersection(corners(a), corners(b))
    return shared / (a[WIDTH] * a[HEIGHT] + b[WIDTH] * b[HEIGHT] - shared)


@inner
def difference(a: Quad, b: Quad) -> Quad:
    """a - b, in units of their mean size."""
    per_width, per_height = 2 / (a[WIDTH] + b[WIDTH]), 2 / (a[HEIGHT] + b[HEIGHT])
    return (
        (a[X] - b[X]) * per_width,
        (a[Y] - b[Y]) * per_height,
        (a[WIDTH] - b[WIDTH]) * per_width,
        (a[HEIGHT] - b[HEIGHT]) * per_height,
    )


@inner
def ratio(a: Quad, b: Quad) -> Quad:
    return a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]


@inner
def squared(a: Quad) -> float:
    return a[0] * a[0] + a[1] * a[1] + a[2] * a[2] + a[3] * a[3]


@inner
def blend(a: Quad, b: Quad, share: float) -> Quad:
    """`share` of the way from a to b."""
    return (
        toward(a[0], b[0], share),
        toward(a[1], b[1], share),
        toward(a[2], b[2], share),
        toward(a[3], b[3], share),
    )


@inner
def toward(value: float, target: float, share: float) -> float:
    return value + share * (target - value)


@inner
def store(target: Floats, values: Quad) -> None:
    target[0], target[1], target[2], target[3] = values


@inner
def contrast(a: float, b: float) -> float:
    """Near log(a / b) for like values, and within ±2 for any."""
    return 2 * (a - b) / (a + b)


@inner
def share_in_view(shape: Quad, scene: Record) -> float:
    if scene.width == 0:
        return 1.0
    return intersection(corners(shape), (0.0, 0.0, scene.width, scene.height)) / area(corners(shape))


@inner
def edge_nearness(shape: Quad, scene: Record) -> tuple[float, float]:
    """Across and down: 1 for a box that touches the image's edge, and 0 from half a box away."""
    if scene.width == 0:
        return 0.0, 0.0
    left, top, right, bottom = corners(shape)
    across = min(left, scene.width - right) / shape[WIDTH]
    down = min(top, scene.height - bottom) / shape[HEIGHT]
    return max(1 - 2 * across, 0.0), max(1 - 2 * down, 0.0)
