"""The targets of `tracktor` and `motdt`: their motion, their looks and their life cycle."""

from dataclasses import dataclass, field

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.methods.common import centres, sizes
from trackwright.tracking.state import State

_POSITION_NOISE, _VELOCITY_NOISE = 1 / 20, 1 / 8
"""MOTDT's filter: the first in box heights, and the second as a share of the first."""
_LOOK_RATE = 0.1


@dataclass(eq=False)
class Target:
    box: Floats
    look: Floats
    """A running mean of its embeddings, or zeros."""
    number: int
    """Of the frame in which it was last followed."""
    state: State = State.ACTIVE
    id: int = -1
    detection: int = -1
    """The detection that it has in this frame, or -1."""
    score: float = 0.0
    """Of its last detection, as that was given."""
    class_id: float = 0.0
    class_lead: int = 0
    run: int = 0
    """MOTDT's L: the frames for which it has been followed without a break."""
    undetected: int = 0
    """MOTDT's L_trk: how many of those have passed since its last detection."""
    shape: Floats = field(init=False)
    """With `velocity` and `covariance`, a Kalman filter on centre and size, whose axes share one covariance."""
    velocity: Floats = field(default_factory=lambda: np.zeros(4))
    covariance: Floats = field(default_factory=lambda: np.diag([2.0, 10 * _VELOCITY_NOISE]) ** 2)

    def __post_init__(self) -> None:
        self.shape = _shape(self.box)

    @property
    def filtered(self) -> Floats:
        return np.concatenate([self.shape[:2] - self.shape[2:] / 2, self.shape[:2] + self.shape[2:] / 2])

    def predict(self, n_frames: int, warp: Floats | None) -> None:
        """Move `box` and the filter with the camera, and on at a steady speed."""
        self.detection, shape = -1, _shape(self.box)
        if warp is not None:
            for moved in (shape, self.shape):
                moved[:2], moved[2:] = warp[:, :2] @ moved[:2] + warp[:, 2], moved[2:] * np.hypot(*warp[0, :2])
        if self.state is State.LOST:
            self.velocity[2:] = 0
        step = n_frames * self.velocity
        self.box = np.concatenate([shape[:2] + step[:2] - shape[2:] / 2, shape[:2] + step[:2] + shape[2:] / 2])
        self.shape += np.concatenate([step[:2], np.maximum(step[2:], -self.shape[2:] / 2)])
        motion = np.array([[1, n_frames], [0, 1]])
        self.covariance = motion @ self.covariance @ motion.T + n_frames * np.diag([1, _VELOCITY_NOISE**2])

    def surprise(self, boxes: Floats) -> Floats:
        """The squared Mahalanobis distance of each box."""
        errors = (_shape(boxes) - self.shape) / (_POSITION_NOISE * self.shape[3])
        return np.asarray((errors**2).sum(-1) / (self.covariance[0, 0] + 1))

    def follow(self, box: Floats, number: int) -> None:
        gain, error = self.covariance[0] / (self.covariance[0, 0] + 1), _shape(box) - self.shape
        self.shape += gain[0] * error
        self.velocity += gain[1] * error
        self.covariance -= np.outer(gain, self.covariance[0])
        self.box, self.number, self.run, self.undetected = box, number, self.run + 1, self.undetected + 1
        if self.state is State.LOST:
            self.state = State.TRACKED

    def see(self, look: Floats) -> None:
        self.look = self.look + _LOOK_RATE * (look - self.look) if self.look.any() else look

    def take(self, detection: int, detections: Floats) -> None:
        """A second detection proves the target. Its class is chosen by Boyer and Moore's vote."""
        self.detection, self.undetected, (self.score, class_id) = detection, 0, detections[detection, 4:]
        self.class_lead += 1 if class_id == self.class_id else -1
        if self.class_lead < 0:
            self.class_id, self.class_lead = class_id, 1
        if self.run:
            self.state = State.TRACKED

    def lose(self) -> None:
        self.state, self.run = State.INACTIVE if self.state is State.ACTIVE else State.LOST, 0


def boxes_of(targets: list[Target]) -> Floats:
    return np.array([target.box for target in targets]).reshape(-1, 4)


def without(rows: Integers, taken: Integers | list[int]) -> Integers:
    return rows[~np.isin(rows, taken)]


def _shape(boxes: Floats) -> Floats:
    return np.concatenate([centres(boxes), sizes(boxes)], -1)
