"""A simulated detector: it misses, jitters, merges, duplicates and invents boxes, and scores them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.boxes import overlaps, paired_iou
from trackwright.core.tables import Detections, Tracks
from trackwright.synthetic.settings import log_uniform


@dataclass(frozen=True)
class SimulatedDetector:
    jitter: float = 0.025
    """The error of a plainly visible box's edges, in box sizes."""
    memory_seconds: float = 0.3
    """How long its errors and its doubts about an object last."""
    miss_rate: float = 0.02
    """For a plainly visible object."""
    flicker: float = 0.4
    """The share of its errors and doubts that is new in every frame."""
    blind_below: float = 0.35
    """The visible fraction at which it finds half the objects."""
    size_bias: float = 0.0
    """How much harder small objects are."""
    occlusion_pull: float = 0.2
    """How far a half-hidden object's box shrinks from what hides it, or grows to include it."""
    duplicate_rate: float = 0.01
    false_rate: float = 0.03
    """Invented boxes for each true one."""
    false_seconds: float = 0.1
    """How long an invented box lasts."""
    score_noise: float = 0.7
    """Raising it makes scores say less."""
    leniency: float = 0.0
    """How far its threshold is lowered: raising it adds doubtful boxes, true and false, at low scores."""
    suppression_iou: float = 0.7
    """No duplicate overlaps its object's box more than this."""
    clips: bool = False
    """Whether boxes stop at the image's edge."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> "SimulatedDetector":
        between = partial(log_uniform, rng)
        spotless = rng.random() < 0.12
        leniency = 0.0 if spotless or rng.random() < 0.5 else rng.uniform(0.5, 3)
        return cls(
            jitter=between(0.0005, 0.02) if spotless else between(0.012, 0.08),
            memory_seconds=between(0.1, 2),
            miss_rate=0.0 if spotless else between(0.003, 0.35),
            flicker=rng.uniform(0.1, 0.8),
            blind_below=rng.uniform(0.0, 0.65),
            size_bias=0.0 if spotless else rng.uniform(0, 1.2),
            occlusion_pull=0.0 if spotless else rng.uniform(0, 0.5),
            duplicate_rate=0.0 if spotless else between(0.002, 0.25) + leniency * between(0.02, 0.5),
            false_rate=between(0.0005, 0.02) if spotless else between(0.005, 0.5) + leniency * between(0.01, 0.4),
            false_seconds=between(0.03, 5.0),
            score_noise=between(0.3, 1.8),
            leniency=leniency,
            suppression_iou=rng.uniform(0.45, 0.85),
            clips=rng.random() < 0.6,
        )


_DUPLICATE_LAYERS = 2
_USUAL = SimulatedDetector()


def simulate_detections(
    truth: Tracks,
    frame_size: tuple[int, int],
    fps: float,
    rng: np.random.Generator,
    detector: SimulatedDetector = _USUAL,
    visibility: Floats | None = None,
) -> Detections:
    """Detections of `truth`, scored from 0 to 1. Without `visibility`, a box hides those that stand higher."""
    if not len(truth):
        return Detections.concatenate([])
    order = np.argsort(truth.frame, kind="stable")
    truth = truth[order]
    hidden, hider = occlusion(truth)
    visible = 1 - hidden if visibility is None else visibility[order]

    def noise(columns: int) -> Floats:
        lasting = drifting_noise(truth.id, truth.frame / fps, detector.memory_seconds, columns, rng)
        fresh = rng.standard_t(5, lasting.shape) * 0.8
        return np.asarray(np.sqrt(1 - detector.flicker) * lasting + np.sqrt(detector.flicker) * fresh)

    size = np.tile(truth.box[:, 2:] - truth.box[:, :2], 2).clip(1e-3)
    smallness = np.log(np.median(size[:, 1]) / size[:, 1]).clip(-1, 2)
    doubt = noise(1)[:, 0]
    # How far above the detector's threshold an object is, in standard deviations of its doubts.
    ease = -np.log(detector.miss_rate + 1e-9) / 1.7 - detector.size_bias * smallness
    ease = ease - np.abs(ease).clip(1) * ((1 - visible) / (1 - detector.blind_below)) ** 3 - doubt
    sloppiness = detector.jitter * (0.7 + 1.2 * np.exp(-ease.clip(0)) + 1 - visible)
    box = truth.box + size * sloppiness[:, None] * noise(4) * (1.2, 0.8, 1.2, 0.9)
    pull = detector.occlusion_pull * hidden[:, None] * noise(1)
    box += pull * (truth.box[hider] - truth.box).clip(-size, size)
    evidence = 0.9 * ease.clip(max=4) + ease.clip(max=0) - 0.3 + detector.score_noise * 0.5 * noise(1)[:, 0]
    evidence += detector.score_noise * 0.4 * rng.normal(size=len(truth))[np.unique(truth.id, return_inverse=True)[1]]
    found = Detections(frame=truth.frame, box=box, score=evidence, class_id=truth.class_id)

    def duplicates() -> Detections:
        """Parts of objects and mixtures of two, which come and go as the detector's doubts do."""
        chance = (detector.duplicate_rate * (0.4 + 4 * hidden) / _DUPLICATE_LAYERS).clip(1e-9, 0.7)
        urge = np.log(chance / (1 - chance)) / 1.7 + noise(1)[:, 0]
        mixture = (0.35 + 0.25 * noise(1)) * (box[hider] - box).clip(-size, size)
        doubles = replace(found, box=box + size * noise(4) * (0.25, 0.1, 0.25, 0.14) + mixture)
        doubles.score = np.minimum(_false_evidence(urge.clip(0) * 2, detector), evidence - 0.1)
        return doubles[(urge > 0) & (paired_iou(doubles.box, box) < detector.suppression_iou)]

    parts = [found[ease > -detector.leniency / 2], *(duplicates() for _ in range(_DUPLICATE_LAYERS))]
    boxes = Detections.concatenate([*parts, _invent(truth, frame_size, fps, detector, rng)])
    inside = boxes.box.clip(0, np.tile(frame_size, 2))
    boxes.score = 1 / (1 + np.exp(-boxes.score))
    in_view = (inside[:, 2:] - inside[:, :2] > 1).all(1)
    boxes.box = inside if detector.clips else boxes.box
    return boxes[in_view].by_frame()


def occlusion(table: Detections) -> tuple[Floats, Integers]:
    """For a table in order of frame: each box's share behind one that stands lower, and that box's row or its own."""
    edges = table.edges(np.unique(table.frame))
    starts, others, ious = overlaps(table.box, edges, table.box, edges)
    rows = np.repeat(np.arange(len(table)), np.diff(starts))
    areas = (table.box[:, 2:] - table.box[:, :2]).prod(1)
    in_front: Mask = table.box[others, 3] > table.box[rows, 3]
    shares = ious / (1 + ious) * (1 + areas[others] / areas[rows]) * in_front
    hidden, hider = np.zeros(len(table)), np.arange(len(table))
    np.maximum.at(hidden, rows, shares)
    worst = in_front & (shares == hidden[rows])
    hider[rows[worst]] = others[worst]
    return hidden.clip(0, 1), hider


def drifting_noise(ids: Integers, times: Floats, seconds: float, columns: int, rng: np.random.Generator) -> Floats:
    """(N, columns) noise of unit variance that each identity keeps for about `seconds`."""
    _, rows = np.unique(ids, return_inverse=True)
    place = (times - times.min()) / seconds + rng.random(rows.max() + 1)[rows]
    knot, share = place.astype(np.int64), (place % 1)[:, None]
    keys = rows * (knot.max() + 2) + knot
    knots, slots = np.unique(np.concatenate([keys, keys + 1]), return_inverse=True)
    before, after = rng.standard_normal((len(knots), columns))[slots].reshape(2, len(ids), columns)
    return np.asarray(before * np.sqrt(1 - share) + after * np.sqrt(share))


def _false_evidence(boldness: Floats, detector: SimulatedDetector) -> Floats:
    """The logit of a false box's score, for a `boldness` that is about exponentially distributed."""
    return boldness * (0.6 * detector.score_noise + 0.25 * detector.leniency) - 0.7 - 1.2 * detector.leniency


def _invent(
    truth: Tracks, frame_size: tuple[int, int], fps: float, detector: SimulatedDetector, rng: np.random.Generator
) -> Detections:
    """Boxes on nothing. Each is shaped after a true box, stays about where it appears, and flickers."""
    mean_life = 1 + detector.false_seconds * fps
    count = rng.poisson(detector.false_rate * len(truth) / mean_life / 0.7)
    models = truth[rng.integers(len(truth), size=count)]
    size = (models.box[:, 2:] - models.box[:, :2]) * np.exp(
        rng.normal(0, 0.3, (count, 1)) + rng.normal(0, 0.15, (count, 2))
    )
    nearby = (models.box[:, :2] + models.box[:, 2:]) / 2 + size * rng.normal(0, (2, 0.4), (count, 2))
    centre = np.where(rng.random((count, 1)) < 0.6, nearby, rng.random((count, 2)) * frame_size)
    lives = np.ceil(mean_life * rng.lognormal(-0.8, 1.1, count)).astype(np.int64)
    blip = np.repeat(np.arange(count), lives)
    frame = rng.integers(truth.frame[0], truth.frame[-1] + 1, count)[blip] + np.arange(len(blip))
    frame -= np.repeat(np.cumsum(lives) - lives // 2, lives)
    box = np.hstack([centre - size / 2, centre + size / 2])[blip]
    box += np.tile(size[blip], 2) * rng.normal(0, 1.8 * detector.jitter, box.shape)
    score = _false_evidence(0.6 * rng.exponential(1, count)[blip] + 0.5 * rng.exponential(1, len(blip)), detector)
    invented = Detections(frame=frame, box=box, score=score, class_id=models.class_id[blip])
    return invented[(rng.random(len(blip)) < 0.7) & (frame >= truth.frame[0]) & (frame <= truth.frame[-1])]
