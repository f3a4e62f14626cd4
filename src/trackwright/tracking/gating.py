"""Which boxes are near enough to matter to each other.

Pairs are first listed and then worked through, in loops of their own, since most of the time of a small frame
would otherwise go to branches that the processor guessed wrongly.
"""

import math

import numpy as np

from trackwright.core.arrays import Floats, Mask, Record, Records
from trackwright.core.boxes import intersection
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.geometry import corners, rough_log, sizes, squared
from trackwright.tracking.lanes import BLOCK, Quad, block, quad
from trackwright.tracking.state import HEIGHT, WIDTH, X, Y
from trackwright.tracking.strips import Strips, is_valid, list_pairs, within

MOST_PAIRS_A_TRACK = 6
LEAST_SCORE = -4.0
"""A pair with a lower geometric score is outside the gate."""
COPY_IOU = 0.9
"""A box that overlaps a better one this much is a copy, and plays no part."""
_WIDEST_GATE = 5.0
_CLASS_CHANGE_COST = 2.0
_PAIRS_A_BATCH = 256
SPARE_PAIRS = _PAIRS_A_BATCH + 4
"""The room that a list of pairs needs beyond MOST_PAIRS_A_TRACK for each track and sighting."""


@compiled
def are_valid(detections: Floats) -> Mask:
    """Which rows can be tracked: those of finite numbers, with a width and a height."""
    valid = np.empty(len(detections), np.bool_)
    for index in range(len(detections)):
        valid[index] = is_valid(detections[index])
    return valid


@fast
def compare_sightings(sightings: Records, strips: Strips, pairs: Records) -> None:
    """Note how each box overlaps the others. The wider box of two finds the narrower. `pairs` is scratch."""
    shapes, listed = strips.shapes, 0
    for place in range(len(sightings)):
        shape = quad(sightings[place].shape)
        start, stop = within(strips, shape[X], shape[WIDTH])
        while start < stop:
            widths, heights = block(shapes[WIDTH, start:]), block(shapes[HEIGHT, start:])
            across = 2 * abs(block(shapes[X, start:]) - shape[X]) < widths + shape[WIDTH]
            down = 2 * abs(block(shapes[Y, start:]) - shape[Y]) < heights + shape[HEIGHT]
            later = -1 << min(max(place + 1 - start, 0), BLOCK)
            narrower = (widths < shape[WIDTH]) | (widths <= shape[WIDTH]) & later
            listed = list_pairs(pairs, listed, place, start, across & down & narrower)
            start += BLOCK
        if listed > _PAIRS_A_BATCH or place == len(sightings) - 1:
            for pair in pairs[:listed]:
                a, b = sightings[pair.track], sightings[pair.sighting]
                shared = intersection(corners(quad(a.shape)), corners(quad(b.shape)))
                if shared > 0:
                    _note_overlap(a, b, pair.sighting, shared)
                    _note_overlap(b, a, pair.track, shared)
            listed = 0
    for place in range(len(sightings)):
        if sightings[place].quality.outdone > COPY_IOU:
            shapes[X, place] = math.inf  # No gate finds it there.


@fast
def _note_overlap(sighting: Record, other: Record, other_place: int, shared: float) -> None:
    own_area = sighting.shape[WIDTH] * sighting.shape[HEIGHT]
    iou = shared / (own_area + other.shape[WIDTH] * other.shape[HEIGHT] - shared)
    quality = sighting.quality
    if iou > COPY_IOU and (sighting.score, other.index) > (other.score, sighting.index):
        return  # The other is a mere copy of this one.
    better = other.score >= sighting.score
    lower = 2 * other.shape[Y] + other.shape[HEIGHT] > 2 * sighting.shape[Y] + sighting.shape[HEIGHT]
    quality.outdone = max(quality.outdone, np.float32(iou * better))
    quality.enclosed = max(quality.enclosed, np.float32(shared / own_area * better))
    quality.covered = max(quality.covered, np.float32(shared / own_area * lower))
    sighting.neighbour += (other_place - sighting.neighbour) * (iou > sighting.crowding)
    sighting.crowding = max(sighting.crowding, iou)


@fast
def cover(shape: Quad, sightings: Records, strips: Strips) -> tuple[float, float, float]:
    """What hides a box: its share behind sightings that stand lower, its share inside any, and the best IoU."""
    own_area = shape[WIDTH] * shape[HEIGHT]
    behind = inside = best_iou = 0.0
    start, stop = within(strips, shape[X], 3 * shape[WIDTH])
    for sighting in sightings[start:stop]:
        other = quad(sighting.shape)
        shared = intersection(corners(shape), corners(other))
        inside = max(inside, shared)
        best_iou = max(best_iou, shared / (own_area + other[WIDTH] * other[HEIGHT] - shared))
        behind += shared * (corners(other)[3] > corners(shape)[3])
    return min(behind / own_area, 1.5), inside / own_area, best_iou


@fast
def find_pairs(tracks: Records, sightings: Records, strips: Strips, pairs: Records) -> int:
    """List each track's likeliest sightings with their geometric scores, track by track, and count them."""
    shapes, count, listed = strips.shapes, 0, 0
    for row in range(len(tracks)):
        track = tracks[row]
        track.best, track.second, track.best_sighting = LEAST_SCORE, LEAST_SCORE, -1
        shape = quad(track.predicted)
        least = 0.5 + 1.5 * (track.hits == 1)  # A new track may be moving at any speed.
        reach_x = shape[WIDTH] * min(least + 4 * track.spread[X], _WIDEST_GATE)
        reach_y = shape[HEIGHT] * min(least + 4 * track.spread[Y], _WIDEST_GATE)
        start, stop = within(strips, shape[X], reach_x)
        while True:
            across = abs(block(shapes[X, start:]) - shape[X]) <= reach_x
            down = abs(block(shapes[Y, start:]) - shape[Y]) <= reach_y
            listed = list_pairs(pairs, listed, row, start, across & down)
            start += BLOCK
            if start >= stop:
                break
        if listed - count > _PAIRS_A_BATCH or row == len(tracks) - 1:
            _score(pairs[count:listed], tracks, sightings)
            count = listed = _keep_likeliest(pairs, count, listed)
    for sighting in sightings:
        sighting.best = sighting.second = LEAST_SCORE
    for pair in pairs[:count]:
        track, sighting = tracks[pair.track], sightings[pair.sighting]
        track.best_sighting += (pair.sighting - track.best_sighting) * (pair.score > track.best)
        track.best, track.second = top_two(track.best, track.second, pair.score)
        sighting.best, sighting.second = top_two(sighting.best, sighting.second, pair.score)
    return count


@fast
def _score(pairs: Records, tracks: Records, sightings: Records) -> None:
    """The log likelihood of Student's t: its heavy tails forgive a sudden turn."""
    for pair in pairs:
        track, sighting = tracks[pair.track], sightings[pair.sighting]
        shape, predicted = quad(sighting.shape), quad(track.predicted)
        pair.distance = squared((shape - predicted) / (sizes(shape + predicted) * quad(track.spread)))
        pair.score = track.prior - _CLASS_CHANGE_COST * (sighting.class_id != track.class_id)
    for pair in pairs:
        pair.score -= 3 * rough_log(1 + pair.distance)


@fast
def _keep_likeliest(pairs: Records, count: int, listed: int) -> int:
    """Close up `pairs[count:listed]` around those that are worth keeping, and return where they end."""
    first, row = count, -1
    for pair in pairs[count:listed]:
        first, row = max(first, count * (pair.track != row)), pair.track
        count = offer(pairs, first, count, row, pair.sighting, pair.score)
    return count


@fast
def offer(pairs: Records, first: int, count: int, row: int, column: int, score: float) -> int:
    """Add a pair to its row's `pairs[first:count]`, or let it replace the weakest. Returns the new count."""
    if count - first < MOST_PAIRS_A_TRACK:
        pair = pairs[np.uint64(count)]
        pair.track, pair.sighting, pair.score = row, column, score
        return count + (score > LEAST_SCORE)
    slot, least = first, math.inf
    for place in range(first, count):
        slot, least = slot + (place - slot) * (pairs[place].score < least), min(least, pairs[place].score)
    if score > least:
        pairs[slot].sighting, pairs[slot].score = column, score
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
    odds = (1 + 3 * unseen) * (1 + 2 * (track.misses > 0)) * (1 + 2 / track.hits)
    return 4.0 - rough_log(track.spread[X] * track.spread[Y] * odds)
