"""Small generated events, for the tests of synchronisation and fusion."""

from dataclasses import replace
from functools import cache

import numpy as np

import trackwright as tw
from trackwright.scene.cameras.calibration import Homography, Pinhole
from trackwright.scene.syncing.sightings import witness
from trackwright.synthetic.detector import simulate_detections
from trackwright.synthetic.event import GATHERING, SHOTS, generate_event

FROM_ABOVE = Homography(np.diag([0.01, 0.01, 1]), frame_size=(10_000, 10_000))


@cache
def small_event(seed=1):
    shots = [replace(shot, sample_rate=rate) for shot, rate in zip(SHOTS, (8000, 16_000, 11_025), strict=True)]
    return generate_event(seed, shots, replace(GATHERING, frame_size=(320, 180)))


@cache
def witnesses(seed=1):
    seen, rng = [], np.random.default_rng(seed)
    for _, scene, _ in small_event(seed):
        boxes = simulate_detections(scene.truth, scene.frame_size, scene.fps, rng, visibility=scene.visibility)
        camera = Pinhole(scene.camera[0], frame_size=scene.frame_size)
        seen.append(witness(tw.track(boxes, fps=scene.fps), camera, scene.fps))
    return seen


def watching(*paths):
    """A witness, at 10 frames a second, of paths that are each an identity, frames, and x and y in metres."""
    tables = []
    for identity, frame, *place in paths:
        x, y = (100 * (axis + np.zeros(len(frame))) + 1000 for axis in place)
        tables.append(tw.Tracks(frame=frame, id=identity, box=np.column_stack([x - 30, y - 170, x + 30, y])))
    return witness(tw.Tracks.concatenate(tables), FROM_ABOVE, 10)
