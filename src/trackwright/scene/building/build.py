"""From videos and photos to a cloud in metres, with each video's camera and trajectories in it."""

import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike, check_destination
from trackwright.io.sources import Source, find_sources
from trackwright.pipeline.detect import Classes, Detector
from trackwright.pipeline.settings import Settings
from trackwright.pipeline.track import track_source
from trackwright.scene.building.folder import CLOUD, IMAGES, INDEX, MODEL, Built, BuiltVideo, is_built, read_built
from trackwright.scene.building.ground import levelling, moved, whole_people
from trackwright.scene.building.keyframes import has_parallax
from trackwright.scene.building.mapping import locate, reconstruct
from trackwright.scene.building.scale import NO_PEOPLE, Distance, Scale
from trackwright.scene.building.shots import Shot, landmarks_of, take_photos
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cameras.colmap import cameras_in, cloud_of, ground_of, load_pycolmap, posed_images, read_model
from trackwright.scene.cloud import write_ply
from trackwright.scene.inputs import as_tracks, listed, table_each
from trackwright.scene.lift import lift

log = logging.getLogger(__name__)

_ALTERNATIVE = (
    "For a fixed camera, use `trackwright scene lift` with four or more ground points. "
    "Or add a video or --photos taken while walking through the place."
)


def build_scene(
    sources: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    tracks: Tracks | PathLike | Sequence[Tracks | PathLike] = (),
    detections: PathLike | Sequence[PathLike] = (),
    detector: Detector | None = None,
    classes: Classes = None,
    fps: float | None = None,
    photos: PathLike | None = None,
    colmap: PathLike | None = None,
    add: bool = False,
    field_of_view: float | None = None,
    person_height: float | None = None,
    camera_height: float | None = None,
    distance: Sequence[float] | None = None,
    overhead: bool = False,
) -> Built:
    """Reconstruct a place into the new folder `output`, and put what the videos show of people on its ground.

    Args:
        sources: Videos, folders of frames or sequences. Those that travel make the model, and others are placed in it.
        output: The folder. It appears only when everything is in it.
        tracks: One for each source, or a folder with a file for each. Without them the sources are tracked.
        detections: Likewise, the boxes to track. They, `detector`, `classes` and `fps` are as for `track`.
        photos: A folder of photos of the place, in any order.
        colmap: A COLMAP model to use, in place of making one. `photos` is then the folder of its images.
        add: Place the sources in the scene that `output` already holds, whose model is left as it is.
        field_of_view: The videos' horizontal angle in degrees, if it is known.
        person_height: The median person's, in metres. This, by default 1.7, or one of the next two sets the scale.
        camera_height: The median height above the ground, in metres, from which the model's pictures were taken.
        distance: x1, y1, x2, y2, metres and optionally the frame: two spots of ground in the first video.
        overhead: As for `lift`.
    """
    output, scale = Path(output), Scale(person_height, camera_height, _distance(distance))
    videos = [video for source in listed(sources) for video in find_sources(source, fps, skip=[output])]
    _check_options(videos, scale, photos, colmap, add, field_of_view)
    built = read_built(output) if add else None
    _check_names(videos, built.videos if built else [])
    if scale.distance:
        scale.distance.check(videos[0])
    pycolmap = load_pycolmap()
    model = read_model(output / MODEL if add else colmap) if add or colmap else None  # type: ignore[arg-type]
    tables = table_each(listed(tracks), videos, "tracks"), table_each(listed(detections), videos, "detections")
    settings = Settings(detector=detector, classes=classes)

    if built:
        shots = _tracked(videos, *tables, settings)
        return _record(built, shots, _cameras(model, built, shots, field_of_view), overhead)
    with _drafting(output) as draft:
        built = Built(folder=draft, images=Path(photos) if photos and colmap else draft / IMAGES)
        travelling = (
            []
            if colmap
            else [video.name for video in videos if video.footage and has_parallax(video.footage, field_of_view)]
        )
        if not (travelling or photos):
            raise InputError(
                f"There is no parallax in {', '.join(str(video.path) for video in videos)}: the camera stands "
                f"still, or only turns or zooms, so no depth can be found. {_ALTERNATIVE}"
            )
        shots = _tracked(videos, *tables, settings)
        if scale.needs_people and not any(len(whole_people(shot.tracks, shot.size)) for shot in shots):
            raise InputError(NO_PEOPLE)
        if model is None:
            model = _model([s for s in shots if s.source.name in travelling], photos, built.images, field_of_view)
        cameras = _cameras(model, built, shots, field_of_view)
        if scale.distance and videos[0].name not in cameras:
            raise InputError(f"--distance is measured in {videos[0].name}, which could not be placed in the model.")

        sightings = [(cameras[shot.source.name], shot.tracks) for shot in shots if shot.source.name in cameras]
        plane, views = ground_of(model, sightings), cameras_in(posed_images(model))
        to_metres = scale.metres_per_unit(plane, views, sightings) * levelling(plane, views[0])
        model.transform(pycolmap.Sim3d(to_metres))
        (draft / MODEL).mkdir()
        model.write(draft / MODEL)
        write_ply(draft / CLOUD, cloud_of(model))
        _record(built, shots, {name: moved(camera, to_metres) for name, camera in cameras.items()}, overhead)
    return read_built(output).model_copy(update={"failed": built.failed})


def _distance(numbers: Sequence[float] | None) -> Distance | None:
    if numbers is None:
        return None
    if len(numbers) not in (5, 6) or not np.isfinite(numbers).all() or tuple(numbers[:2]) == tuple(numbers[2:4]):
        raise InputError(
            "--distance is X1,Y1,X2,Y2,METRES for two different pixels, and then the frame unless it is 1."
        )
    return Distance(*numbers[:5], *map(int, numbers[5:]))  # type: ignore[arg-type]


def _check_options(
    videos: list[Source], scale: Scale, photos: object, colmap: object, add: bool, field_of_view: float | None
) -> None:
    if not videos and (add or not photos or scale.camera_height is None):
        raise InputError("Give a video. Photos alone need --photos, and --camera-height for their scale.")
    if add and (photos or colmap or scale.given):
        raise InputError("--add keeps the scene's model and scale, so it takes no --photos, --colmap or length.")
    if colmap and not photos:
        raise InputError("--colmap needs --photos: the folder of the images that the model was made from.")
    if photos and not Path(str(photos)).is_dir():
        raise InputError(f"{photos} is not a folder of photos.")
    if field_of_view is not None and not 1 <= field_of_view <= 150:
        raise InputError(f"--field-of-view must be between 1 and 150 degrees, not {field_of_view}.")


def _check_names(videos: list[Source], present: list[BuiltVideo]) -> None:
    taken = {video.name.casefold() for video in present}
    for video in videos:
        if not video.footage:
            raise InputError(f"{video.path} has no pixels. Give a video or a folder of frames.")
        if video.name.casefold() in taken:
            raise InputError(f"The scene would have two videos named {video.name}. Rename {video.path}.")
        taken.add(video.name.casefold())


def _tracked(videos: list[Source], tracks: list[Any], detections: list[Any], settings: Settings) -> list[Shot]:
    if any(table is not None for table in tracks):
        if any(detections) or settings.detector or settings.classes:
            raise InputError("--tracks are used as they are, so they take no --detections, --detector or --classes.")
        return [Shot(video, as_tracks(table, video)) for video, table in zip(videos, tracks, strict=True)]
    return [Shot(video, track_source(video, settings, boxes)) for video, boxes in zip(videos, detections, strict=True)]


@contextmanager
def _drafting(output: Path) -> Iterator[Path]:
    """A folder beside `output`, which takes its name if the block succeeds."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        advice = "To place further videos in it, add --add. Otherwise choose" if is_built(output) else "Choose"
        raise InputError(f"{output} already exists. {advice} another folder with -o.")
    check_destination(output / INDEX)
    target = output.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The draft is as deep as the output, so that relative paths hold.
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}")
    draft.mkdir()
    try:
        yield draft
        if target.exists():  # It may be the working directory, so it is filled and not replaced.
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == INDEX):
                entry.rename(target / entry.name)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _model(shots: list[Shot], photos: PathLike | None, images: Path, field_of_view: float | None) -> Any:
    pictures = take_photos(Path(photos), images) if photos else []
    for shot in shots:
        shot.take_keyframes(images, field_of_view)
        pictures += shot.pictures
    model = reconstruct(pictures, images, known_focal=field_of_view is not None and not photos)
    if model is None:
        raise InputError(
            "The model is empty: too few pictures show the same still, textured background from different places, "
            f"which parallax needs. {_ALTERNATIVE}"
        )
    log.info(
        "The model has %d points and %d of the %d pictures.",
        model.num_points3D(),
        model.num_reg_images(),
        len(pictures),
    )
    return model


def _cameras(model: Any, built: Built, shots: list[Shot], field_of_view: float | None) -> dict[str, Pinhole]:
    """In the model's axes, by name. Videos that cannot be placed are entered in `built.failed`."""
    images, cameras, landmarks = {image.name: image for image in posed_images(model)}, {}, None
    for shot in shots:
        if own := [images[picture.name] for picture in shot.pictures if picture.name in images]:
            lens, poses = own[0].camera, {image.name: image.cam_from_world() for image in own}
        else:
            if not shot.pictures:
                shot.take_keyframes(None, field_of_view)
            landmarks = landmarks or landmarks_of(model, built.images)
            lens, poses = locate(shot.pictures, landmarks) if shot.pictures else (None, {})
        if poses:
            cameras[shot.source.name] = shot.camera(lens, poses)
        else:
            built.failed[shot.source.name] = "it shares too little background with the model's pictures"
    if shots and not cameras:
        raise InputError(
            f"No video could be placed: {', '.join(built.failed)} and the model share too little background."
        )
    return cameras


def _record(built: Built, shots: list[Shot], cameras: dict[str, Pinhole], overhead: bool) -> Built:
    """The index is written last, so a scene that is being added to stays whole whatever happens."""
    for shot in (shot for shot in shots if shot.source.name in cameras):
        source, camera = shot.source, cameras[shot.source.name]
        if camera.frames is not None and (lost := source.length - len(camera.frames)):
            log.warning("%s: %d of %d frames could not be placed in the model.", source.name, lost, source.length)
        built.save_camera(source.name, camera)
        shot.tracks.save(built.tracks_file(source.name))
        trajectories = lift(shot.tracks, camera, source=source, overhead=overhead)
        trajectories.save(built.trajectories_file(source.name))
        fps = source.fps if source.has_rate else None
        built.videos.append(BuiltVideo(name=source.name, source=source.path, fps=fps, frame_size=shot.size))
    built.save()
    return built
