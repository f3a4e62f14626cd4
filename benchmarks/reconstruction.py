"""Time, memory and accuracy of `trackwright scene build`.

python benchmarks/reconstruction.py                        # generated scenes with a known, moving camera
python benchmarks/reconstruction.py SEQUENCE [OPTION...]   # such as ETH-Sunnyday, whose truth has world coordinates

Errors are medians in metres, of the true boxes lifted with the camera that was found, and of the command's own tracks.
They are given after the best similarity, whose scale is 1 where the metres were right. Generated scenes are built with
their people's true median height, and also get the error after the best turn and shift alone.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from trackwright.core.boxes import overlaps
from trackwright.io.formats import read_tracks
from trackwright.io.sources import find_source
from trackwright.scene.building.folder import read_built
from trackwright.scene.lift import lift
from trackwright.scene.trajectories import read_trajectories
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.synthetic.sequence import write_sequence
from trackwright.synthetic.settings import View

VIEWS = {
    "from above": View(tilt_degrees=35, field_degrees=60, width=12, speed=1.2, pan=0.12, shake=0.003),
    "from a pole": View(tilt_degrees=14, field_degrees=65, width=11, speed=1.2, pan=0.1, shake=0.003),
}


def aligned(found, true, scaled=True):
    """The distances that are left by the best similarity, and its scale."""
    found, true = found - found.mean(0), true - true.mean(0)
    turned = Rotation.align_vectors(true, found)[0].apply(found)
    scale = (turned * true).sum() / (turned**2).sum() if scaled else 1.0
    return np.linalg.norm(scale * turned - true, axis=1), scale


def matched(tracks, truth):
    """Rows of the two, both in order of frame, whose boxes overlap by more than half."""
    frames = np.union1d(tracks.frame, truth.frame)
    starts, theirs, iou = overlaps(tracks.box, tracks.edges(frames), truth.box, truth.edges(frames))
    ours = np.repeat(np.arange(len(tracks)), np.diff(starts))[iou > 0.5]
    order = np.argsort(-iou[iou > 0.5], kind="stable")
    best = order[np.unique(ours[order], return_index=True)[1]]
    return ours[best], theirs[iou > 0.5][best]


def measure(sequence, output, world=None, options=()):
    start, command = time.perf_counter(), [sys.executable, "-m", "trackwright", "scene", "build"]
    process = subprocess.Popen([*command, sequence, "-o", output, *options])
    _, status, usage = os.wait4(process.pid, 0)
    seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{sequence.name}: {seconds:.0f} s, {processor:.0f} s of processor, {usage.ru_maxrss / 1000:.0f} MB")
    if not status:
        score(sequence, output, world)


def score(sequence, output, world=None):
    source, built, generated = find_source(sequence), read_built(output), world is not None
    truth = read_tracks(source.truth)
    if not generated:
        world = np.loadtxt(source.truth, delimiter=",")[:, 7:]
        if world.shape[1] < 3 or (world == -1).all():
            return
    order = np.argsort(truth.frame, kind="stable")
    truth, world = truth[order], world[order]
    own, tracks = read_trajectories(built.trajectories_file(source.name)), read_tracks(built.tracks_file(source.name))
    order = np.argsort(tracks.frame, kind="stable")
    ours, theirs = matched(tracks[order], truth)
    lifted = lift(truth, built.camera(), source=source).position
    for label, found, true in ("true boxes", lifted, world), ("own tracks", own.position[order][ours], world[theirs]):
        placed = np.isfinite(found[:, 0]) & (true != -1).any(1)
        errors, scale = aligned(found[placed], true[placed])
        line = f"  {label}: {np.median(errors):.3f} m (90% under {np.percentile(errors, 90):.3f}), scale {scale:.3f}"
        unscaled = f", {np.median(aligned(found[placed], true[placed], False)[0]):.3f} m unscaled" if generated else ""
        print(f"{line}{unscaled}, {placed.sum()} of {len(placed)} boxes placed", flush=True)


def generated(seed, view):
    return generate_scene(seed, SceneSettings(seconds=6, fps=10, frame_size=(640, 360), objects=8, view=view))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        if sys.argv[1:]:
            measure(Path(sys.argv[1]), Path(temporary) / "scene", options=sys.argv[2:])
        for seed, (name, view) in enumerate({} if sys.argv[1:] else VIEWS.items()):
            scene = generated(seed, view)
            sequence = write_sequence(scene, Path(temporary) / name)
            height = ["--person-height", str(np.median(scene.size[:, 2]))]
            measure(sequence, Path(temporary) / str(seed), np.pad(scene.ground, ((0, 0), (0, 1))), height)
