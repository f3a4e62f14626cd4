"""A pinhole camera. The world's z points up and the ground is z = 0; the camera's x, y, z are right, down, ahead."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Camera:
    """One view, or a batch of views along leading axes, such as a moving camera's frames. Points broadcast."""

    intrinsics: Floats
    """(..., 3, 3), in pixels."""
    rotation: Floats
    """(..., 3, 3), from the world's axes to the camera's."""
    position: Floats
    """(..., 3), in the world."""

    def __getitem__(self, views: Any) -> "Camera":
        return Camera(self.intrinsics[views], self.rotation[views], self.position[views])

    @property
    def matrix(self) -> Floats:
        """(..., 3, 4): from homogeneous world points to homogeneous pixels."""
        turned = self.intrinsics @ self.rotation
        return np.concatenate([turned, -turned @ self.position[..., None]], axis=-1)

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """The pixels (..., 2) of world points (..., 3), and their depths, which are negative behind the camera."""
        matrix = self.matrix
        x, y, depth = (
            sum(matrix[..., row, axis] * points[..., axis] for axis in range(3)) + matrix[..., row, 3]
            for row in range(3)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.stack([x / depth, y / depth], axis=-1), depth

    def to_ground(self, pixels: Floats) -> Floats:
        """The ground points (..., 2) seen at pixels (..., 2); NaN at and above the horizon."""
        inverse = np.linalg.inv(self.intrinsics @ self.rotation)
        rays = inverse[..., 0] * pixels[..., :1] + inverse[..., 1] * pixels[..., 1:] + inverse[..., 2]
        reach = self.position[..., 2:] / np.where(rays[..., 2:] < -1e-9, -rays[..., 2:], np.nan)
        return np.asarray(self.position[..., :2] + reach * rays[..., :2])
