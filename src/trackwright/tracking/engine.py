"""The memory of one run of the compiled step."""

import numpy as np

from trackwright.core.arrays import Floats, Records
from trackwright.tracking.calibration import new_scene
from trackwright.tracking.gating import MOST_PAIRS_A_TRACK
from trackwright.tracking.motion import move_camera
from trackwright.tracking.policy import CONTEST, VERDICT
from trackwright.tracking.state import TRACK
from trackwright.tracking.step import NO_ROOM, step

NO_EMBEDDINGS = np.empty((0, 0), np.float32)


class Engine:
    """Runs `step` on checked input. Users' tracker, rewind and training all drive this one."""

    def __init__(self, policy: Records, fps: float, frame_size: tuple[int, int] | None) -> None:
        self.policy = policy
        self.scene = new_scene(fps, frame_size)
        self.tracks = np.zeros(0, TRACK)
        self.looks = NO_EMBEDDINGS
        self.reserve(64)

    def reserve(self, capacity: int) -> None:
        extra = capacity - len(self.tracks)
        self.tracks = np.concatenate([self.tracks, np.zeros(extra, TRACK)], dtype=TRACK)
        self.looks = np.pad(self.looks, ((0, extra), (0, 0)))
        self._contests = np.empty(capacity * MOST_PAIRS_A_TRACK, CONTEST)
        self._verdicts = np.empty(capacity, VERDICT)
        self._rows = np.empty((capacity, 8))

    def advance(
        self, detections: Floats, time: float, embeddings: Floats = NO_EMBEDDINGS, warp: Floats | None = None
    ) -> Floats:
        """Track a frame of contiguous float64 detections, with float32 unit embeddings and the camera's motion.

        The rows returned are overwritten by the next call.
        """
        if warp is not None:
            move_camera(self.scene, self.tracks, warp)
        if embeddings is not NO_EMBEDDINGS and embeddings.shape[1] != self.looks.shape[1]:
            self.looks = np.zeros((len(self.tracks), embeddings.shape[1]), np.float32)
        while True:
            n_rows = step(
                self.scene, self.tracks, self.looks, self.policy, self._contests, self._verdicts, self._rows,
                detections, embeddings, time,
            )  # fmt: skip
            if n_rows != NO_ROOM:
                return self._rows[:n_rows]
            self.reserve(2 * len(self.tracks))

    @property
    def contests(self) -> Records:
        """The links that the network judged in the last frame."""
        return self._contests[: self.scene["n_contests"][0]]

    @property
    def verdicts(self) -> Records:
        """The boxes that the networks judged in the last frame."""
        return self._verdicts[: self.scene["n_verdicts"][0]]
