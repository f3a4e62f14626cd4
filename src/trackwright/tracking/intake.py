"""From what callers give to the frames that the engine takes: the clock, appearance and camera motion."""

import logging
import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.io.tensors import Arrays
from trackwright.tracking.calibration import ODD_STEP
from trackwright.tracking.engine import NO_EMBEDDINGS, Engine
from trackwright.tracking.inputs import as_embeddings, as_image, as_rows

if TYPE_CHECKING:
    from trackwright.vision.camera_motion import CameraMotion

log = logging.getLogger(__name__)
_ODD_FRAMES = 3
"""So many odd steps in a row are pointed out, once."""


class Intake:
    def __init__(self, engine: Engine, fps: float) -> None:
        self.engine, self.fps = engine, fps
        self._n_odd_steps = 0
        self.origin, self.n_steps = 0.0, -1
        """The last frame's time is `origin + n_steps / fps`."""
        self.embedding_length = 0
        self.camera: CameraMotion | None = None

    def take(
        self, detections: Any, image: Any, time: float | None, embeddings: Any
    ) -> tuple[Floats, float, Floats, Floats | None]:
        """The fields of a `Frame`. Bad input raises before anything has changed."""
        rows, looks, warp = as_rows(detections).copy(), NO_EMBEDDINGS, None
        if image is not None:
            image = as_image(image)
        if embeddings is not None and len(rows):
            looks = as_embeddings(embeddings, len(rows))
            if self.embedding_length not in (0, looks.shape[1]):
                raise InputError(f"embeddings had length {self.embedding_length}, and now have {looks.shape[1]}")
        seconds = self.tick(time)
        if looks is not NO_EMBEDDINGS:
            self.embedding_length = looks.shape[1]
        if image is not None:
            from trackwright.vision.appearance import describe

            warp = self._camera().warp(image, rows)
            looks = looks if self.embedding_length or not len(rows) else describe(image, rows)
            for side, length in zip(("height", "width"), image.shape, strict=False):
                self.engine.scene[side] = max(self.engine.scene[side][0], length)
        return rows, seconds, looks, warp

    def tick(self, time: float | None) -> float:
        """The next frame's time. A timestamp that is repeated, as those of a coarse clock are, counts as none."""
        if time is not None:
            last = self.origin if self.n_steps >= 0 else -math.inf
            if not isinstance(time, (float, Real)) or not math.isfinite(time) or time < last:
                raise InputError(
                    f"time must be a number of seconds that never falls, but it went from {last} to {time!r}"
                )
            if time > last:
                if self.n_steps >= 0 and self._n_odd_steps < _ODD_FRAMES:
                    self._check_step((time - last) / (self.n_steps + 1))
                self.origin, self.n_steps = float(time), -1
        self.n_steps += 1
        return self.origin + self.n_steps / self.fps

    def _check_step(self, seconds: float) -> None:
        self._n_odd_steps = 0 if seconds * self.fps <= ODD_STEP else self._n_odd_steps + 1
        if self._n_odd_steps == _ODD_FRAMES:
            log.warning(
                f"time rises by {seconds:.4g} a frame, which is taken as seconds, though fps is {self.fps:g}. "
                f"If it is in milliseconds, divide it by 1000. For a time lapse, give fps={1 / seconds:.3g}."
            )

    def _camera(self) -> "CameraMotion":
        if self.camera is None:
            from trackwright.vision.camera_motion import CameraMotion

            self.camera = CameraMotion()
        return self.camera

    def to_arrays(self) -> Arrays:
        arrays = {"origin": np.array(self.origin), "counters": np.array([self.n_steps, self.embedding_length])}
        return arrays | (
            {"thumbnail": self.camera.thumbnail, "size": np.array(self.camera.size)} if self.camera else {}
        )

    def restore(self, arrays: Arrays) -> None:
        self.origin = float(arrays["origin"])
        self.n_steps, self.embedding_length = arrays["counters"].tolist()
        if "thumbnail" in arrays:
            camera = self._camera()
            camera.thumbnail, camera.size = arrays["thumbnail"], tuple(arrays["size"].tolist())
