"""How many metres a reconstruction's unit is."""

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.camera import Camera
from trackwright.core.errors import InputError
from trackwright.io.sources import Source
from trackwright.scene.building.ground import PERSON_METRES, Sightings, above, people_in, rays

log = logging.getLogger(__name__)

NO_PEOPLE = "Nobody is seen whole and upright, so people's height gives no scale. Give --camera-height or --distance."


class Distance(NamedTuple):
    """Two pixels that show the ground in a frame of the first video, and the metres between those spots."""

    x1: float
    y1: float
    x2: float
    y2: float
    metres: float
    frame: int = 1

    def check(self, video: Source) -> None:
        assert video.frame_size is not None
        pixels, (width, height) = np.reshape(self[:4], (2, 2)), video.frame_size
        if (pixels < 0).any() or (pixels > video.frame_size).any() or not 1 <= self.frame <= video.length:
            raise InputError(
                f"--distance lies outside {video.path}, which has {video.length} frames of {width} x {height} pixels."
            )


@dataclass(frozen=True)
class Scale:
    """What is known in metres: at most one of these. With none, the median person is `PERSON_METRES` tall."""

    person_height: float | None = None
    camera_height: float | None = None
    distance: Distance | None = None

    def __post_init__(self) -> None:
        if len(self.given) > 1:
            raise InputError("Give only one of --person-height, --camera-height and --distance.")
        if not all(0 < metres < math.inf for metres in self.given):
            raise InputError(f"A length in metres must be positive, and not {self.given[0]}.")

    @property
    def given(self) -> list[float]:
        lengths = self.person_height, self.camera_height, self.distance and self.distance.metres
        return [metres for metres in lengths if metres is not None]

    @property
    def needs_people(self) -> bool:
        return self.camera_height is None and self.distance is None

    def metres_per_unit(self, plane: Floats, cameras: Camera, sightings: Sightings) -> float:
        """`cameras` are the model's own, and `sightings` starts with the first video."""
        person = people_in(sightings).height(plane)
        height = float(np.median(above(plane[None], cameras.position)))
        if self.distance:
            scale = self.distance.metres / _length(self.distance, plane, sightings)
        else:
            scale = (
                self.camera_height / height if self.camera_height else (self.person_height or PERSON_METRES) / person
            )
        if np.isnan(scale):
            raise InputError(NO_PEOPLE)
        people = "" if np.isnan(person) else f", and the median person is {person * scale:.2f} m tall"
        log.info("The model's pictures were taken from %.2f m up%s.", height * scale, people)
        return scale


def _length(distance: Distance, plane: Floats, sightings: Sightings) -> float:
    camera, frames = sightings[0][0], np.full(2, distance.frame)
    if not camera.has_pose(frames).all():
        raise InputError(f"Frame {distance.frame} has no pose, so --distance must be measured in another.")
    eyes, directions = rays(camera, np.reshape(distance[:4], (2, 2)), frames)
    fall = -directions @ plane[:3]
    if not (fall > 0.01).all():
        raise InputError("A pixel of --distance is near or above the horizon. Both must show the ground.")
    return float(np.linalg.norm(np.subtract(*(directions * (above(plane[None], eyes)[0] / fall)[:, None]))))
