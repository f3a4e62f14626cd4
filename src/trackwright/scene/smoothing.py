"""Smooth paths, and their lengths. All paths are handled at once, as rows in order of path and then of time."""

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.scene.counting.shapes import Points, as_complex

_MAX_BANDWIDTH_STEPS = 300
"""The condition of the system grows with the fourth power of this."""
_SPIKE_STEPS = 5
"""With fewer frames than this in the time smoothed over, a spike may as well be a real turn."""
_JITTER_ROWS = 25
_STRIDE_IN_JITTERS = 2.5


def smooth(points: Floats, times: Floats, starts: Mask, seconds: float) -> Floats:
    """Points (N, 2) without what wobbles within about `seconds`. `starts` marks the first row of each path.

    This is a smoothing spline: it trades nearness to the points against acceleration, so steady motion is kept.
    """
    from scipy.linalg import solveh_banded

    if not seconds or len(points) < 3 or starts.all():
        return points
    steps, usual = np.where(starts[1:], np.inf, np.diff(times)), usual_step(times, starts)
    if usual < seconds / _SPIKE_STEPS:
        points = without_spikes(points, starts)
    before, after = (np.maximum(part / usual, 0.1) for part in (steps[:-1], steps[1:]))
    stiffness = min(seconds / 4 / usual, _MAX_BANDWIDTH_STEPS) ** 4 * 2 / (before + after)
    bend = 1 / before, -1 / before - 1 / after, 1 / after
    force = stiffness[:, None] * (bend[0][:, None] * points[:-2] + bend[1][:, None] * points[1:-1])
    force += (stiffness * bend[2])[:, None] * points[2:]
    bands, pull = np.zeros((3, len(points))), np.zeros_like(points)
    bands[0] = 1
    for first in range(3):
        rows = slice(first, len(points) - 2 + first)
        pull[rows] += bend[first][:, None] * force
        for second in range(first, 3):
            bands[second - first, rows] += stiffness * bend[first] * bend[second]
    # Solving for the correction keeps its precision where coordinates are large, as on a map grid.
    return np.asarray(points - solveh_banded(bands, pull, lower=True, overwrite_ab=True, check_finite=False))


def without_spikes(points: Floats, starts: Mask) -> Floats:
    """A running median of three, which leaves steady motion as it is. A path's last step may at most double."""
    firsts = np.flatnonzero(starts)
    lasts = np.append(firsts, len(points))[1:] - 1
    steady = points.copy()
    steady[1:-1] = _median(points[:-2], points[1:-1], points[2:])
    steady[firsts], steady[lasts] = points[firsts], points[lasts]
    long = lasts - firsts > 2
    for end, inward in (firsts[long], 1), (lasts[long], -1):
        near, far = steady[end + inward], steady[end + 2 * inward]
        steady[end] = _median(points[end], near, 3 * near - 2 * far)
    return steady


def usual_step(times: Floats, starts: Mask) -> float:
    steps = np.diff(times)[~starts[1:]]
    return float(np.median(steps[:: len(steps) // 10_000 + 1])) if len(steps) else np.inf


def jitter(points: Floats, smoothed: Floats, starts: Mask) -> Floats:
    """For each row, how far the points around it lie from the smooth path on average."""
    first, last = ends(starts)
    rows = np.arange(len(points))
    low, high = np.maximum(rows - _JITTER_ROWS, first), np.minimum(rows + _JITTER_ROWS, last) + 1
    total = np.append(0, np.cumsum(np.abs(as_complex(points - smoothed))))
    return np.asarray((total[high] - total[low]) / (high - low))


def travel(points: Floats, times: Floats, starts: Mask, jitters: Floats) -> tuple[Floats, Floats]:
    """Each row's distance from the start of its path, and its speed.

    A path is measured in strides that are longer than its jitter, so an object that stands still covers no ground.
    """
    if not len(points):
        return np.empty(0), np.empty(0)
    places, (first, last) = as_complex(points), ends(starts)
    rows = np.arange(len(points))
    corners = _stride_ends(places, np.where(starts | (rows == last), -1, _STRIDE_IN_JITTERS * jitters))
    strides = np.where(starts[corners[1:]], 0, np.abs(np.diff(places[corners])))
    clock = np.append(0, np.cumsum(np.where(starts[1:], 1, np.diff(times))))
    covered = np.interp(clock, clock[corners], np.append(0, np.cumsum(strides)))
    earlier, later = np.maximum(rows - 1, first), np.minimum(rows + 1, last)
    with np.errstate(invalid="ignore"):
        return covered - covered[first], (covered[later] - covered[earlier]) / (times[later] - times[earlier])


def ends(starts: Mask) -> tuple[Integers, Integers]:
    """For each row, the first and the last row of its path."""
    edges = np.append(np.flatnonzero(starts), len(starts))
    return np.repeat(edges[:-1], np.diff(edges)), np.repeat(edges[1:] - 1, np.diff(edges))


def changes(values: Integers) -> Mask:
    """The rows that differ from the one before, and the first."""
    return np.asarray(np.diff(values, prepend=values[:1] - 1) != 0)


def _median(a: Floats, b: Floats, c: Floats) -> Floats:
    return np.asarray(np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)))


def _stride_ends(places: Points, strides: Floats) -> Integers:
    """A million rows take less time in this loop than Numba takes to start."""
    found, anchor = [], 0j
    for row, (place, stride) in enumerate(zip(places.tolist(), strides.tolist(), strict=True)):
        if abs(place - anchor) > stride:
            found.append(row)
            anchor = place
    return np.array(found, np.int64)
