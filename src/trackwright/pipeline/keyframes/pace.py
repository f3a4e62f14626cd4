"""How often the detector has to run."""

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.tracking.tracker import Tracker

_FIRST_SECONDS = 0.1
_BEARABLE_SURPRISE = 0.09
"""How far a typical object may be from where steady motion would have taken it, in box sizes."""
_EVIDENCE = 4
"""With this many objects in view, a keyframe moves the interval half of the way that it suggests."""


class Pace:
    """Tracks the keyframes online, and brings them closer together when the objects surprise the tracker."""

    def __init__(self, fps: float, frame_size: tuple[int, int] | None, longest_seconds: float) -> None:
        self._scout = Tracker(fps, frame_size)
        self._frame_seconds, self._longest = 1 / fps, longest_seconds
        self._interval, self._time = _FIRST_SECONDS, 0.0
        self._objects: dict[float, tuple[Floats, Floats | None]] = {}
        """The centre and velocity of each identity in the last keyframe, as a still camera would see them."""

    def is_due(self, time: float) -> bool:
        return time - self._time >= self._interval - self._frame_seconds / 2

    def update(self, detections: Floats, image: Image, time: float, camera: Floats) -> None:
        """Take in a keyframe. `camera` is how far the picture has shifted since the first."""
        rows = self._scout.update(detections, image, time)
        surprises = self._surprises(rows[rows[:, 7] >= 0], max(time - self._time, 1e-6), camera)
        if surprises:
            weight = len(surprises) / (len(surprises) + _EVIDENCE)
            change = (_BEARABLE_SURPRISE / max(float(np.median(surprises)), 1e-3)) ** weight
        elif len(detections):  # Something has appeared, and nothing tells how fast it is.
            change = 0.5 if self._objects else 0.25
        else:
            change = 1.5
        self._interval = min(max(self._interval * min(change, 2), self._frame_seconds), self._longest)
        self._time = time

    def _surprises(self, rows: Floats, elapsed: float, camera: Floats) -> list[float]:
        before, self._objects, surprises = self._objects, {}, []
        for row in rows:
            centre, velocity = (row[:2] + row[2:4]) / 2 - camera, None
            if row[4] in before:
                last_centre, last_velocity = before[row[4]]
                velocity = (centre - last_centre) / elapsed
                if last_velocity is not None:
                    size = np.sqrt((row[2:4] - row[:2]).prod())
                    surprises.append(float(np.hypot(*(velocity - last_velocity)) * elapsed / size))
            self._objects[row[4]] = centre, velocity
        # One track ending as another begins is most likely a link that the interval was too long for.
        n_broken = min(len(before.keys() - self._objects.keys()), len(self._objects.keys() - before.keys()))
        return surprises + [1.0] * n_broken
