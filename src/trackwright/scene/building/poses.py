"""A moving camera's pose in every frame, from its poses in keyframes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from trackwright.core.arrays import Floats, Integers
from trackwright.core.camera import Camera
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cameras.lens import Lens

_LEAST_CORNERS = 8
_MAX_ERROR = 0.004
"""In focal lengths: about two pixels of a small video."""


def interpolated(keys: Pinhole, frames: Integers) -> Pinhole:
    """Turning and travelling evenly between the frames of `keys`, and standing still before and after them."""
    known, camera = keys.frames, keys.camera
    assert known is not None
    within = frames.clip(known[0], known[-1])
    earlier = np.searchsorted(known, within, "right") - 1
    turns = Slerp(known, Rotation.from_matrix(camera.rotation))(within).as_matrix() if len(known) > 1 else None
    position = np.column_stack([np.interp(within, known, axis) for axis in camera.position.T])
    rotation = camera.rotation[earlier] if turns is None else turns
    return replace(keys, camera=Camera(camera.intrinsics[earlier], rotation, position), frames=frames)


def every_frame(keys: Pinhole, paths: Sequence[tuple[int, Floats]], length: int, max_gap: float) -> Pinhole:
    """`paths` has the number and `Keyframe.paths` of all keyframes, of which `keys` has the poses of some.

    A gap that keyframes without a pose leave is bridged if it is at most `max_gap` frames long.
    """
    assert keys.frames is not None
    if len(paths) == 1:
        return replace(keys, camera=keys.camera[0], frames=None)
    whole = interpolated(keys, np.arange(1, length + 1))
    camera, lens, known = whole.camera, Lens(keys.distortion, keys.lens_model), np.zeros(length, bool)
    placed = keys.frames.tolist()
    for earlier, later in zip(placed, [*placed[1:], placed[-1]], strict=True):
        known[earlier - 1 : later if later - earlier <= max_gap else earlier] = True
    for (earlier, _), (later, path) in zip(paths, [*paths[1:], (length, np.empty((1, 0, 2)))], strict=True):
        if earlier not in placed:
            continue
        start = max(earlier, later - len(path) + 1)
        still, moving = slice(earlier - 1, start - (start == later in placed)), slice(start - 1, later)
        camera.rotation[still], camera.position[still] = camera.rotation[earlier - 1], camera.position[earlier - 1]
        known[still] = True
        if later in placed and later - start > 1:
            (fx, _, cx), (_, fy, cy), _ = camera.intrinsics[0]
            seen = lens.undistort((path.reshape(-1, 2) - [cx, cy]) / [fx, fy]).reshape(path.shape)
            ends = replace(keys, camera=camera[[start - 1, later - 1]], frames=np.array([start, later]))
            between = _followed(interpolated(ends, np.arange(start, later + 1)).camera, seen[start - later - 1 :])
            camera.rotation[moving], camera.position[moving], known[moving] = between.rotation, between.position, True
    return replace(whole, camera=camera[known], frames=np.flatnonzero(known) + 1)


def _followed(even: Camera, seen: Floats) -> Camera:
    """Correct poses that were interpolated between two known ones by the corners `seen` (frames, corners, 2) in all.

    A hand shakes far faster than keyframes come, and half a degree moves far feet by metres. Corners are placed by
    inverse depth, which also suits those at infinity and a camera that only turns.
    """
    baseline = max(float(np.linalg.norm(even.position[-1] - even.position[0])), 1e-12)
    sight = np.dstack([seen, np.ones(seen.shape[:2])])[:, np.isfinite(seen).all((0, 2))]
    rays, last = sight[0] @ even.rotation[0], sight[-1] @ even.rotation[-1]
    rotation, travel = even.rotation, (even.position - even.position[0]) / baseline
    lever = np.cross(last, travel[-1])
    nearness = (np.cross(last, rays) * lever).sum(1) / ((lever**2).sum(1) + 1e-9)
    miss = np.linalg.norm(np.cross(last, rays - nearness[:, None] * travel[-1]), axis=1)
    sound = (miss < _MAX_ERROR) & (nearness > -_MAX_ERROR)
    if sound.sum() < _LEAST_CORNERS:
        return even
    rays, nearness, seen = rays[sound], nearness[sound, None], sight[:, sound, :2]
    stiffness = np.diag([1e-9] * 3 + [_MAX_ERROR**2] * 3)
    for scale in (50, 5, 1, 0.3, 0.3):
        points = (rays - nearness * travel[:, None]) @ rotation.mT
        error = seen - points[..., :2] / points[..., 2:]
        slope = np.concatenate([np.broadcast_to(np.eye(2), (*seen.shape, 2)), -seen[..., None]], -1)
        slope = slope / points[..., 2:, None]
        by_turn, by_travel = np.cross(points[:, :, None], slope), -nearness[..., None] * (slope @ rotation[:, None])
        jacobian = np.concatenate([by_turn, by_travel], -1).reshape(len(seen), -1, 6)
        weight = (1 / (1 + (error**2).sum(-1) / (scale * _MAX_ERROR) ** 2)).repeat(2, 1)
        weighted = jacobian.mT * weight[:, None]
        step = np.linalg.solve(weighted @ jacobian + stiffness, weighted @ error.reshape(len(seen), -1, 1))[..., 0]
        step[[0, -1]] = 0
        rotation, travel = Rotation.from_rotvec(step[:, :3]).as_matrix() @ rotation, travel + step[:, 3:]
    return Camera(even.intrinsics, rotation, even.position[0] + baseline * travel)
