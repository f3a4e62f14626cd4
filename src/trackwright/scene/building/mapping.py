"""Structure from motion: COLMAP's mapper on our features, and the pose of a further picture in its model."""

import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from trackwright.core.arrays import Floats
from trackwright.io.progress import progress
from trackwright.scene.building.features import Features, match, most_alike
from trackwright.scene.cameras.colmap import load_pycolmap

log = logging.getLogger(__name__)

_NEIGHBOURS = 1, 2, 3, 5, 8
"""A keyframe is matched with those that come this many later."""
_ALIKE = 8
_LEAST_MATCHES = 20
_LEAST_INLIERS = 30
_MAX_ERROR_PIXELS = 3.0


class Picture(NamedTuple):
    name: str
    """Its path within the folder of images."""
    video: str | None
    """None for a photo."""
    camera: Any
    """A first guess at its lens, as a pycolmap.Camera. Pictures with one lens have the same object."""
    features: Features


class Landmarks(NamedTuple):
    """The features of one of a model's pictures that have a place in the cloud."""

    points: Floats
    descriptors: Any


def guess_camera(size: tuple[int, int], field_degrees: float | None = None) -> Any:
    focal = size[0] / 2 / np.tan(np.radians(field_degrees) / 2) if field_degrees else 0.9 * max(size)
    camera = load_pycolmap().Camera.create_from_model_name(0, "SIMPLE_RADIAL", focal, *size)
    camera.has_prior_focal_length = field_degrees is not None
    return camera


def reconstruct(pictures: list[Picture], images: Path, known_focal: bool = False) -> Any | None:
    """The largest model that the pictures, whose files are in `images`, make up."""
    if len(pictures) < 3:
        return None
    pycolmap = load_pycolmap()
    options = pycolmap.IncrementalPipelineOptions(
        num_threads=1,  # Features take most of the time, and more threads would make the result vary.
        random_seed=0,
        max_num_models=4,
        min_model_size=min(10, max(3, len(pictures) // 2)),
        init_num_trials=20,
        ba_refine_focal_length=not known_focal,
        ba_global_frames_ratio=1.4,
        ba_global_points_ratio=1.4,
        ba_global_max_refinements=2,
        ba_global_max_num_iterations=30,
        ba_global_function_tolerance=1e-5,
        ba_local_max_refinements=1,
        ba_local_max_num_iterations=10,
        ba_local_function_tolerance=1e-3,
    )
    # COLMAP's defaults are for photos taken round an object. People film while they walk forwards.
    options.mapper.init_max_forward_motion = 1.0
    options.mapper.init_min_tri_angle = 4.0
    options.mapper.filter_max_reproj_error = _MAX_ERROR_PIXELS
    with TemporaryDirectory() as scratch:
        with pycolmap.Database.open(database := Path(scratch) / "database.db") as opened:
            _fill(opened, pictures)
        log.info("Reconstructing the scene from %d pictures.", len(pictures))
        models = pycolmap.incremental_mapping(database, images, scratch, options)
    return max(models.values(), key=lambda model: model.num_reg_images(), default=None)


def _fill(database: Any, pictures: list[Picture]) -> None:
    pycolmap = load_pycolmap()
    for camera in {id(picture.camera): picture.camera for picture in pictures}.values():
        camera.camera_id = database.write_camera(camera)
    for number, (name, _, camera, features) in enumerate(pictures, 1):
        database.write_image(pycolmap.Image(name=name, camera_id=camera.camera_id, image_id=number), True)
        database.write_keypoints(number, features.pixels.astype(np.float32))
    options = pycolmap.TwoViewGeometryOptions(detect_watermark=False)
    options.ransac.mergedict({"max_error": 2.0, "max_num_trials": 500, "min_num_trials": 30, "random_seed": 0})
    for first, second in progress(sorted(set(_pairs(pictures))), "Matching pictures"):
        a, b = pictures[first], pictures[second]
        matches = match(a.features.descriptors, b.features.descriptors).astype(np.uint32)
        # What stays in its place while the camera moves is a caption or a part of the vehicle.
        matches = matches[np.abs(a.features.pixels[matches[:, 0]] - b.features.pixels[matches[:, 1]]).max(1) > 0.5]
        if len(matches) >= _LEAST_MATCHES:
            views = a.camera, a.features.pixels, b.camera, b.features.pixels
            geometry = pycolmap.estimate_two_view_geometry(*views, matches, options)
            database.write_two_view_geometry(first + 1, second + 1, geometry)


def _pairs(pictures: list[Picture]) -> Iterator[tuple[int, int]]:
    """A video's keyframes with their neighbours, and every picture with the likest of other videos and photos."""
    for first, picture in enumerate(pictures):
        kin = [picture.video is not None and other.video == picture.video for other in pictures]
        yield from ((first, first + gap) for gap in _NEIGHBOURS if first + gap < len(kin) and kin[first + gap])
        others = [place for place, same in enumerate(kin) if not same and place != first]
        candidates = [pictures[place].features.descriptors for place in others]
        for chosen in most_alike(picture.features.descriptors, candidates, _ALIKE):
            yield min(first, others[chosen]), max(first, others[chosen])


def find_landmarks(model: Any, image: Any, features: Features, scale: float = 1.0) -> Landmarks:
    """Those of `features`, found in `image` at `scale` times its size, that lie where it sees a point of the cloud."""
    seen = image.get_observation_points2D()
    pixels = np.array([point.xy for point in seen]).reshape(-1, 2) * scale
    distance, nearest = KDTree(pixels).query(features.pixels, distance_upper_bound=1.5)
    points = np.array([model.point3D(point.point3D_id).xyz for point in seen]).reshape(-1, 3)
    return Landmarks(points[nearest[np.isfinite(distance)]], features.descriptors[np.isfinite(distance)])


def locate(pictures: list[Picture], landmarks: list[Landmarks]) -> tuple[Any, dict[str, Any]]:
    """The lens that a video's keyframes share, and by name the poses of those that `landmarks` can place."""
    pycolmap = load_pycolmap()

    def solve(sight: Floats, camera: Any, free: bool) -> Any:
        ransac = {"max_error": 2 * _MAX_ERROR_PIXELS, "random_seed": 0, "max_num_trials": 3000}
        options = {"estimate_focal_length": free, "ransac": ransac}, {"refine_focal_length": free}
        found = pycolmap.estimate_and_refine_absolute_pose(sight[:, :2], sight[:, 2:], camera, *options)
        sure = found and len(np.unique(sight[found["inlier_mask"], :2], axis=0)) >= _LEAST_INLIERS
        return found["cam_from_world"] if sure else None

    sights = {picture.name: _sight(picture.features, landmarks) for picture in progress(pictures, "Placing keyframes")}
    camera = pictures[0].camera
    if not camera.has_prior_focal_length:
        best = sorted(sights.values(), key=len)[-7:]
        trials = [pycolmap.Camera(camera.todict()) for _ in best]
        focals = [trial.focal_length for sight, trial in zip(best, trials, strict=True) if solve(sight, trial, True)]
        camera.focal_length = float(np.median(focals or [camera.focal_length]))
    return camera, {name: pose for name, sight in sights.items() if (pose := solve(sight, camera, False))}


def _sight(features: Features, landmarks: list[Landmarks]) -> Floats:
    """Rows of a pixel and the point of the cloud that it seems to show."""
    rows = [np.empty((0, 5))]
    for place in most_alike(features.descriptors, [known.descriptors for known in landmarks], _ALIKE):
        ours, theirs = match(features.descriptors, landmarks[place].descriptors).T
        rows.append(np.hstack([features.pixels[ours], landmarks[place].points[theirs]]))
    return np.unique(np.concatenate(rows), axis=0)
