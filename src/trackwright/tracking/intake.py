"""From what callers give to the frames that the engine takes: the clock, appearance and camera motion."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.io.tensors import Arrays
from trackwright.tracking.engine import NO_EMBEDDINGS, Engine
from trackwright.tracking.inputs import as_detections, as_embeddings, as_image

if TYPE_CHECKING:
    from trackwright.vision.camera_motion import CameraMotion


class Intake:
    def __init__(self, engine: Engine, fps: float) -> None:
        self.engine, self.fps = engine, fps
        self.origin, self.n_steps = 0.0, -1
        """The last frame's time is `origin + n_steps / fps`."""
        self.embedding_length = 0
        self.camera: CameraMotion | None = None

    def take(
        self, detections: Any, image: Any, time: float | None, embeddings: Any
    ) -> tuple[Floats, float, Floats, Floats | None]:
        """The fields of a `Frame`. Bad input raises before anything has changed."""
        rows, looks, warp = as_detections(detections), NO_EMBEDDINGS, None
        if image is not None:
            image = as_image(image)
        if embeddings is not None and len(rows):
            looks = as_embeddings(embeddings, len(rows))
            if self.embedding_length not in (0, looks.shape[1]):
                raise InputError(f"embeddings had length {self.embedding_length}, and now have {looks.shape[1]}")
        if time is None:
            self.n_steps += 1
        else:
            self._set_clock(time)
        if looks is not NO_EMBEDDINGS:
            self.embedding_length = looks.shape[1]
        if image is not None:
            from trackwright.vision.appearance import describe

            warp = self._camera().warp(image, rows)
            looks = looks if self.embedding_length or not len(rows) else describe(image, rows)
            for side, length in zip(("height", "width"), image.shape, strict=False):
                self.engine.scene[side] = max(self.engine.scene[side][0], length)
        return rows, self.origin + self.n_steps / self.fps, looks, warp

    def _set_clock(self, time: float) -> None:
        """A timestamp that is repeated, as those of a coarse clock are, counts as none."""
        last = self.origin if self.n_steps >= 0 else -math.inf
        if not isinstance(time, Real) or not math.isfinite(time) or time < last:
            raise InputError(f"time must be a number of seconds that never falls, but it went from {last} to {time!r}")
        self.origin, self.n_steps = float(time), self.n_steps + 1 if time == last else 0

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
