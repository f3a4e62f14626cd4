"""A frame's boxes sorted across the image, so that the ones near a place are found in time linear in their number."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.compiled import fast
from trackwright.tracking.geometry import shape_of
from trackwright.tracking.lanes import BLOCK, quad, store
from trackwright.tracking.state import HEIGHT, WIDTH, X, Y, record

_LARGEST_COORDINATE = 1e9
_LAYOUT = record(left="f8", per_pixel="f8", last_strip="f8")


class Strips(NamedTuple):
    """Sightings are stored by the upright strip of the image that holds their centre."""

    layouts: Records
    starts: Integers
    shapes: Floats
    """(4, N): the sightings' shapes again, to be read a block at a time. Past the last, x is infinite."""


def room_for_strips(n_boxes: int) -> Strips:
    return Strips(np.zeros(1, _LAYOUT), np.zeros(n_boxes + 3, np.int64), np.zeros((4, n_boxes + BLOCK)))


@fast
def is_valid(row: Floats) -> bool:
    sized = (row[2] - row[0] > 1 / _LARGEST_COORDINATE) & (row[3] - row[1] > 1 / _LARGEST_COORDINATE)
    near = abs(row[0]) + abs(row[1]) + abs(row[2]) + abs(row[3]) < _LARGEST_COORDINATE
    return bool(sized & near & (abs(row[4]) < math.inf) & (abs(row[-1]) < math.inf))


@fast
def _strip(strips: Strips, x: float) -> int:
    layout = strips.layouts[0]
    return np.uint32(min(layout.last_strip, max(0.0, (x - layout.left) * layout.per_pixel)))  # type: ignore[return-value]


@fast
def sort_sightings(detections: Floats, sightings: Records, strips: Strips) -> int:
    """Copy the valid detections into `sightings`, by a counting sort, and return their number."""
    layout, starts, shapes = strips.layouts[0], strips.starts[: len(detections) + 3], strips.shapes
    left, right = math.inf, -math.inf
    for row in detections:
        if is_valid(row):
            left, right = min(left, row[0]), max(right, row[2])
    layout.left, layout.per_pixel, layout.last_strip = left, len(detections) / (right - left), len(detections)
    for strip in range(len(starts)):
        starts[strip] = 0
    for row in detections:
        if is_valid(row):
            starts[_strip(strips, (row[0] + row[2]) / 2) + 2] += 1
    count = 0
    for strip in range(len(starts)):
        count = starts[strip] = count + starts[strip]
    for index in range(len(detections)):
        row = detections[index]
        if is_valid(row):
            shape, strip = shape_of(quad(row)), _strip(strips, (row[0] + row[2]) / 2) + 1
            place = np.uint32(starts[strip])
            starts[strip] += 1
            shapes[X, place], shapes[Y, place] = shape[X], shape[Y]
            shapes[WIDTH, place], shapes[HEIGHT, place] = shape[WIDTH], shape[HEIGHT]
            sighting = sightings[place]
            store(sighting.shape, shape)
            sighting.score, sighting.class_id, sighting.index = row[4], row[5] if len(row) > 5 else 0.0, index
            sighting.quality.outdone = sighting.quality.enclosed = sighting.quality.covered = 0.0
            sighting.neighbour, sighting.crowding, sighting.track, sighting.fit = -1, 0.0, -1, 0.0
    for beyond in range(BLOCK):
        shapes[X, count + beyond] = math.inf
    return count


@fast
def within(strips: Strips, x: float, reach: float) -> tuple[int, int]:
    """The start and stop of the sightings whose centres may be within `reach` of x."""
    return strips.starts[_strip(strips, x - reach)], strips.starts[_strip(strips, x + reach) + 1]


@fast
def list_pairs(pairs: Records, count: int, row: int, first: int, bits: int) -> int:
    """Append a pair for each bit that is set, bit 0 being column `first`. Returns the new count.

    Four pairs are written whether they count or not, which is quicker than a branch that cannot be foreseen.
    """
    while True:
        for _ in range(4):
            pair = pairs[np.uint64(count)]
            pair.track, pair.sighting = row, first + trailing_zeros(bits)
            count, bits = count + (bits != 0), bits & (bits - 1)
        if not bits:
            return count
