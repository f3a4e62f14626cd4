"""Random clips for the simulation tracker (SEAT, section 3.5), varied so that what is learned transfers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.tables import Detections, Tracks
from trackwright.learning.events import Ledger
from trackwright.learning.recording import Recording
from trackwright.synthetic.detector import SimulatedDetector, drifting_noise, occlusion, simulate_detections
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.tracking.calibration import LARGEST_LOGIT
from trackwright.tracking.inputs import as_embeddings

Item = TypeVar("Item")
_MOST_BOXES = 6000
_LEAST_FPS = 1.5
_LOOK_LENGTH = 16


def draw_evenly(items: Sequence[Item], weights: np.ndarray, count: int, rng: np.random.Generator) -> list[Item]:
    """Draw each item as nearly as can be in proportion to its weight."""
    spokes = (np.arange(count) + rng.random()) / count * weights.sum()
    return [items[place] for place in np.searchsorted(weights.cumsum()[:-1], spokes)]


def faithful_clip(recording: Recording, rng: np.random.Generator, stride: int = 1) -> Recording:
    """Several seconds of every `stride`-th frame, forward or in reverse."""
    boxes_a_frame = max(len(recording.detections or recording.truth) / recording.length, 1)
    wanted = int(np.clip(_MOST_BOXES / boxes_a_frame, 50, 400) * rng.uniform(0.5, 1))
    span = min(wanted * stride, recording.length)
    first = rng.integers(1, recording.length - span + 2)
    frames = np.arange(first, first + span, stride)
    return recording.part(frames[::-1] if rng.random() < 0.4 else frames, recording.fps / stride)


def varied_clip(recording: Recording, rng: np.random.Generator) -> Recording:
    """A clip at another frame rate and pace, under the real detector or a simulated one."""
    strides = [stride for stride in (2, 2, 3, 5, 7) if recording.fps / stride > _LEAST_FPS]
    clip = faithful_clip(recording, rng, int(rng.choice([1] * 5 + strides)))
    clip = replace(clip, fps=clip.fps * rng.lognormal(0, 0.25))
    if clip.detections is None or rng.random() < 0.15:
        clip = _with_simulated_detector(clip, clip.counted_truth(), None, rng)
    return _varied(clip, rng)


def generated_clip(rng: np.random.Generator) -> Recording:
    scene = generate_scene(int(rng.integers(2**31)), SceneSettings.random(rng))
    rows = slice(np.searchsorted(scene.truth.frame, scene.truth.frame[:_MOST_BOXES].max(initial=0), "right"))
    truth = scene.truth[rows]
    length = int(truth.frame.max(initial=1))
    clip = Recording(
        name="generated",
        truth=truth,
        detections=None,
        fps=scene.fps,
        frame_size=scene.frame_size,
        length=length,
        complete=np.ones(length + 1, bool),
    )
    return _varied(_with_simulated_detector(clip, truth, scene.visibility[rows], rng), rng)


def _with_simulated_detector(
    clip: Recording, truth: Tracks, visibility: Floats | None, rng: np.random.Generator
) -> Recording:
    lonely = rng.random() < 0.15
    if lonely and len(truth):  # Users also film one object, or a few.
        kept = np.isin(truth.id, rng.choice(truth.id, rng.integers(1, 4)))
        truth, visibility = truth[kept], None if visibility is None else visibility[kept]
    extent = clip.frame_size or tuple(truth.box[:, 2:].max(0, initial=1))
    detections = simulate_detections(truth, extent, clip.fps, rng, SimulatedDetector.random(rng), visibility)
    if (lonely or rng.random() < 0.2) and len(truth) and len(detections):
        detections = _with_blackouts(truth, detections, clip.fps, rng)
    if rng.random() < 0.4 and len(truth):  # Most labellers skip an object that they cannot see.
        truth = truth[(1 - occlusion(truth)[0] if visibility is None else visibility) > rng.uniform(0, 0.25)]
    truth.class_id[:] = detections.class_id[:] = 0
    if rng.random() < 0.25 and len(detections):
        identities = Ledger(truth, detections).identities
        confused = (identities < 0) | (rng.random(len(detections)) < rng.uniform(0, 0.2))
        classes = rng.choice(3, truth.id.max(initial=0) + 2, p=rng.dirichlet(np.ones(3)))
        detections.class_id = np.where(confused, rng.integers(3, size=len(detections)), classes[identities])
    return replace(clip, truth=truth, detections=detections, looks=None, complete=np.ones_like(clip.complete))


def _with_blackouts(truth: Tracks, detections: Detections, fps: float, rng: np.random.Generator) -> Detections:
    """Objects pass behind things that no box shows, for up to four seconds."""
    identities, count = Ledger(truth, detections, min_iou=0.2).identities, truth.id.max() + 1
    starts = rng.uniform(0, detections.frame.max() * rng.uniform(0.7, 3), count)[identities]
    lengths = (fps * rng.uniform(0.2, 4, count))[identities]
    return detections[(identities < 0) | (detections.frame < starts) | (detections.frame > starts + lengths)]


def _varied(clip: Recording, rng: np.random.Generator) -> Recording:
    """Another threshold and scale of scores, a mirror image, and other cues."""
    detections, looks, poses = clip.boxes, clip.looks, clip.poses
    if len(detections) < 2:
        return replace(clip, looks=None)
    if rng.random() < 0.25:
        kept = detections.score >= np.quantile(detections.score, rng.uniform(0, 0.4))
        detections, looks = detections[kept], None if looks is None else looks[kept]
    detections = replace(detections, score=_warped(detections.score, rng))
    if poses is None and clip.frame_size and rng.random() < 0.5:
        flip = (clip.frame_size[0], 0, clip.frame_size[0], 0)
        detections.box = flip + detections.box[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
        clip = replace(clip, truth=replace(clip.truth, box=flip + clip.truth.box[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)))
    clip = replace(clip, detections=detections, looks=looks, frame_size=clip.frame_size if rng.random() < 0.9 else None)
    if looks is None and rng.random() < 0.25:
        return replace(clip, looks=_simulated_looks(clip, rng))
    return clip


def _warped(scores: Floats, rng: np.random.Generator) -> Floats:
    """The same order on another detector's scale: none, overconfident, unbounded or bent."""
    chances = 1 / (1 + np.exp(-scores)) if scores.min() < 0 < scores.max() < LARGEST_LOGIT else scores
    levels = (chances - chances.min()) / max(np.ptp(chances), 1e-12)
    logits, choice = np.log((levels + 0.003) / (1.003 - levels)), rng.random()
    if choice < 0.03:
        scores = np.ones_like(scores)
    elif choice < 0.13:
        scores = 1 - rng.uniform(0.05, 0.6) * (1 - levels) ** rng.uniform(1, 3)
    elif choice < 0.17:
        scores = logits - logits.min()
    elif choice < 0.35:
        scores = 1 / (1 + np.exp(-logits * np.exp(rng.normal(0, 0.4)) - rng.normal(0, 1.5)))
    return scores


def _simulated_looks(clip: Recording, rng: np.random.Generator) -> Floats:
    """Embeddings of any worth, from none to plenty. They drift, and take on some of what hides the object."""
    detections = clip.boxes
    identities = Ledger(clip.counted_truth(), detections, min_iou=0.3).identities
    owners = np.where(identities >= 0, identities + len(detections), np.arange(len(detections)))
    times = detections.frame / clip.fps
    teams = rng.normal(size=(rng.choice([1, 2, 5]), _LOOK_LENGTH))
    looks = rng.uniform(0, 1.5) * teams[owners % len(teams)]
    looks += max(rng.uniform(-0.3, 1.5), 0) * rng.normal(size=(owners.max() + 1, _LOOK_LENGTH))[owners]
    looks += rng.uniform(0.1, 0.9) * drifting_noise(owners, times, rng.uniform(0.3, 4), _LOOK_LENGTH, rng)
    hidden, hider = occlusion(detections)
    looks += (rng.uniform(0.3, 1) * hidden)[:, None] * (looks[hider] - looks)
    noise = rng.uniform(0.15, 0.8) * rng.lognormal(0, 0.3, (len(looks), 1)) * rng.normal(size=looks.shape)
    return as_embeddings(looks + noise + rng.uniform(0, 3), len(looks))
