"""Where one camera sees each track on the ground, and how surely, in a form that can be compared between cameras."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from trackwright.core.arrays import Floats, Integers
from trackwright.core.tables import Tracks
from trackwright.scene.cameras.calibration import Calibration
from trackwright.scene.inputs import by_track, feet
from trackwright.scene.lift import SMOOTH_SECONDS, lift
from trackwright.scene.smoothing import changes, smooth

_FOOT_ERROR = 0.035
"""Of a box's bottom edge, in heights of the box."""
_BODY_ERROR = 0.35
"""In sizes. Each camera sees another side of an object, and no calibration is exact."""
_ROOM = 50
"""The ground that an object has to itself, in squares of its size."""
MAX_EVIDENCE_AGAINST = 4.0
_WALKING_PACE = 2.0
"""In sizes a second."""
_TEMPO_RANGE = 0.2, 8.0
_MAX_GAP_SECONDS = 1.0
_MAX_GAP_STEPS = 2.5


class Sightings(NamedTuple):
    """Rows in order of track and then of time. Lengths scale with `size`, so bees and lorries are judged alike."""

    id: Integers
    time: Floats
    place: Floats
    """(N, 2), in metres."""
    error: Floats
    """(N, 2, 2): the covariance of `place`, which is long in the direction that the camera looks."""
    size: Floats
    """The width of the box, on the ground."""
    row: Integers
    """In the view's tracks."""

    def rows(self, chosen: np.ndarray) -> "Sightings":
        return Sightings(*(column[chosen] for column in self))

    def later(self, seconds: float) -> "Sightings":
        return self._replace(time=self.time + seconds)

    def slowed(self, factor: float) -> "Sightings":
        return self._replace(time=self.time * factor)

    def every(self, step: float) -> "Sightings":
        """Interpolated to the multiples of `step` seconds, except across long gaps."""
        ahead = np.diff(self.time, append=self.time[-1:])
        goes_on = np.roll(~changes(self.id), -1)
        if goes_on.any():
            goes_on &= ahead <= max(_MAX_GAP_SECONDS, _MAX_GAP_STEPS * float(np.median(ahead[goes_on])))
        first = np.ceil(self.time / step - 1e-6).astype(np.int64)
        stop = np.where(goes_on, np.roll(first, -1), np.floor(self.time / step + 1e-6).astype(np.int64) + 1)
        row, tick = ranges(first, stop)
        share = (tick * step - self.time[row]) / np.where(goes_on, ahead, 1)[row]
        place = self.place[row] + share[:, None] * (self.place[row + goes_on[row]] - self.place[row])
        return self.rows(row)._replace(time=tick * step, place=place)


class Witness(NamedTuple):
    """What one view saw."""

    tracks: Tracks
    time: Floats
    """For each row of `tracks`."""
    sightings: Sightings
    start: float = 0.0
    """The time of frame 1."""

    def later(self, seconds: float) -> "Witness":
        return Witness(self.tracks, self.time + seconds, self.sightings.later(seconds), self.start + seconds)


def witness(
    tracks: Tracks, calibration: Calibration, fps: float, times: Floats | None = None, overhead: bool = False
) -> Witness:
    """`times` are those of frames 1, 2 and so on, where they are not even."""
    lifted = lift(
        tracks,
        calibration,
        fps=fps,
        times=times,
        frame_size=calibration.frame_size,
        smooth_seconds=0,
        overhead=overhead,
    )
    width, height = (tracks.box[:, 2:] - tracks.box[:, :2]).T
    foot, still = feet(tracks.box, overhead), np.zeros(len(tracks))
    here, beside, nearer = (
        calibration.to_ground(foot + np.column_stack(shift), tracks.frame)
        for shift in ((still, still), (0.1 * width, still), (still, _FOOT_ERROR * height))
    )
    size, depth = np.linalg.norm(beside - here, axis=1) / 0.1, nearer - here
    error = depth[:, :, None] * depth[:, None] + np.eye(2) * (_BODY_ERROR * size[:, None, None]) ** 2
    rows = by_track(tracks.id, tracks.frame)
    usable = lifted.placed & np.isfinite(error).all((1, 2)) & (size > 0)
    sightings = Sightings(tracks.id, lifted.time, lifted.position[:, :2], error, size, np.arange(len(tracks)))
    return Witness(tracks, lifted.time, sightings.rows(rows[usable[rows]]))


def tempo(views: Sequence[Sightings]) -> float:
    """How many times faster than walking people the objects move, for their size.

    Durations for matching are set for walkers. This carries them over to cattle, cars and time-lapse footage.
    """
    return float(np.clip((pace(views) or _WALKING_PACE) / _WALKING_PACE, *_TEMPO_RANGE))


def pace(views: Sequence[Sightings]) -> float:
    """The usual speed in sizes a second, or 0 if nothing moves."""
    strides: list[Floats] = [np.empty(0)]
    seconds = strides.copy()
    for view in views:
        starts = changes(view.id)
        path = smooth(view.place, view.time, starts, SMOOTH_SECONDS)
        strides.append((np.linalg.norm(np.diff(path, axis=0), axis=1) / view.size[1:])[~starts[1:]])
        seconds.append(np.diff(view.time)[~starts[1:]])
    stride = np.concatenate(strides)
    if not stride.any():
        return 0.0
    # Weighted by the ground covered, so that those who stand do not count.
    return float(np.quantile(stride / np.concatenate(seconds), 0.5, weights=stride, method="inverted_cdf"))


def evidence(a: Sightings, b: Sightings) -> Floats:
    """Row for row, the logarithm of how much likelier one object is than two."""
    (x, y), error = (a.place - b.place).T, a.error + b.error
    xx, xy, yy = error[:, 0, 0], error[:, 0, 1], error[:, 1, 1]
    determinant = xx * yy - xy**2
    squared = (yy * x**2 - 2 * xy * x * y + xx * y**2) / determinant
    ratio = np.log(_ROOM * a.size * b.size / (2 * np.pi * np.sqrt(determinant))) - squared / 2
    return np.asarray(np.maximum(ratio, -MAX_EVIDENCE_AGAINST))


def meetings(a: Sightings, b: Sightings, step: float) -> tuple[Integers, Integers]:
    """The rows of `a` and of `b`, both taken `every` step, that may well show one object at one time."""
    if not len(a.id) or not len(b.id):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    reach = 4 * np.quantile(np.append(a.size, b.size), 0.9)
    trees = [KDTree(np.column_stack([side.place, side.time / step * 2 * reach])) for side in (a, b)]
    near = trees[0].sparse_distance_matrix(trees[1], reach, output_type="ndarray")
    near = near[evidence(a.rows(near["i"]), b.rows(near["j"])) > 0]
    return near["i"], near["j"]


def ranges(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """The numbers of every range one after another, and before them which range each is from."""
    counts = (stops - starts).clip(0)
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (starts - np.cumsum(counts) + counts)[which]
