"""What ties a video's pixels to the ground, which is the plane z = 0 of a world in metres."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.camera import Camera
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike
from trackwright.scene.cameras.lens import Lens, LensModel

MIN_PIXELS_BELOW_HORIZON = 10
"""Any nearer, and an error of one pixel changes the distance by more than a tenth."""
_DEGREES_FROM_ORIGIN = 500
"""In spans of the view. In metres it would be under 36 cm across, and measured from far away."""
_COARSE_METRES = 0.2
"""A pixel at the bottom of a frame covers less, unless it is filmed from hundreds of metres."""
_MAP_ORIGIN_STEPS = 100_000
"""Coordinates that lie this many pixels' worth from their origin are a map's."""
_SMALL_FRAME = 640, 480
_LARGE_FRAME = 1920, 2160
"""Its bottom lies below the horizon of any upright footage."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration(ABC):
    """`frames` (N,) count from 1, and matter only to a camera that moves."""

    frame_size: tuple[int, int] | None = None
    """Width and height of the images that it was made for, if known."""
    fps: float | None = None
    """The rate of the footage that it was made for, if known."""

    @abstractmethod
    def to_ground(self, pixels: Floats, frames: Integers | None = None) -> Floats:
        """The ground points (N, 2) at pixels (N, 2). NaN near or above the horizon, and in frames without a pose."""

    @abstractmethod
    def to_image(self, points: Floats, frames: Integers | None = None) -> Floats:
        """The pixels (N, 2) of world points (N, 3). NaN behind the camera, and in frames without a pose."""

    @abstractmethod
    def _stretched(self, scale: Floats) -> Self:
        """For pixels that the (3, 3) `scale` has been applied to."""

    def pose(self, frame: int = 1) -> Camera | None:
        """The camera in a frame, without its lens distortion, if the calibration has one."""
        return None

    def has_pose(self, frames: Integers) -> Mask:
        """Whether each frame can be put on the ground."""
        return np.ones(len(frames), bool)

    def for_size(self, frame_size: tuple[int, int] | None, rescaled: bool = False) -> Self:
        """The calibration for footage of this size, which may differ from its own only if it was `rescaled`."""
        scale = rescaling("The calibration is", self.frame_size, frame_size, rescaled)
        return replace(self._stretched(np.diag([*scale, 1])), frame_size=frame_size or self.frame_size)


@dataclass(frozen=True, eq=False)
class Homography(Calibration):
    """A fixed camera of which only the view of the ground is known, so `to_image` gives NaN where z is not 0."""

    matrix: Floats
    """(3, 3), from pixels to the ground, signed so that the third coordinate is positive below the horizon."""

    @classmethod
    def upright(cls, values: ArrayLike, frame_size: tuple[int, int] | None = None) -> Self:
        """From a matrix of either sign. The ground is on the side of the horizon where the frame's bottom is."""
        if np.size(values) != 9:
            raise InputError(f"a homography is three rows of three numbers, and this has {np.size(values)}.")
        matrix = np.asarray(values, float).reshape(3, 3)
        # Set against the size of its terms, the determinant does not depend on the units of either plane.
        terms = np.abs(matrix[0] * np.roll(matrix[1], -1) * np.roll(matrix[2], -2)).sum()
        if not np.isfinite(matrix).all() or not abs(np.linalg.det(matrix)) > 1e-12 * terms:
            raise InputError("the homography lacks a number or is singular: it maps the whole image onto one line.")
        _refuse_inverse(matrix, [frame_size] if frame_size else [_SMALL_FRAME, _LARGE_FRAME])
        width, height = frame_size or _LARGE_FRAME
        found = cls(matrix if matrix[2] @ [width / 2, height, 1] > 0 else -matrix)
        refuse_degrees(found.to_ground(np.array([[width / 2, height], [width / 2, height / 2], [0, height]])))
        return found

    def to_ground(self, pixels: Floats, frames: Integers | None = None) -> Floats:
        return _apply(self.matrix, pixels, MIN_PIXELS_BELOW_HORIZON)

    def to_image(self, points: Floats, frames: Integers | None = None) -> Floats:
        return np.where(points[:, 2:] == 0, _apply(np.linalg.inv(self.matrix), points), np.nan)

    def _stretched(self, scale: Floats) -> Self:
        return replace(self, matrix=self.matrix @ np.linalg.inv(scale))


@dataclass(frozen=True, eq=False)
class Pinhole(Calibration):
    """A camera with a lens, and one pose or a pose for each of some frames."""

    camera: Camera
    """One view, or with `frames` a batch of one for each. A batch may share one (3, 3) of intrinsics."""
    distortion: Floats = field(default_factory=lambda: np.zeros(5))
    """OpenCV's k1, k2, p1, p2, k3 and so on, unless `lens_model` says otherwise: see `Lens`."""
    frames: Integers | None = None
    """The frames that have a pose, ascending. None for a fixed camera."""
    lens_model: LensModel = "opencv"

    def to_ground(self, pixels: Floats, frames: Integers | None = None) -> Floats:
        views, intrinsics = self._views(frames), self._cameras.intrinsics
        ideal = self._lens.undistort(_apply(np.linalg.inv(intrinsics)[views], pixels))
        to_ground = self._homographies[views]
        return self._where_posed(_apply(to_ground, _apply(intrinsics[views], ideal), MIN_PIXELS_BELOW_HORIZON), frames)

    def to_image(self, points: Floats, frames: Integers | None = None) -> Floats:
        camera = self._cameras[self._views(frames)]
        ideal, depth = replace(camera, intrinsics=np.eye(3)).project(points)
        ideal[~(depth > 0)] = np.nan
        return self._where_posed(_apply(camera.intrinsics, self._lens.distort(ideal)), frames)

    def pose(self, frame: int = 1) -> Camera | None:
        frames = np.array([frame])
        return self._cameras[np.ravel(self._views(frames))[0]] if self.has_pose(frames)[0] else None

    def has_pose(self, frames: Integers) -> Mask:
        return super().has_pose(frames) if self.frames is None else self.frames[self._views(frames)] == frames

    def _stretched(self, scale: Floats) -> Self:
        return replace(self, camera=replace(self.camera, intrinsics=scale @ self.camera.intrinsics))

    @cached_property
    def _lens(self) -> Lens:
        return Lens(self.distortion, self.lens_model)

    @cached_property
    def _cameras(self) -> Camera:
        """Always a batch."""
        rotation = self.camera.rotation.reshape(-1, 3, 3)
        intrinsics = np.broadcast_to(self.camera.intrinsics, rotation.shape)
        return Camera(intrinsics, rotation, self.camera.position.reshape(-1, 3))

    @cached_property
    def _homographies(self) -> Floats:
        """From undistorted pixels to the ground. A camera that lies in the ground sees none of it."""
        cameras = self._cameras
        rays = np.linalg.inv(cameras.intrinsics @ cameras.rotation)
        height = cameras.position[:, 2:, None]
        below = np.concatenate([cameras.position[:, :2, None], np.ones_like(height)], axis=1)
        return np.asarray((height * np.diag([1, 1, 0]) @ rays - below * rays[:, 2:]) * np.sign(height))

    def _views(self, frames: Integers | None) -> Integers | int:
        if self.frames is None:
            return 0
        if frames is None:
            raise InputError("This camera moves, so each point needs its frame.")
        return np.searchsorted(self.frames, frames).clip(max=len(self.frames) - 1)

    def _where_posed(self, points: Floats, frames: Integers | None) -> Floats:
        if frames is not None:
            points[~self.has_pose(frames)] = np.nan
        return points


def read_calibration(
    path: PathLike,
    frame_size: tuple[int, int] | None = None,
    rescaled: bool = False,
    name: str | None = None,
    tracks: Tracks | None = None,
) -> Calibration:
    """The camera in a file or in a COLMAP model's folder, for footage of `frame_size`.

    `name` picks one video of a model that holds several. The people in `tracks` scale a model that has no scale.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    # The readers build on this module, and are imported when needed.
    if path.is_dir():
        from trackwright.scene.cameras.colmap import read_colmap_calibration

        return read_colmap_calibration(path, frame_size, rescaled, name, tracks)
    from trackwright.scene.cameras.files import read_camera_file

    return read_camera_file(path, frame_size).for_size(frame_size, rescaled)


def as_calibration(
    camera: Calibration | PathLike,
    frame_size: tuple[int, int] | None,
    rescaled: bool,
    name: str | None,
    tracks: Tracks | None = None,
) -> Calibration:
    if isinstance(camera, Calibration):
        return camera.for_size(frame_size, rescaled)
    return read_calibration(camera, frame_size, rescaled, name, tracks)


def rescaling(subject: str, made: tuple[int, int] | None, given: tuple[int, int] | None, rescaled: bool) -> Floats:
    """The factors in x and y from pixels of the size that something was `made` for to those of the size `given`."""
    if rescaled and given is None:
        raise InputError("--rescaled needs the size of the frames: name the footage with --source.")
    if rescaled and made is None:
        raise InputError(f"{subject} for images of no stated size, so --rescaled cannot tell by how much.")
    if made is None or given is None:
        return np.ones(2)
    if tuple(made) != tuple(given) and not rescaled:
        raise InputError(
            f"{subject} for images of {made[0]}x{made[1]}, but the footage is {given[0]}x{given[1]}. "
            "If the footage is the same view, resized and not cropped, add --rescaled."
        )
    return np.asarray(np.divide(given, made))


def refuse_degrees(ground: Floats) -> None:
    """Points (N, 2) that span a view. Longitudes and latitudes are tiny steps, far from the origin."""
    ground = ground[np.isfinite(ground).all(1)]
    if len(ground) > 1 and np.ptp(ground, axis=0).max() * _DEGREES_FROM_ORIGIN < np.abs(ground).max() <= 180:
        raise InputError(
            "the ground's coordinates look like longitude and latitude. They must be metres, as on a UTM grid."
        )


def _refuse_inverse(matrix: Floats, frame_sizes: list[tuple[int, int]]) -> None:
    """Taken the wrong way round, a homography makes a pixel cover metres, and its inverse far less."""
    # For each size: the pixels beside and below the middle of the bottom edge, and then that one.
    probes = np.array([[[width / 2, height, 1]] for width, height in frame_sizes]) + np.diag([1, 1, 0])
    with np.errstate(all="ignore"):
        both = probes @ np.array([matrix, np.linalg.inv(matrix)]).mT[:, None]
        places = both[..., :2] / both[..., 2:]
        step, inverse_step = np.linalg.norm(places[:, :, :2] - places[:, :, 2:], axis=3).max(2).min(1)
    if step > max(_COARSE_METRES, 2 * inverse_step, np.abs(places[0]).max() / _MAP_ORIGIN_STEPS):
        raise InputError(
            f"by this homography the nearest pixels cover {step:.2g} m each, so it seems to map the ground to pixels, "
            "or to use a smaller unit. It must map pixels to metres: invert or scale it. "
            "If the view is that coarse, give ground points."
        )


def _apply(matrix: Floats, points: Floats, margin: float = 0) -> Floats:
    """Points (N, 2) through (3, 3) or (N, 3, 3). NaN unless they are `margin` before the line sent to infinity."""
    u, v = points[:, 0], points[:, 1]
    x, y, w = (matrix[..., row, 0] * u + matrix[..., row, 1] * v + matrix[..., row, 2] for row in range(3))
    w = np.where(w > margin * np.hypot(matrix[..., 2, 0], matrix[..., 2, 1]), w, np.nan)
    return np.column_stack([x / w, y / w])
