"""From boxes in the image to trajectories on the ground."""

import logging
import math

import numpy as np

from trackwright.core.arrays import Floats, Mask
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike
from trackwright.io.sources import Source
from trackwright.scene.cameras.calibration import Calibration, as_calibration
from trackwright.scene.inputs import Clock, as_tracks, by_track, clock_of, feet, find_recording
from trackwright.scene.smoothing import changes, jitter, smooth, travel
from trackwright.scene.trajectories import Trajectories, Unplaced

log = logging.getLogger(__name__)

SMOOTH_SECONDS = 1.0
_EDGE_PIXELS = 2
"""A box that ends this near the image's edge is taken to be cut off by it."""
_MOST_OUTSIDE = 0.05
_CAUSES = {
    Unplaced.EDGE: "cut off by the image's edge",
    Unplaced.HORIZON: "near or above the horizon",
    Unplaced.NO_POSE: "in frames for which the camera has no pose",
}


def lift(
    tracks: Tracks | PathLike,
    camera: Calibration | PathLike,
    *,
    source: PathLike | Source | None = None,
    fps: float | None = None,
    times: Floats | None = None,
    frame_size: tuple[int, int] | None = None,
    rescaled: bool = False,
    name: str | None = None,
    smooth_seconds: float = SMOOTH_SECONDS,
    overhead: bool = False,
) -> Trajectories:
    """Where the tracks' feet are on the ground, row for row, with speed and distance covered.

    `source` is the footage, which gives the frames' size and times unless `frame_size` and `fps` or `times` (of
    frames 1, 2 and so on) do. Without a rate, times and speeds are NaN. `rescaled` says that the footage was resized
    after calibration, and `name` picks its video in a COLMAP model. Raising `smooth_seconds` removes slower wobbles
    and rounds sharper turns; 0 leaves the positions as they are measured. From `overhead`, a box's centre stands
    for the object, and not its bottom.
    """
    if not 0 <= smooth_seconds < math.inf:
        raise InputError(f"The time to smooth over must be 0 or more seconds, not {smooth_seconds}.")
    recording = find_recording(tracks, source)
    frame_size = frame_size or (recording.frame_size if recording else None)
    table = as_tracks(tracks, recording)
    calibration = as_calibration(camera, frame_size, rescaled, name, table)
    clock = clock_of(recording, fps, times).or_rate(calibration.fps, "the camera's file")
    if not clock.is_known:
        log.warning("The frame rate is not known, so times and speeds are left empty. Give --source or --fps.")
    return on_ground(table, calibration, clock, smooth_seconds, overhead=overhead, size_is_known=frame_size is not None)


def on_ground(
    tracks: Tracks,
    calibration: Calibration,
    clock: Clock,
    smooth_seconds: float = SMOOTH_SECONDS,
    *,
    overhead: bool,
    size_is_known: bool,
) -> Trajectories:
    """`lift`, once its inputs are open."""
    if camera := calibration.pose():  # A pose in centimetres or millimetres shows here.
        log.info("The camera is %.2f m from the ground.", abs(camera.position[2]))
    if calibration.frame_size is None:
        log.warning("The frames' size is not known, so feet cut off by the bottom edge go unnoticed. Give --source.")
    elif not size_is_known:
        _check_fit(tracks, calibration.frame_size)
    ground = calibration.to_ground(feet(tracks.box, overhead), tracks.frame)
    cut_off = _cut_off(tracks.box, calibration.frame_size, overhead)
    unplaced = np.select(
        [~calibration.has_pose(tracks.frame), cut_off, np.isnan(ground[:, 0])],
        [Unplaced.NO_POSE, Unplaced.EDGE, Unplaced.HORIZON],
    )
    for reason, cause in _CAUSES.items():
        if number := int((unplaced == reason).sum()):
            log.info("%d of %d boxes are %s, and get no position.", number, len(tracks), cause)
    if (unplaced == Unplaced.HORIZON).sum() > len(tracks) / 2:
        log.warning("That is most of them. Is this the footage's camera? A homography must map pixels to the ground.")
    rows = by_track(tracks.id, tracks.frame)
    rows = rows[unplaced[rows] == Unplaced.NO]
    time = clock(tracks.frame)
    measured, when, starts = ground.take(rows, axis=0), time[rows], changes(tracks.id[rows])
    path = smooth(measured, when, starts, smooth_seconds)
    position, (distance, speed) = np.full((len(tracks), 3), np.nan), np.full((2, len(tracks)), np.nan)
    position[rows] = np.column_stack([path, np.zeros(len(path))])
    distance[rows], speed[rows] = travel(path, when, starts, jitter(measured, path, starts))
    if not clock.is_known:
        time[:] = speed[:] = np.nan
    return Trajectories(
        frame=tracks.frame,
        id=tracks.id,
        position=position,
        time=time,
        speed=speed,
        distance=distance,
        class_id=tracks.class_id,
        unplaced=unplaced,
        class_names=tracks.class_names,
    )


def _cut_off(box: Floats, frame_size: tuple[int, int] | None, overhead: bool) -> Mask:
    """Boxes that an edge has clipped, or whose feet lie beyond it. The top matters only from overhead."""
    width, height = frame_size or (math.inf, math.inf)
    left, top, right, bottom = box.T
    cut = (np.abs(left) <= _EDGE_PIXELS) | (np.abs(right - width) <= _EDGE_PIXELS) | (bottom >= height - _EDGE_PIXELS)
    return np.asarray(cut | (left + right < 0) | (left + right > 2 * width) | (overhead & (top <= _EDGE_PIXELS)))


def _check_fit(tracks: Tracks, frame_size: tuple[int, int]) -> None:
    """Where the footage is not named, only the boxes can show that it is larger than the calibration's images."""
    width, height = frame_size
    if ((tracks.box[:, 0] > width) | (tracks.box[:, 1] > height)).sum() > _MOST_OUTSIDE * len(tracks):
        raise InputError(
            f"The calibration is for images of {width}x{height}, but many boxes lie outside those. "
            "If the footage is the same view, resized, name it with --source and add --rescaled."
        )
    log.info("Taking the frames to be %dx%d, as in the calibration.", width, height)
