"""Decoding, detecting and tracking in one pass over the frames."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.io.footage import Frame
from trackwright.io.sources import Source
from trackwright.methods import choose_method, track_frames
from trackwright.pipeline.detect import Finder, detecting
from trackwright.pipeline.keyframes.between import carried, interpolated
from trackwright.pipeline.keyframes.pace import Pace
from trackwright.pipeline.settings import Settings
from trackwright.tracking.model import BUILTIN, Model
from trackwright.vision.detector import DEFAULT_DETECTOR

_LONGEST_SECONDS, _LONGEST_ONLINE_SECONDS = 0.44, 0.2
"""Between keyframes. Online there is no later keyframe to interpolate to, and a new object waits for the next."""


def track_pixels(source: Source, settings: Settings) -> Tracks:
    """Track what the detector finds in the source."""
    every, detector = settings.detect_every, DEFAULT_DETECTOR if settings.detector is None else settings.detector
    if every is not None and not (isinstance(every, int | np.integer) and every >= 1):
        raise InputError(f"detect_every must be a whole number of frames, 1 or more, not {every!r}")
    method, model = choose_method(settings.method, settings.model)
    if every is None and (callable(detector) or method != BUILTIN or not knows_keyframes(model)):
        every = 1
    with detecting(source, detector, settings.classes, "Tracking") as (finder, frames):
        keyframes = None if every == 1 else _Keyframes(source, finder, every, settings.online)
        tracks = track_frames(
            keyframes.observe(frames) if keyframes else finder.observe(frames),
            fps=source.fps,
            frame_size=source.frame_size,
            method=method,
            model=model,
            online=settings.online,
        )
    return replace(keyframes.complete(tracks) if keyframes else tracks, class_names=finder.class_names)


def knows_keyframes(model: Model | None) -> bool:
    """A model that has learned from every frame alone does worse on keyframes than the built-in one."""
    return model is None or (isinstance(model.notes, dict) and bool(model.notes.get("keyframes")))


class _Keyframes:
    """Chooses the frames to detect in, and notes what the pixels of the others say."""

    def __init__(self, source: Source, finder: Finder, every: int | None, online: bool) -> None:
        self.source, self.finder, self.every, self.online = source, finder, every, online
        self.pace = Pace(source.fps, source.frame_size, _LONGEST_ONLINE_SECONDS if online else _LONGEST_SECONDS)
        self.numbers: list[int] = []
        self.camera = np.zeros((source.length, 2))
        """How far the camera has moved the middle of the picture, up to each frame."""
        self.shifts: list[Floats] = []
        """Online, for each frame: how far each of the last keyframe's detections has moved."""

    def observe(self, frames: Iterator[Frame]) -> Iterator[Observation]:
        from trackwright.vision.camera_motion import CameraMotion
        from trackwright.vision.flow import follow_boxes

        motion, previous = CameraMotion(), None
        found: Floats = np.empty((0, 6))
        shifts: Floats = np.empty((0, 2))
        step = shifts
        for number, time, image in frames:
            self.camera[number - 1] = self.camera[max(number - 2, 0)]
            if image is not None:
                boxes = found[:, :4] + np.tile(shifts, 2)
                if (warp := motion.warp(image, boxes)) is not None:
                    middle = np.array(image.shape[1::-1]) / 2
                    self.camera[number - 1] += warp @ (*middle, 1) - middle
                if self._is_due(number, time):
                    (found,) = self.finder.boxes({number: image})
                    shifts = step = np.zeros((len(found), 2))
                    self.numbers.append(number)
                    if self.every is None:
                        self.pace.update(found, image, time, self.camera[number - 1])
                    yield Observation(number, time, found, image)
                elif self.online and previous is not None:
                    step = follow_boxes(previous, boxes, image, step)
                    shifts = shifts + step
                previous = image
            if self.online:
                self.shifts.append(shifts)

    def complete(self, tracks: Tracks) -> Tracks:
        """From the keyframes' tracks, those of every frame."""
        if not len(tracks):
            return tracks
        if self.online:
            return carried(tracks, np.array(self.numbers), self.shifts, self.camera)
        return interpolated(tracks, np.array(self.numbers), self.source.times, self.camera, self.source.frame_size)

    def _is_due(self, number: int, time: float) -> bool:
        if not self.numbers or (number == self.source.length and not self.online):
            return True
        return number - self.numbers[-1] >= self.every if self.every else self.pace.is_due(time)
