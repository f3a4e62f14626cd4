"""Which boxes are near enough to matter to each other, found in time linear in their number."""

import math
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask, Record, Records
from trackwright.core.boxes import intersection
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.geometry import Quad, corners, difference, quad, ratio, rough_log, shape_of, squared, store
from trackwright.tracking.state import HEIGHT, WIDTH, X, Y

MOST_PAIRS_A_TRACK = 6
LEAST_SCORE = -4.0
"""A pair with a lower geometric score is outside the gate."""
COPY_IOU = 0.9
"""A box that overlaps a better one this much is a copy, and plays no part."""
_WIDEST_GATE = 5.0
_CLASS_CHANGE_COST = 2.0
_LARGEST_COORDINATE = 1e9


class Strips(NamedTuple):
    """Sightings are stored by the upright strip of the image that holds their centre."""

    left: float
    per_pixel: float
    starts: Integers


@fast
def _is_valid(row: Floats) -> bool:
    sized = row[2] - row[0] > 1 / _LARGEST_COORDINATE and row[3] - row[1] > 1 / _LARGEST_COORDINATE
    near = abs(row[0]) + abs(row[1]) + abs(row[2]) + abs(row[3]) < _LARGEST_COORDINATE
    return bool(sized and near and math.isfinite(row[4]) and math.isfinite(row[-1]))


@compiled
def are_valid(detections: Floats) -> Mask:
    """Which rows can be tracked: those of finite numbers, with a width and a height."""
    valid = np.empty(len(detections), np.bool_)
    for index in range(len(detections)):
        valid[index] = _is_valid(detections[index])
    return valid


@fast
def _strip(strips: Strips, x: float) -> int:
    return int(min(max((x - strips.left) * strips.per_pixel, 0.0), len(strips.starts) - 3))


@fast
def sort_sightings(detections: Floats, sightings: Records) -> Strips:
    """Copy the valid detections into `sightings`, by a counting sort. `starts[-1]` is their number."""
    left, right = math.inf, -math.inf
    for row in detections:
        if _is_valid(row):
            left, right = min(left, row[0]), max(right, row[2])
    strips = Strips(left, len(detections) / (right - left), np.zeros(len(detections) + 3, np.int64))
    starts = strips.starts
    for row in detections:
        if _is_valid(row):
            starts[_strip(strips, (row[0] + row[2]) / 2) + 2] += 1
    for strip in range(2, len(starts)):
        starts[strip] += starts[strip - 1]
    for index in range(len(detections)):
        row = detections[index]
        if _is_valid(row):
            strip = _strip(strips, (row[0] + row[2]) / 2) + 1
            sighting = sightings[starts[strip]]
            starts[strip] += 1
            store(sighting.shape, shape_of(quad(row)))
            sighting.score, sighting.class_id, sighting.index = row[4], row[5] if len(row) > 5 else 0.0, index
            sighting.quality.outdone = sighting.quality.enclosed = sighting.quality.covered = 0.0
            sighting.neighbour, sighting.crowding, sighting.track, sighting.fit = -1, 0.0, -1, 0.0
    return strips


@fast
def within(strips: Strips, x: float, reach: float) -> range:
    """The sightings whose centres may be within `reach` of x."""
    if strips.starts[-1] == 0:
        return range(0, 0)
    return range(strips.starts[_strip(strips, x - reach)], strips.starts[_strip(strips, x + reach) + 1])


@fast
def compare_sightings(sightings: Records, strips: Strips) -> None:
    """Note how each box overlaps the others. The wider box of two finds the narrower."""
    for first in range(len(sightings)):
        a = sightings[first]
        shape = quad(a.shape)
        for second in within(strips, shape[X], shape[WIDTH]):
            b = sightings[second]
            shared = intersection(corners(shape), corners(quad(b.shape)))
            narrower = (b.shape[WIDTH] < shape[WIDTH]) | ((b.shape[WIDTH] == shape[WIDTH]) & (second > first))
            if narrower & (shared > 0):
                _note_overlap(a, b, second, shared)
                _note_overlap(b, a, first, shared)


@fast
def _note_overlap(sighting: Record, other: Record, other_place: int, shared: float) -> None:
    own_area = sighting.shape[WIDTH] * sighting.shape[HEIGHT]
    iou = shared / (own_area + other.shape[WIDTH] * other.shape[HEIGHT] - shared)
    quality = sighting.quality
    if iou > COPY_IOU and (sighting.score, other.index) > (other.score, sighting.index):
        return  # The other is a mere copy of this one.
    if other.score >= sighting.score:
        quality.outdone, quality.enclosed = max(quality.outdone, iou), max(quality.enclosed, shared / own_area)
    if 2 * other.shape[Y] + other.shape[HEIGHT] > 2 * sighting.shape[Y] + sighting.shape[HEIGHT]:
        quality.covered = max(quality.covered, shared / own_area)
    if iou > sighting.crowding:
        sighting.neighbour, sighting.crowding = other_place, iou


@fast
def cover(shape: Quad, sightings: Records, strips: Strips) -> tuple[float, float, float]:
    """What hides a box: its share behind sightings that stand lower, its share inside any, and the best IoU."""
    own_area = shape[WIDTH] * shape[HEIGHT]
    behind = inside = best_iou = 0.0
    for place in within(strips, shape[X], 3 * shape[WIDTH]):
        other = quad(sightings[place].shape)
        shared = intersection(corners(shape), corners(other))
        if shared > 0:
            inside = max(inside, shared)
            best_iou = max(best_iou, shared / (own_area + other[WIDTH] * other[HEIGHT] - shared))
            behind += shared * (corners(other)[3] > corners(shape)[3])
    return min(behind / own_area, 1.5), inside / own_area, best_iou


@fast
def find_pairs(tracks: Records, sightings: Records, strips: Strips, pairs: Records) -> int:
    """List each track's likeliest sightings with their geometric scores, track by track, and count them."""
    for sighting in sightings:
        sighting.best = sighting.second = LEAST_SCORE
    count = 0
    for row in range(len(tracks)):
        track, first = tracks[row], count
        shape, spread = quad(track.predicted), quad(track.spread)
        least = 2.0 if track.hits == 1 else 0.5  # A new track may be moving at any speed.
        reach_x = shape[WIDTH] * min(least + 4 * spread[X], _WIDEST_GATE)
        reach_y = shape[HEIGHT] * min(least + 4 * spread[Y], _WIDEST_GATE)
        for column in within(strips, shape[X], reach_x):
            sighting = sightings[column]
            if max(abs(sighting.shape[Y] - shape[Y]) - reach_y, abs(sighting.shape[X] - shape[X]) - reach_x) > 0:
                continue
            if sighting.quality.outdone > COPY_IOU:
                continue
            # The log likelihood of Student's t: its heavy tails forgive a sudden turn.
            distance = squared(ratio(difference(quad(sighting.shape), shape), spread))
            score = track.prior - 3 * rough_log(1 + distance / 4)
            score -= _CLASS_CHANGE_COST * (sighting.class_id != track.class_id)
            count = offer(pairs, first, count, row, column, score)
        track.best = track.second = LEAST_SCORE
        track.best_sighting = -1
        for place in range(first, count):
            pair = pairs[place]
            sighting = sightings[pair.sighting]
            if pair.score > track.best:
                track.best_sighting = pair.sighting
            track.best, track.second = top_two(track.best, track.second, pair.score)
            sighting.best, sighting.second = top_two(sighting.best, sighting.second, pair.score)
    return count


@fast
def offer(pairs: Records, first: int, count: int, row: int, column: int, score: float) -> int:
    """Add a pair to its row's `pairs[first:count]`, or let it replace the weakest. Returns the new count."""
    slot, least = count, LEAST_SCORE
    if count - first == MOST_PAIRS_A_TRACK:
        least = math.inf
        for place in range(first, count):
            if pairs[place].score < least:
                slot, least = place, pairs[place].score
    if score > least:
        pairs[slot].track, pairs[slot].sighting, pairs[slot].score = row, column, score
        return max(count, slot + 1)
    return count


@fast
def top_two(best: float, second: float, value: float) -> tuple[float, float]:
    return max(best, value), max(second, min(best, value))


@fast
def lead(value: float, best: float, second: float) -> float:
    """How far `value` is ahead of its best rival, given the top two of a list that holds it."""
    return value - (second if value >= best else best)


@fast
def link_prior(track: Record, scene: Record) -> float:
    """The geometric score of a perfect fit: lower for a vague, young or long-lost track."""
    unseen = max(scene.time - track.last_time - scene.interval, 0.0)
    odds = (1 + 3 * unseen) * (3 if track.misses else 1) * (1 + 2 / track.hits)
    return 4.0 - rough_log(track.spread[X] * track.spread[Y] * odds)
