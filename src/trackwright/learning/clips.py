"""Random clips for the simulation tracker (SEAT, section 3.5), varied so that what is learned transfers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from trackwright.core.arrays import Floats, Mask
from trackwright.core.tables import Tracks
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
_MOST_JITTER = 0.06
_KEYFRAME_SECONDS = 0, 0.1, 0.2, 0.3, 0.44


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


def usual_clip(recording: Recording, rng: np.random.Generator) -> Recording:
    """A clip as the tracker will meet it. Footage with pixels is also tracked on keyframes."""
    seconds = rng.choice(_KEYFRAME_SECONDS) if recording.has_pixels else 0
    clip = faithful_clip(recording, rng, max(round(seconds * recording.fps), 1))
    if not recording.smoothed:
        return clip
    # A model that has seen only steady boxes may take every real detection for a false one.
    boxes = clip.boxes.box
    jitter = np.tile(boxes[:, 2:] - boxes[:, :2], 2) * rng.normal(0, rng.uniform(0, _MOST_JITTER), boxes.shape)
    return replace(clip, detections=replace(clip.boxes, box=boxes + jitter))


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
    kept, lonely = np.ones(len(truth), bool), rng.random() < 0.18
    if len(truth):  # Users also film one object, or a few, and not all of them stay.
        brief = rng.random() < (0.35 if lonely else 0.02)
        if lonely:
            kept &= np.isin(truth.id, rng.choice(truth.id, rng.integers(1, 12 if brief else 4)))
        if brief:
            kept &= _briefly(truth, rng)
        elif lonely or rng.random() < 0.1:
            kept &= _unless_hidden(truth, clip.fps, rng)
    truth, visibility = truth[kept], None if visibility is None else visibility[kept]
    extent = clip.frame_size or tuple(truth.box[:, 2:].max(0, initial=1))
    detections = simulate_detections(truth, extent, clip.fps, rng, SimulatedDetector.random(rng), visibility)
    if rng.random() < 0.4 and len(truth):  # Most labellers skip an object that they cannot see.
        truth = truth[(1 - occlusion(truth)[0] if visibility is None else visibility) > rng.uniform(0, 0.25)]
    truth.class_id[:] = detections.class_id[:] = 0
    if rng.random() < 0.25 and len(detections):
        identities = Ledger(truth, detections).identities
        confused = (identities < 0) | (rng.random(len(detections)) < rng.uniform(0, 0.2))
        classes = rng.choice(3, truth.id.max(initial=0) + 2, p=rng.dirichlet(np.ones(3)))
        detections.class_id = np.where(confused, rng.integers(3, size=len(detections)), classes[identities])
    return replace(clip, truth=truth, detections=detections, looks=None, complete=np.ones_like(clip.complete))


def _unless_hidden(truth: Tracks, fps: float, rng: np.random.Generator) -> Mask:
    """Objects pass behind things that no box shows, for up to four seconds."""
    count = truth.id.max() + 1
    starts = rng.uniform(0, truth.frame.max() * rng.uniform(0.7, 3), count)[truth.id]
    return np.asarray((truth.frame < starts) | (truth.frame > starts + fps * rng.uniform(0.2, 4, count)[truth.id]))


def _briefly(truth: Tracks, rng: np.random.Generator) -> Mask:
    """Most objects appear and vanish within a few frames."""
    count = truth.id.max() + 1
    middles = np.zeros(count)
    order = rng.permutation(len(truth))
    middles[truth.id[order]] = truth.frame[order]
    reach = np.where(rng.random(count) < 0.8, rng.uniform(1, 12, count), np.inf)
    return np.asarray(np.abs(truth.frame - middles[truth.id]) <= reach[truth.id])


def _varied(clip: Recording, rng: np.random.Generator) -> Recording:
    """Another threshold and scale of scores, a mirror image, and other cues."""
    detections, looks, poses = clip.boxes, clip.looks, clip.poses
    if len(detections) < 2:
        return replace(clip, looks=None)
    unscored = rng.random() < 0.04  # Boxes that come without scores have passed a threshold.
    if unscored or rng.random() < 0.25:
        least = np.quantile(detections.score, rng.uniform(0, 0.4))
        kept = detections.score >= ((detections.score.min() + detections.score.max()) / 2 if unscored else least)
        detections, looks = detections[kept], None if looks is None else looks[kept]
    detections = replace(detections, score=np.ones(len(detections)) if unscored else _warped(detections.score, rng))
    if poses is None and clip.frame_size and rng.random() < 0.5:
        flip = (clip.frame_size[0], 0, clip.frame_size[0], 0)
        detections.box = flip + detections.box[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
        clip = replace(clip, truth=replace(clip.truth, box=flip + clip.truth.box[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)))
    clip = replace(clip, detections=detections, looks=looks, frame_size=clip.frame_size if rng.random() < 0.9 else None)
    if looks is None and rng.random() < 0.25:
        return replace(clip, looks=_simulated_looks(clip, rng))
    return clip


def _warped(scores: Floats, rng: np.random.Generator) -> Floats:
    """The same order on another detector's scale: overconfident, unbounded or bent."""
    chances = 1 / (1 + np.exp(-scores)) if scores.min() < 0 < scores.max() < LARGEST_LOGIT else scores
    levels = (chances - chances.min()) / max(np.ptp(chances), 1e-12)
    logits, choice = np.log((levels + 0.003) / (1.003 - levels)), rng.random()
    if choice < 0.1:
        scores = 1 - rng.uniform(0.05, 0.6) * (1 - levels) ** rng.uniform(1, 3)
    elif choice < 0.14:
        scores = logits - logits.min()
    elif choice < 0.32:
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
