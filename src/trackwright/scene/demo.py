"""Several cameras on a generated event, with nothing to download."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from trackwright.core.arrays import Floats
from trackwright.pipeline.demo import drafting
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cameras.opencv_file import write_opencv_calibration
from trackwright.scene.syncing.folder import INDEX, TRACKS, TRAJECTORIES, Synchronised, read_sync
from trackwright.scene.syncing.sync import synchronise
from trackwright.scene.trajectories import Trajectories, read_trajectories
from trackwright.scene.viewing.view import export_scene
from trackwright.synthetic.event import Filmed, generate_event
from trackwright.synthetic.scene import Scene
from trackwright.synthetic.sequence import SEQUENCE_FILES, write_sequence

CAMERA, SYNCED, PLAN = "camera.yml", "synced", "top-down.png"


class Outcome(NamedTuple):
    result: Synchronised
    offset_error_seconds: float
    """The largest."""
    position_error_metres: float
    """The median."""


def demo_event() -> list[Filmed]:
    return generate_event(1)


def write_event(event: Sequence[Filmed], folder: Path, video: bool = True) -> tuple[list[Path], list[Path]]:
    """Write a sequence and a `CAMERA` for each of the event's cameras, which must be fixed, and return their paths."""
    sequences = [folder / name for name in _names(event)]
    for (_, scene, sound), sequence in zip(event, sequences, strict=True):
        write_sequence(scene, sequence, video=video, sound=sound)
        write_opencv_calibration(Pinhole(scene.camera[0], frame_size=scene.frame_size), sequence / CAMERA)
    return sequences, [sequence / CAMERA for sequence in sequences]


def run_scene_demo(folder: Path, event: Sequence[Filmed]) -> Outcome:
    """Write `event` to `folder`, track, synchronise and fuse it into `SYNCED`, and draw its `PLAN`."""
    names = [f"{name}/{file}" for name in _names(event) for file in (*SEQUENCE_FILES, CAMERA)]
    names += [f"{SYNCED}/{file}" for file in (INDEX, TRAJECTORIES, *(f"{TRACKS}/{name}.csv" for name in _names(event)))]
    with drafting(folder, [*names, PLAN]) as draft:
        sequences, cameras = write_event(event, draft)
        synchronise(sequences, draft / SYNCED, cameras=cameras)
        export_scene(draft / SYNCED, draft / PLAN)
    result = read_sync(folder / SYNCED)
    seconds = np.array([view.offset for view in result.views], float) - true_offsets(event)
    metres = position_errors(event[0].scene, read_trajectories(folder / SYNCED / TRAJECTORIES))
    return Outcome(result, float(abs(seconds).max()), float(np.median(metres)))


def true_offsets(event: Sequence[Filmed]) -> Floats:
    return np.array([filmed.shot.start - event[0].shot.start for filmed in event])


def position_errors(reference: Scene, found: Trajectories) -> Floats:
    """From each true position in the reference view to the nearest that was found at that time, in metres."""
    apart = 1000  # Metres that a frame counts as.
    tree = KDTree(np.column_stack([found.position[:, :2], np.rint(found.time * reference.fps) * apart]))
    return np.asarray(tree.query(np.column_stack([reference.ground, (reference.truth.frame - 1) * apart]))[0])


def _names(event: Sequence[Filmed]) -> list[str]:
    return [f"camera-{number}" for number in range(1, len(event) + 1)]
