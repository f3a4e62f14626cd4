"""How a video's background moves: whether it shows parallax, and which frames are worth reconstructing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.footage import Footage
from trackwright.io.progress import progress

_FLOW_SIDE = 640
"""Corners are followed in copies of the frames with this longer side. Distances below are in their pixels."""
_CORNERS = 300
LEAST_CORNERS = 12
_STILL_PIXELS = 0.7
_KEYFRAME_PIXELS = 12
_KEYFRAME_SECONDS = 0.3
"""A shaking camera gets keyframes no more often than this, as long as it holds its corners."""
_PARALLAX_PIXELS = 1.0
_PROBES = 8
_PROBE_SECONDS = 3.0
_BOX_MARGIN = 0.08


class Keyframe(NamedTuple):
    number: int
    image: Image
    paths: Floats
    """(frames, corners, 2), in the video's pixels: background corners in the frames that end with this one.
    The first row is where the previous keyframe saw them, and the camera stood still from there to that row."""


def shrink(image: Image, side: int) -> Image:
    """With the longer side at most `side`."""
    scale = side / max(image.shape[:2])
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    return image if scale >= 1 else np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def background(shape: tuple[int, ...], boxes: Floats) -> Image:
    """A mask that is 0 on the boxes and a little way round them."""
    mask = np.full(shape[:2], 255, np.uint8)
    grown = boxes + _BOX_MARGIN * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * [-1, -0.5, 1, 0.5]
    for x1, y1, x2, y2 in np.nan_to_num(grown).clip(0, max(shape)).round().astype(int):
        mask[y1:y2, x1:x2] = 0
    return mask


def boxes_in(tracks: Tracks, number: int) -> Floats:
    """`tracks` is in order of frame."""
    return tracks.box[slice(*np.searchsorted(tracks.frame, [number, number + 1]))]


class _Corners:
    """Corners of the background, followed from frame to frame until they are lost."""

    def __init__(self, grey: Image, mask: Image | None = None) -> None:
        found = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.003, max(grey.shape) / 40, mask=mask)
        self.grey = grey
        self.first: Any = np.empty((0, 2), np.float32) if found is None else found[:, 0]
        self.now: Any = self.first
        self.alive = np.arange(len(self.first))

    def follow(self, grey: Image, mask: Image | None = None) -> None:
        before, self.now = self.now[self.alive], self.now.copy()
        kept = np.zeros(len(before), bool)
        if len(before) and grey.shape == self.grey.shape:
            after, found, _ = cv2.calcOpticalFlowPyrLK(self.grey, grey, before, before.copy(), winSize=(16, 16))
            back, _, _ = cv2.calcOpticalFlowPyrLK(grey, self.grey, after, after.copy(), winSize=(16, 16))
            inside = ((after >= 0) & (after < grey.shape[::-1])).all(1)
            kept = inside & (found.ravel() > 0) & (np.linalg.norm(back - before, axis=1) < 0.5)
            if mask is not None:
                kept[kept] = mask[tuple(after[kept].astype(int).T[::-1])] > 0
            self.now[self.alive] = after
        self.grey, self.alive = grey, self.alive[kept]

    @property
    def share(self) -> float:
        """Of the corners, that are still followed."""
        return len(self.alive) / len(self.first) if len(self.alive) >= LEAST_CORNERS else 0.0

    @property
    def ends(self) -> tuple[Floats, Floats]:
        return self.first[self.alive], self.now[self.alive]

    @property
    def shift(self) -> float:
        return float(np.median(np.linalg.norm(np.subtract(*self.ends), axis=1))) if self.share else np.inf


def find_keyframes(footage: Footage, tracks: Tracks) -> Iterator[Keyframe]:
    """A frame whenever the background has moved enough. A fixed camera has one. `tracks` is in order of frame."""
    corners, keyframe_time = None, 0.0
    rows: list[Floats] = []
    previous = np.empty(0, np.uint8)
    for number, time, image in progress(footage, f"Following the camera of {footage.path.name}"):
        if image is None:
            rows += rows[-1:]
            continue
        if image.shape[1::-1] != footage.frame_size:
            raise InputError(f"The pictures in {footage.path} differ in size. If they are photos, give it as --photos.")
        grey = _grey(image)
        scale = grey.shape[1] / image.shape[1]
        mask = background(grey.shape, boxes_in(tracks, number) * scale)
        if corners is None or len(corners.first) < LEAST_CORNERS:
            corners, rows = _Corners(grey, mask), []
            if corners.share:
                yield Keyframe(number, image, np.empty((1, 0, 2)))
            continue
        alive = corners.alive
        corners.follow(grey, mask)
        if not rows and corners.shift <= _STILL_PIXELS:
            corners = corners if corners.share > 0.6 else _Corners(grey, mask)
            continue
        if rows and not corners.share:  # A cut: nothing may be interpolated across it.
            yield Keyframe(number - 1, previous, (np.array([corners.first, *rows])[:, alive] + 0.5) / scale)
            rows = []
        rows.append(corners.now)
        previous = image
        due = corners.shift > _KEYFRAME_PIXELS and time - keyframe_time >= _KEYFRAME_SECONDS
        if due or corners.share < 0.5 or corners.shift > 6 * _KEYFRAME_PIXELS or number == len(footage):
            yield Keyframe(number, image, (np.array([corners.first, *rows])[:, corners.alive] + 0.5) / scale)
            corners, keyframe_time, rows = _Corners(grey, mask), time, []


def has_parallax(footage: Footage, field_degrees: float | None = None) -> bool:
    """False if, in each of a few stretches of the footage, turning and zooming explain how the picture moves.

    Flying over flat ground and looking straight down is like turning a long lens, unless the field of view is known.
    """
    length = max(2, round(_PROBE_SECONDS * footage.fps))
    step = max(1, round(footage.fps / 10))
    count = min(_PROBES, -(-len(footage) // length))
    for first in np.linspace(1, max(1, len(footage) - length), count).astype(int).tolist():
        images = map(footage.image, range(first, min(first + length, len(footage)) + 1, step))
        greys = (_grey(image) for image in images if image is not None)
        if (grey := next(greys, None)) is None:
            continue
        corners = _Corners(grey)
        for grey in greys:
            corners.follow(grey)
            if corners.share < 0.3:
                break
        if corners.share:
            if corners.shift > _STILL_PIXELS and _unexplained(corners, field_degrees) > _PARALLAX_PIXELS:
                return True
        elif len(corners.first) >= LEAST_CORNERS:  # Too quick to follow, as photos are: only matching can tell.
            return True
    return False


def _unexplained(corners: _Corners, field_degrees: float | None) -> float:
    """The median distance that is left by the best turn, focal length and zoom."""
    size = np.array(corners.grey.shape[::-1])
    before, after = (points - size / 2 for points in corners.ends)
    guess = size[0] / 2 / np.tan(np.radians(field_degrees) / 2) if field_degrees else size.max()

    def errors(values: Floats) -> Floats:
        focal, zoom = np.exp(values[3:]) * [guess, 1]
        rays = Rotation.from_rotvec(values[:3]).apply(np.column_stack([before / focal, np.ones(len(before))]))
        return np.asarray(rays[:, :2] / rays[:, 2:] * focal * zoom - after).ravel()

    limits = np.array([2, 2, 3.2, 0.05 if field_degrees else 1.6, 2])
    fit = least_squares(errors, np.zeros(5), bounds=(-limits, limits), loss="soft_l1", f_scale=0.5, max_nfev=60)
    return float(np.median(np.linalg.norm(fit.fun.reshape(-1, 2), axis=1)))


def _grey(image: Image) -> Image:
    return shrink(np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)), _FLOW_SIDE)
