"""Videos and photos as the pictures that a reconstruction takes, and their poses as a video's camera."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.footage import ImageFolder
from trackwright.io.progress import progress
from trackwright.io.sources import Source
from trackwright.scene.building.features import find_features
from trackwright.scene.building.keyframes import background, boxes_in, find_keyframes, shrink
from trackwright.scene.building.mapping import Landmarks, Picture, find_landmarks, guess_camera
from trackwright.scene.building.poses import every_frame
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cameras.colmap import cameras_of, load_pycolmap, pinhole_of, posed_images

MAX_PICTURES = 2000
_SIDE = 1024
"""Pictures are shrunk to this longer side."""
_MAX_GAP_SECONDS = 1.0


@dataclass
class Shot:
    """One video, on its way into a scene."""

    source: Source
    tracks: Tracks
    pictures: list[Picture] = field(default_factory=list)
    paths: list[tuple[int, Floats]] = field(default_factory=list)
    """For each picture, its frame's number and `Keyframe.paths`."""

    def __post_init__(self) -> None:
        if (last := self.tracks.frame.max(initial=0)) > self.source.length:
            raise InputError(
                f"The tracks reach frame {last}, but {self.source.path} has {self.source.length} frames. "
                "Are they another video's?"
            )

    @property
    def size(self) -> tuple[int, int]:
        assert self.source.frame_size is not None
        return self.source.frame_size

    def take_keyframes(self, images: Path | None, field_degrees: float | None) -> None:
        """Find their features, and save them under `images` if they are to be part of the model."""
        footage, tracks, lens = self.source.footage, self.tracks.by_frame(), None
        assert footage is not None
        for number, frame, paths in find_keyframes(footage, tracks):
            if len(self.pictures) == MAX_PICTURES:
                raise InputError(f"{footage.path} needs over {MAX_PICTURES} keyframes. Cut it before frame {number}.")
            image, name = shrink(frame, _SIDE), f"{self.source.name}/{number:06}.jpg"
            lens = lens or guess_camera(image.shape[1::-1], field_degrees)
            mask = background(image.shape, boxes_in(tracks, number) * image.shape[1] / frame.shape[1])
            self.pictures.append(Picture(name, self.source.name, lens, find_features(image, mask)))
            self.paths.append((number, paths))
            if images:
                _save(image, images / name)

    def camera(self, lens: Any, poses: dict[str, Any]) -> Pinhole:
        """From the pycolmap.Camera of its keyframes, and the poses that some of them have, by name."""
        placed = [place for place, picture in enumerate(self.pictures) if picture.name in poses]
        views = cameras_of([lens] * len(placed), [poses[self.pictures[place].name] for place in placed])
        keys = pinhole_of(lens, views, np.array([self.paths[place][0] for place in placed]))
        keys = keys.for_size(self.size, rescaled=True)
        return every_frame(keys, self.paths, self.source.length, _MAX_GAP_SECONDS * self.source.fps)


def take_photos(folder: Path, images: Path) -> list[Picture]:
    """Photos of one size and stated focal length are taken to share a lens."""
    pycolmap, photos, pictures = load_pycolmap(), ImageFolder(folder), []
    if len(photos) > MAX_PICTURES:
        raise InputError(f"{folder} holds {len(photos)} photos, and the limit is {MAX_PICTURES}.")
    lenses: dict[tuple[Any, ...], Any] = {}
    for file, (_, _, photo) in zip(photos.files, progress(photos, "Reading photos"), strict=True):
        if photo is None:
            continue
        image, name = shrink(photo, _SIDE), f"{file.name}.jpg"
        lens = guess_camera(image.shape[1::-1])
        with suppress(ValueError, RuntimeError):  # COLMAP reads fewer kinds of file than we do.
            if (stated := pycolmap.infer_camera_from_image(file)).has_prior_focal_length:
                lens.focal_length = stated.focal_length * max(image.shape) / max(photo.shape)
                lens.has_prior_focal_length = True
        lens = lenses.setdefault((photo.shape, lens.focal_length), lens)
        pictures.append(Picture(name, None, lens, find_features(image)))
        _save(image, images / name)
    return pictures


def landmarks_of(model: Any, images: Path) -> list[Landmarks]:
    """A model holds no descriptors, so they are found again in its pictures."""
    landmarks = []
    for image in progress(posed_images(model), "Reading the model's pictures"):
        if not (file := images / image.name).is_file():
            raise InputError(f"The model's picture {image.name} is not in {images}.")
        # COLMAP takes pixels as they are stored, whichever way up their tag says they go.
        pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        if pixels is None:
            raise InputError(f"{file} cannot be read as a picture.")
        small = shrink(np.asarray(pixels), _SIDE)
        landmarks.append(find_landmarks(model, image, find_features(small), small.shape[1] / image.camera.width))
    return landmarks


def _save(image: Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
