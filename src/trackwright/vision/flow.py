"""Median flow: where a box went, from a grid of points followed forward and back."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image, Mask, Records
from trackwright.core.compiled import compiled

FLOW = np.dtype(
    [
        ("shift", "f8", 2),  # of the box's centre, in box sizes
        ("scale", "f8"),
        ("error", "f8", 5),  # the median forward-backward error in tile pixels: whole box, left, right, top, bottom
        ("likeness", "f8"),  # the median correlation of the patches round each point
    ]
)
"""How the content of one tile's box moved into another tile. NaN where no point could be followed."""

_TILES_A_CALL = 64
_WINDOW = 8
"""OpenCV follows a window of 8 pixels as quickly as one of 4."""
_PATCH = 10
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


class Tiling(NamedTuple):
    """How a box is cut out and followed. Pairs are across, then down."""

    box: tuple[int, int]
    """The size that every box is scaled to."""
    tile: tuple[int, int]
    """The size of the cut, which has the box at its centre."""
    points: tuple[int, int] = (1, 1)
    levels: int = 0
    """Of the pyramid, above the tile itself. Each doubles the motion that can be followed."""


_WIDE = Tiling(box=(64, 64), tile=(192, 192), points=(10, 10), levels=3)
_QUICK = Tiling(box=(24, 32), tile=(56, 56), points=(4, 5), levels=1)
_MOST_ERROR, _LEAST_LIKENESS = 3.0, 0.5


def follow_box(image: Image, box: Floats, next_image: Image) -> Floats | None:
    """Where `box` (x1, y1, x2, y2) is in the next image, or None if it cannot be followed. Images are BGR or grey."""
    box = np.asarray(box, float)
    if not (np.isfinite(box).all() and (box[2:] > box[:2]).all()):
        return None
    before, after = (as_grey(cut(picture, box, _WIDE))[None] for picture in (image, next_image))
    flow = median_flow(before, after, _WIDE)
    followed = flow["error"][0, 0] < _MOST_ERROR and flow["likeness"][0] > _LEAST_LIKENESS
    return moved(box, flow)[0] if followed else None


def follow_boxes(image: Image, boxes: Floats, next_image: Image, expected: Floats) -> Floats:
    """How far each box moved into the next image, quickly. One that cannot be followed moves as `expected`, (N, 2)."""
    if not len(boxes):
        return expected
    before, after = (
        np.array([as_grey(cut(picture, box, _QUICK)) for box in places])
        for picture, places in ((image, boxes), (next_image, boxes + np.tile(expected, 2)))
    )
    flow = median_flow(before, after, _QUICK)
    followed = (flow["error"][:, :1] < _MOST_ERROR) & np.isfinite(flow["shift"])
    return np.asarray(expected + np.where(followed, flow["shift"] * (boxes[:, 2:] - boxes[:, :2]), 0))


def as_grey(image: Image) -> Image:
    return image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def cut(image: Image, box: Floats, tiling: Tiling) -> Image:
    """The tile round `box`. It is sampled at twice its size and then halved, so that large boxes do not alias."""
    x1, y1, x2, y2 = box.tolist()
    (width, height), across, down = tiling.tile, (x2 - x1) / tiling.box[0] / 2, (y2 - y1) / tiling.box[1] / 2
    left, top = (x1 + x2 - 1) / 2 - across * (width - 0.5), (y1 + y2 - 1) / 2 - down * (height - 0.5)
    to_image, flags = np.array([[across, 0, left], [0, down, top]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(image, to_image, (2 * width, 2 * height), flags=flags)
    return np.asarray(cv2.resize(large, tiling.tile, interpolation=cv2.INTER_AREA), np.uint8)


def median_flow(before: Image, after: Image, tiling: Tiling) -> Records:
    """The `FLOW` of each pair of grey tiles, (N, height, width)."""
    flows = np.empty(len(before), FLOW)
    for start in range(0, len(before), _TILES_A_CALL):
        batch = slice(start, start + _TILES_A_CALL)
        _flow_batch(before[batch], after[batch], tiling, flows[batch])
    return flows


def moved(boxes: Floats, flows: Records) -> Floats:
    """The boxes that the flows found, given those that their second tiles were cut round."""
    size = boxes[..., 2:] - boxes[..., :2]
    centre, half = boxes[..., :2] + size * (0.5 + flows["shift"]), size * flows["scale"][..., None] / 2
    return np.concatenate([centre - half, centre + half], -1)


def _flow_batch(before: Image, after: Image, tiling: Tiling, flows: Records) -> None:
    """The tiles are stacked into one tall image, so that OpenCV follows all their points in one call."""
    grid, halves = _grid(tiling)
    width, height = tiling.tile
    first, second = before.reshape(-1, width), after.reshape(-1, width)
    origins = (np.arange(len(before))[:, None, None] * (0, height)).astype(np.float32)
    starts = (grid + origins).reshape(-1, 2)

    def follow(source: Image, target: Image, points: Floats) -> tuple[Floats, Mask]:
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            source, target, points, points.copy(), winSize=(_WINDOW, _WINDOW), maxLevel=tiling.levels, criteria=_STOP
        )
        return np.asarray(ends, np.float32), found.reshape(len(before), -1) > 0

    ends, found = follow(first, second, starts)
    returns, returned = follow(second, first, ends)
    errors = np.hypot(*(returns - starts).T).reshape(found.shape)
    ends = ends.reshape(len(before), -1, 2) - origins
    found &= returned & ((ends >= _PATCH / 2) & (ends < (width - _PATCH / 2 - 1, height - _PATCH / 2 - 1))).all(2)
    likeness = _correlations(before, after, grid, ends, found)

    errors = np.where(found, errors, np.nan)
    flows["error"] = _median(np.where(halves, errors[:, None], np.nan))
    flows["likeness"] = _median(likeness)
    kept = (errors <= flows["error"][:, :1]) & (likeness >= flows["likeness"][:, None])
    ends = np.where(kept[..., None], ends, np.nan)
    one, other = _pairs(len(grid))
    places, homes = ends.view(np.complex64)[..., 0], grid.view(np.complex64)[:, 0]
    flows["scale"] = _median(np.abs(places[:, one] - places[:, other]) / np.abs(homes[one] - homes[other]))
    centre = grid.mean(0)
    shifts = ends - centre - flows["scale"][:, None, None] * (grid - centre)
    flows["shift"] = _median(shifts.transpose(0, 2, 1)) / tiling.box


@cache
def _grid(tiling: Tiling) -> tuple[Floats, Mask]:
    """The points in a tile, and which of them are in the whole box and in each of its halves."""
    x, y = np.meshgrid(*((np.arange(count) + 0.5) / count - 0.5 for count in tiling.points))
    x, y = x.ravel(), y.ravel()
    # The sides of a box are mostly background.
    points = np.column_stack([0.75 * x, 0.95 * y]) * tiling.box + np.subtract(tiling.tile, 1) / 2
    return points.astype(np.float32), np.array([x == x, x < 0, x > 0, y < 0, y > 0])


@cache
def _pairs(count: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(count, 1)


def _median(values: Floats) -> Floats:
    """Along the last axis, skipping NaN. `nanmedian` is many times slower on small arrays."""
    ordered = np.sort(values.reshape(-1, values.shape[-1]))
    count, rows = np.count_nonzero(ordered == ordered, axis=1), np.arange(len(ordered))
    return np.asarray((ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2).reshape(values.shape[:-1])


@compiled
def _correlations(before: Image, after: Image, starts: Floats, ends: Floats, found: Mask) -> Floats:
    """The normalised cross-correlation of the patches round each point's start and end."""
    result = np.empty(found.shape, np.float32)
    for tile in range(len(before)):
        for point in range(len(starts)):
            result[tile, point] = np.nan
            if not found[tile, point]:
                continue
            x0, y0 = int(starts[point, 0]) + 1 - _PATCH // 2, int(starts[point, 1]) + 1 - _PATCH // 2
            x1 = x0 + round(ends[tile, point, 0] - starts[point, 0])
            y1 = y0 + round(ends[tile, point, 1] - starts[point, 1])
            sum_a = sum_b = sum_aa = sum_bb = sum_ab = np.int64(0)
            for y in range(_PATCH):
                for x in range(_PATCH):
                    a, b = np.int64(before[tile, y0 + y, x0 + x]), np.int64(after[tile, y1 + y, x1 + x])
                    sum_a, sum_b = sum_a + a, sum_b + b
                    sum_aa, sum_bb, sum_ab = sum_aa + a * a, sum_bb + b * b, sum_ab + a * b
            spread = float(_PATCH**2 * sum_aa - sum_a**2) * float(_PATCH**2 * sum_bb - sum_b**2)
            result[tile, point] = (_PATCH**2 * sum_ab - sum_a * sum_b) / (spread**0.5 + 1e-9)
    return result
