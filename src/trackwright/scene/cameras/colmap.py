"""COLMAP models as cameras, clouds and ground."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.camera import Camera
from trackwright.core.errors import InputError, needs_extra
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike
from trackwright.io.files import reading
from trackwright.scene.building.folder import is_built, read_built
from trackwright.scene.building.ground import PERSON_METRES, find_ground, levelling, moved, people_in
from trackwright.scene.building.poses import interpolated
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cloud import Cloud

log = logging.getLogger(__name__)

_RADIAL = "SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV"
_FISHEYE = "SIMPLE_FISHEYE", "FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "OPENCV_FISHEYE"
_MAX_GAP = 3
"""Poses are not interpolated across more than this many times the usual step between a model's frames."""
_MAX_FRAME = 10_000_000
_LEAST_POINTS = 20


def load_pycolmap() -> Any:
    """The module, which by default fills the terminal and the temporary folder with its log."""
    with needs_extra("scene", "Working with a COLMAP model"):
        import pycolmap
    pycolmap.logging.logtostderr = True
    pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)
    return pycolmap


def read_model(path: PathLike) -> Any:
    """The pycolmap.Reconstruction in a folder, or in its sparse/0 as COLMAP lays out a project."""
    places = (Path(path) / place for place in ("", "model", "0", "sparse", "sparse/0"))
    folder = next((at for at in places if (at / "cameras.bin").is_file() or (at / "cameras.txt").is_file()), None)
    if folder is None:
        raise InputError(
            f"{path} holds no COLMAP model, whose files are cameras, images and points3D, as .bin or .txt."
        )
    pycolmap = load_pycolmap()
    with reading(folder, "a COLMAP model"):
        model = pycolmap.Reconstruction(folder)
    if not model.num_reg_images():
        raise InputError(f"The COLMAP model in {folder} is empty: none of its images has a pose.")
    return model


def posed_images(model: Any) -> list[Any]:
    return [model.image(number) for number in sorted(model.reg_image_ids())]


def cloud_of(model: Any) -> Cloud:
    points = [point for _, point in sorted(model.points3D.items())]
    return Cloud(*(np.reshape([getattr(point, key) for point in points], (-1, 3)) for key in ("xyz", "color")))


def cameras_of(lenses: Sequence[Any], poses: Sequence[Any]) -> Camera:
    """From pycolmap's Camera and Rigid3d."""
    matrices = np.array([pose.matrix() for pose in poses])
    rotation = matrices[..., :3]
    position = -(rotation.mT @ matrices[..., 3:])[..., 0]
    return Camera(np.array([lens.calibration_matrix() for lens in lenses]), rotation, position)


def cameras_in(images: Sequence[Any]) -> Camera:
    return cameras_of([image.camera for image in images], [image.cam_from_world() for image in images])


def pinhole_of(lens: Any, camera: Camera, frames: Integers) -> Pinhole:
    if lens.model.name not in _RADIAL + _FISHEYE:
        raise InputError(
            f"COLMAP's {lens.model.name} lens is not supported. These are: {', '.join(_RADIAL + _FISHEYE)}."
        )
    distortion = np.array(lens.params)[lens.extra_params_idxs()]
    kind: Any = "fisheye" if lens.model.name in _FISHEYE else "opencv"
    return Pinhole(camera, distortion, frames, kind, frame_size=(lens.width, lens.height))


def ground_of(model: Any, sightings: Sequence[tuple[Pinhole, Tracks]] = ()) -> Floats:
    """The plane, helped by what cameras in the model's axes saw of people."""
    if model.num_points3D() < _LEAST_POINTS:
        raise InputError(f"The model has {model.num_points3D()} points, which are too few to find its ground.")
    return find_ground(cloud_of(model).points, cameras_in(posed_images(model)), sightings)


def levelling_of(model: Any) -> Floats:
    return levelling(ground_of(model), cameras_in(posed_images(model))[0])


def is_level(model: Any) -> bool:
    """Whether its ground is z = 0 already. COLMAP itself leaves cameras round the origin, looking along z."""
    cameras, z = cameras_in(posed_images(model)), cloud_of(model).points[:, 2]
    height = np.median(cameras.position[:, 2])
    upright = (cameras.position[:, 2] > 0).all() and np.median(cameras.rotation[:, 2, 2]) < 0.7
    grounded = len(z) < _LEAST_POINTS or (np.percentile(z, 20) > -0.2 * height and np.percentile(z, 2) < 0.3 * height)
    return bool(upright and grounded)


def read_colmap_calibration(
    path: PathLike, frame_size: tuple[int, int] | None, rescaled: bool, name: str | None, tracks: Tracks | None
) -> Pinhole:
    """The camera of the video `name` in a folder that `scene build` wrote, or in any COLMAP model.

    A model whose ground is z = 0 is taken to be in metres. Any other is levelled, and scaled by the `tracks`' people.
    """
    if is_built(path):
        return read_built(path).camera(name).for_size(frame_size, rescaled)
    model = read_model(path)
    frames, images = zip(*sorted(_frames_of(model, name, path).items()), strict=True)
    if len({(image.camera.width, image.camera.height) for image in images}) > 1:
        raise InputError(f"The images in {path} differ in size, so they are not frames of one video.")
    keys = pinhole_of(images[0].camera, cameras_in(images), np.array(frames))
    if len(frames) == 1:
        camera = replace(keys, camera=keys.camera[0], frames=None)
    else:
        steps = np.diff(frames)
        lengths = np.where(steps <= _MAX_GAP * np.median(steps), steps, 1)
        runs = [np.arange(first, first + length) for first, length in zip(frames, [*lengths, 1], strict=True)]
        camera = interpolated(keys, np.concatenate(runs))
    camera = camera.for_size(frame_size, rescaled)
    if is_level(model):
        return camera
    sightings = [] if tracks is None else [(camera, tracks)]
    plane = ground_of(model, sightings)
    person = people_in(sightings).height(plane)
    if np.isnan(person):
        raise InputError(
            f"{path} is not in metres with its ground at z = 0, and no person's height gives it a scale here. "
            f"Make a folder to use in its place: trackwright scene build VIDEO --colmap {path} --photos IMAGES"
        )
    log.info("%s is scaled so that the median person is %g m tall.", path, PERSON_METRES)
    return moved(camera, levelling(plane, cameras_in(posed_images(model))[0]) * PERSON_METRES / person)


def _frames_of(model: Any, name: str | None, path: PathLike) -> dict[int, Any]:
    """One video's images by frame. Their names end in its number, and what comes before that names the video."""
    videos: dict[str, dict[int, Any]] = {}
    for image in posed_images(model):
        stem = PurePosixPath(image.name.replace("\\", "/")).with_suffix("").as_posix()
        if name in (image.name, stem):
            return {1: image}
        video, number = re.fullmatch(r"(.*?)[-_ /]*([0-9]*)", stem, re.DOTALL).groups()  # type: ignore[union-attr]
        videos.setdefault(video, {})[int(number or 1)] = image
    chosen = [video for video in videos if name in (video, *video.split("/"))] if len(videos) > 1 else list(videos)
    if len(chosen) != 1:
        names = ", ".join(sorted(videos)[:20])
        raise InputError(
            f"{path} holds several videos. Choose one with --name, or one image for a fixed camera: {names}"
        )
    images = videos[chosen[0]]
    if len(images) > 1 and max(images) > _MAX_FRAME:
        raise InputError(
            f"The names of the images in {path} must end in their frame's number, and not in {max(images)}."
        )
    return {number + (0 in images): image for number, image in images.items()}
