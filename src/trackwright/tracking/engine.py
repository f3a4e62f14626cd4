"""The memory of one run of the compiled step."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Records
from trackwright.core.compiled import unchecked
from trackwright.core.errors import InputError
from trackwright.io.tensors import Arrays, flatten, restore
from trackwright.tracking.calibration import new_scene
from trackwright.tracking.inputs import FLOAT
from trackwright.tracking.motion import move_camera
from trackwright.tracking.policy import POLICY
from trackwright.tracking.room import new_room
from trackwright.tracking.state import SCENE, TRACK
from trackwright.tracking.step import NO_ROOM, step

NO_EMBEDDINGS = np.empty((0, 0), np.float32)
_FIRST_CAPACITY = 256


class Frame(NamedTuple):
    """The arguments of `Engine.advance`."""

    detections: Floats
    time: float
    embeddings: Floats = NO_EMBEDDINGS
    warp: Floats | None = None


@cache
def _direct_step() -> Callable[..., int]:
    room = new_room(np.empty(0, SCENE), np.empty(0, POLICY), np.empty(0, TRACK), NO_EMBEDDINGS)
    return unchecked(step, room, room.rows, NO_EMBEDDINGS, 0.0)


class Engine:
    """Runs `step` on checked input. Users' tracker, rewind and training all drive this one."""

    def __init__(self, policy: Records, fps: float, frame_size: tuple[int, int] | None) -> None:
        if not 0 < fps < math.inf:
            raise InputError(f"fps must be a positive number, not {fps}")
        if frame_size is not None and not (len(frame_size) == 2 and all(0 < side < math.inf for side in frame_size)):
            raise InputError(f"frame_size must be a positive width and height, not {frame_size}")
        self.policy, self._nominal_step = policy, 1 / fps
        self.scene = new_scene(fps, frame_size)
        self.tracks = np.zeros(0, TRACK)
        self.looks = NO_EMBEDDINGS
        self.reserve(_FIRST_CAPACITY)
        self._step = _direct_step()

    def reserve(self, capacity: int) -> None:
        tracks, looks = np.zeros(capacity, TRACK), np.zeros((capacity, self.looks.shape[1]), np.float32)
        tracks[: len(self.tracks)], looks[: len(self.looks)] = self.tracks, self.looks
        self.tracks, self.looks, self.room = tracks, looks, new_room(self.scene, self.policy, tracks, looks)
        rows = self.room.rows
        self._first_rows = cache(lambda count: rows[:count])

    def advance(
        self, detections: Floats, time: float, embeddings: Floats = NO_EMBEDDINGS, warp: Floats | None = None
    ) -> Floats:
        """Track a frame of (N, 5) or (N, 6) detections, with unit embeddings and the camera's motion.

        The rows returned are overwritten by the next call.
        """
        if warp is not None:
            move_camera(self.scene, self.tracks, warp)
        detections = np.ascontiguousarray(detections, FLOAT)  # The step does not check its arguments.
        if embeddings is not NO_EMBEDDINGS:
            embeddings = np.ascontiguousarray(embeddings, np.float32)
            if len(embeddings) and embeddings.shape[1] != self.looks.shape[1]:
                self.scene["looks"] = 0
                self.looks = np.zeros((len(self.tracks), embeddings.shape[1]), np.float32)
                self.room = self.room._replace(looks=self.looks)
        while (n_rows := self._step(self.room, detections, embeddings, time)) == NO_ROOM:
            self.reserve(2 * len(self.tracks))
        return self._first_rows(n_rows)

    def restart(self) -> None:
        """Forget the tracks and the time, and keep what has been learned about the footage."""
        for counter in ("time", "n_frames", "n_detections", "n_dropped", "n_tracks", "n_identities"):
            self.scene[counter] = 0
        self.scene["last_step"] = self._nominal_step

    def to_arrays(self) -> Arrays:
        count = self.scene["n_tracks"][0]
        return dict([*flatten(self.scene, "scene"), *flatten(self.tracks[:count], "tracks")], looks=self.looks[:count])

    def restore(self, arrays: Arrays) -> None:
        restore(self.scene, arrays, "scene")
        self.tracks, self.looks = np.zeros(len(arrays["looks"]), TRACK), arrays["looks"].astype(np.float32, "C")
        restore(self.tracks, arrays, "tracks")
        self.reserve(len(self.tracks) + _FIRST_CAPACITY)
