"""What `scene view` shows and exports: trajectories, a cloud and cameras, in one world and on one clock."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.errors import InputError
from trackwright.core.observations import DEFAULT_FPS
from trackwright.io.atomic import PathLike
from trackwright.io.drawing import colour_of
from trackwright.io.footage import ImageFolder
from trackwright.io.sources import Source, find_source
from trackwright.scene.building.folder import CLOUD, is_built, read_built
from trackwright.scene.cameras.calibration import Calibration, Pinhole, as_calibration, read_calibration
from trackwright.scene.cloud import Cloud, read_ply
from trackwright.scene.inputs import by_track, clock_of
from trackwright.scene.syncing.folder import fused_file, is_sync_folder, read_sync
from trackwright.scene.trajectories import Trajectories, read_trajectories

log = logging.getLogger(__name__)

_MAX_GAP_SECONDS = 1.0
"""A path is broken where its object has no position for longer."""


class View(NamedTuple):
    name: str
    source: Source | None
    camera: Calibration | None
    offset: float = 0.0
    """The time of its first frame."""
    tracks: Path | None = None

    def frame_at(self, time: float) -> int | None:
        """None before it starts and after it ends."""
        if not (self.source and self.source.length):
            return round((time - self.offset) * ((self.camera and self.camera.fps) or DEFAULT_FPS)) + 1
        times, half = self.source.times + self.offset, 0.5 / self.source.fps
        return int(np.searchsorted(times, time + half)) if times[0] - half < time <= times[-1] + half else None

    @property
    def path(self) -> Floats:
        """(N, 3): the camera's positions, if they are known."""
        return self.camera.camera.position.reshape(-1, 3) if isinstance(self.camera, Pinhole) else np.empty((0, 3))


@dataclass(eq=False)
class Stage:
    trajectories: Trajectories
    cloud: Cloud | None = None
    views: list[View] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)
    """The files that it was read from."""

    @cached_property
    def is_timed(self) -> bool:
        return bool(np.isfinite(self.trajectories.time[self.trajectories.placed]).all())

    @cached_property
    def paths(self) -> Trajectories:
        """The rows that have a position, by identity and frame. Without times, they get those of a usual rate."""
        rows = self.trajectories[self.trajectories.placed]
        rows = rows[by_track(rows.id, rows.frame)]
        time = rows.time if self.is_timed else (rows.frame - 1) / DEFAULT_FPS
        return replace(rows, position=np.nan_to_num(rows.position), time=time)

    @cached_property
    def steps(self) -> Integers:
        """The rows of `paths` from which a line leads to the next."""
        near = (np.diff(self.paths.time) <= _MAX_GAP_SECONDS) | (np.diff(self.paths.frame) <= 2 * self._frame_step)
        return np.flatnonzero((np.diff(self.paths.id) == 0) & near)

    @cached_property
    def _frame_step(self) -> float:
        steps = np.diff(self.paths.frame)[np.diff(self.paths.id) == 0]
        return float(np.median(steps)) if len(steps) else 1.0

    @cached_property
    def colours(self) -> Any:
        """For each row of `paths`: the red, green and blue that its identity has in a rendered video."""
        identities, which = np.unique(self.paths.id, return_inverse=True)
        return np.array([colour_of(number)[::-1] for number in identities.tolist()], np.uint8).reshape(-1, 3)[which]

    @cached_property
    def bounds(self) -> Floats:
        """(2, 2): the low and high corner of the ground where nearly everything happens."""
        places = self.paths.position if len(self.paths) or not self.cloud else self.cloud.points
        corners = np.percentile(places[:, :2], [0.5, 99.5], axis=0) if len(places) else np.zeros((2, 2))
        # The ends of paths are kept, unless they lie far out, as feet near the horizon do.
        ends = self.paths.position[:, :2]
        ends = ends[(np.abs(ends - corners.mean(0)) < np.ptp(corners, axis=0).max()).all(1)]
        corners = np.concatenate([corners, ends, *(view.path[:, :2] for view in self.views if len(view.path) > 1)])
        low, high = corners.min(0), corners.max(0)
        margin = 0.1 * (high - low).max() or 1.0
        return np.array([low - margin, high + margin])


def load_stage(
    scene: PathLike | Trajectories,
    *,
    cloud: PathLike | None = None,
    source: PathLike | None = None,
    camera: PathLike | Calibration | None = None,
    rescaled: bool = False,
    name: str | None = None,
    fps: float | None = None,
) -> Stage:
    """`view_scene` explains the arguments."""
    given = [Path(path) for path in (scene, cloud, camera) if isinstance(path, str | Path)]
    for path in given:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    nobody = Trajectories(frame=np.empty(0, np.int64), id=np.empty(0, np.int64), position=np.empty((0, 3)))
    if isinstance(scene, Trajectories):
        stage = Stage(scene)
    elif is_sync_folder(scene) or is_built(scene):
        if source or camera or fps is not None:
            raise InputError(f"{scene} names its own videos and cameras, so it takes no --source, --camera or --fps.")
        stage = _from_sync(Path(scene), name) if is_sync_folder(scene) else _from_built(Path(scene), name, nobody)
    elif Path(scene).is_dir() or Path(scene).suffix.lower() == ".ply":
        stage, cloud = Stage(nobody), cloud or scene
    else:
        stage = Stage(read_trajectories(scene))
    recording = find_source(source, fps) if source else None
    if recording or camera:
        if not isinstance(camera, Calibration | None) and is_built(camera):
            cloud = cloud or camera
        size = recording.frame_size if recording else None
        calibration = None if camera is None else as_calibration(camera, size, rescaled, name)
        stage.views.append(View(recording.name if recording else "camera", recording, calibration))
    if (clock := clock_of(recording, fps)).is_known and np.isnan(stage.trajectories.time).all():
        stage.trajectories = replace(stage.trajectories, time=clock(stage.trajectories.frame))
    if cloud:
        stage.cloud = _read_cloud(Path(cloud), alone=not len(stage.trajectories) and not stage.views)
    if not stage.trajectories.placed.any() and not stage.cloud:
        raise InputError("There is nothing to show: the trajectories have no position, and there is no cloud.")
    stage.inputs += given + [path / CLOUD for path in given]
    for filmed in (view.source for view in stage.views if view.source):
        stage.inputs += filmed.inputs + (filmed.footage.files if isinstance(filmed.footage, ImageFolder) else [])
    return stage


def _from_built(folder: Path, name: str | None, nobody: Trajectories) -> Stage:
    built = read_built(folder)
    stage, tables = Stage(nobody, read_ply(folder / CLOUD)), [nobody]
    for video in built.videos if name is None else [built.video(name)]:
        files = built.tracks_file(video.name), built.trajectories_file(video.name)
        table = read_trajectories(files[1])
        tables.append(replace(table, id=table.id + max(known.id.max(initial=0) for known in tables)))
        source = _if_present(video.source, video.fps)
        stage.views.append(View(video.name, source, built.camera(video.name), 0, None if tables[2:] else files[0]))
        stage.inputs += files
    if len(stage.views) > 1:
        log.info("The videos are shown as if they started together. `trackwright scene sync` puts them on one clock.")
    stage.trajectories = Trajectories.concatenate(tables)
    return stage


def _from_sync(folder: Path, name: str | None) -> Stage:
    file = fused_file(folder, name)
    stage = Stage(read_trajectories(file), inputs=[file])
    for view in read_sync(folder).placed:
        source, camera = _if_present(view.source, view.fps), None
        if view.camera:
            size = source.frame_size if source else None
            camera = read_calibration(view.camera, size, view.rescaled and size is not None, view.name)
            stage.cloud = stage.cloud or (read_ply(view.camera / CLOUD) if is_built(view.camera) else None)
        stage.views.append(View(view.name, source, camera, view.offset or 0.0, view.tracks))
        stage.inputs += filter(None, (view.tracks, view.camera))
    return stage


def _if_present(path: Path, fps: float | None) -> Source | None:
    if path.exists():
        return find_source(path, fps)
    log.warning("%s is no longer there, so its frames are not shown.", path)
    return None


def _read_cloud(path: Path, alone: bool) -> Cloud:
    if not path.is_dir() or is_built(path):
        return read_ply(path / CLOUD if path.is_dir() else path)
    from trackwright.scene.cameras.colmap import cloud_of, is_level, levelling_of, read_model

    model = read_model(path)
    if not model.num_points3D():
        raise InputError(f"The COLMAP model in {path} is empty: it has no points.")
    cloud = cloud_of(model)
    if is_level(model):
        return cloud
    if not alone:
        raise InputError(
            f"The ground of {path} is not at z = 0, so trajectories would not lie on it. "
            "`trackwright scene build --colmap` levels a model and puts the trajectories in it."
        )
    axes = levelling_of(model)
    return cloud._replace(points=cloud.points @ axes[:, :3].T + axes[:, 3])
