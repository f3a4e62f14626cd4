"""A generated scene with detections, for the tests of tracking and learning."""

from functools import cache

import numpy as np

import trackwright as tw
from trackwright.core.observations import observations
from trackwright.io.sources import Source
from trackwright.learning.recording import Recording
from trackwright.synthetic.detector import simulate_detections
from trackwright.synthetic.scene import SceneSettings, generate_scene

FPS, SIZE = 25.0, (640, 360)


@cache
def busy_scene(seconds=8.0, seed=3):
    scene = generate_scene(seed, SceneSettings(seconds=seconds, fps=FPS, frame_size=SIZE, objects=12, occluders=3))
    rng = np.random.default_rng(seed)
    return scene, simulate_detections(scene.truth, SIZE, FPS, rng, visibility=scene.visibility)


@cache
def frames_of(seconds=8.0):
    scene, detections = busy_scene(seconds)
    return [seen.detections for seen in observations(detections, FPS, scene.length)]


def recording(seconds=8.0, seed=3, fault=lambda detections: detections, complete_frames=None):
    scene, detections = busy_scene(seconds, seed)
    source = Source(f"scene{seed}", None, given_fps=FPS)
    return Recording.of(source, scene.truth, fault(detections[np.arange(len(detections))]), complete_frames)


def run(frames, embeddings=None, frame_size=SIZE, **settings):
    """Each frame's rows from `Tracker.update`."""
    tracker = tw.Tracker(FPS, frame_size, **settings)
    embeddings = embeddings or [None] * len(frames)
    results = [tracker.update(rows, embeddings=looks) for rows, looks in zip(frames, embeddings, strict=True)]
    return (results + tracker.flush())[tracker.lag :]


def as_tracks(results, numbers=None):
    rows = np.concatenate(results)
    frames = np.repeat(numbers or range(1, len(results) + 1), [len(part) for part in results])
    return tw.Tracks(frame=frames, box=rows[:, :4], id=rows[:, 4].astype(int))


def hota(results, numbers=None, seconds=8.0):
    truth = busy_scene(seconds)[0].truth
    truth = truth if numbers is None else truth[np.isin(truth.frame, numbers)]
    return tw.evaluate(truth, as_tracks(results, numbers)).combined["HOTA"]
