"""The baseline's training: classification, regression and triplet losses on regions of labelled frames."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from trackwright.core.arrays import Floats
from trackwright.core.boxes import paired_iou
from trackwright.learning.takes import Still, Take
from trackwright.methods.common import centres, sizes
from trackwright.methods.sights import as_tensor, verdicts
from trackwright.vision.region_network import RegionNetwork

_DETECTED, _NEAR, _ASTRAY, _ANYWHERE = 14, 22, 6, 6
"""A frame's regions: given detections, and true boxes moved a little, moved far, and put anywhere."""
_PAIRS_A_STEP = 2
_ON_OBJECT, _OFF_OBJECT, _WITHIN_REACH = 0.5, 0.4, 0.35
_REGRESSION_WEIGHT, _MARGIN = 8.0, 0.4


def head_loss(network: RegionNetwork, takes: Sequence[Take], rng: np.random.Generator) -> Tensor:
    """On two frames from each of two recordings, near enough in time to show some of the same objects."""
    stills, recordings = [], []
    for place in rng.integers(len(takes), size=_PAIRS_A_STEP):
        other = takes[min(place + rng.integers(2), len(takes) - 1)]
        for take in (takes[place], other if other.recording == takes[place].recording else takes[place]):
            stills.append(take.stills[rng.integers(len(take.stills))])
            recordings.append(take.recording)
    regions = [_regions(still, rng) for still in stills]
    logits, boxes, looks = verdicts(network, [still.shown(network) for still in stills], regions)
    labels = [_labels(*pair) for pair in zip(stills, regions, strict=True)]
    ious, truth, ids, known = (
        torch.tensor(np.concatenate(part), device=network.device) for part in zip(*labels, strict=True)
    )
    groups = torch.tensor(np.repeat(recordings, [len(part) for part in regions]), device=network.device)

    on_object = ious >= _ON_OBJECT
    judged, reached = on_object | (known & (ious < _OFF_OBJECT)), ious >= _WITHIN_REACH
    classification = functional.binary_cross_entropy_with_logits(logits, on_object.float(), reduction="none")
    errors = (boxes - truth.float()) / as_tensor(np.tile(sizes(truth.cpu().numpy()), 2), network)
    regression = functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.03, reduction="none").mean(1)
    return (
        _mean(classification[judged])
        + _REGRESSION_WEIGHT * _mean(regression[reached])
        + _triplet_loss(looks[on_object], ids[on_object], groups[on_object])
    )


def _regions(still: Still, rng: np.random.Generator) -> Floats:
    def moved(count: int, least: float, most: float) -> Floats:
        boxes = still.truth.box[rng.choice(np.flatnonzero(still.visible | ~still.visible.any()), count)]
        noise = rng.normal(size=(count, 4)) * rng.uniform(least, most, (count, 1)) * (1.5, 0.6, 0.8, 0.6)
        middles, halves = (
            centres(boxes) + noise[:, :2] * sizes(boxes),
            sizes(boxes) * np.exp(noise[:, 2:].clip(-1, 1)) / 2,
        )
        return np.hstack([middles - halves, middles + halves])

    anywhere = moved(_ANYWHERE, 0.3, 0.6)
    anywhere += np.tile(rng.random((_ANYWHERE, 2)) * still.picture.frame_size - centres(anywhere), 2)
    detected = rng.permutation(still.sight.boxes)[:_DETECTED]
    return np.concatenate([detected, moved(_NEAR, 0.02, 0.2), moved(_ASTRAY, 0.4, 0.9), anywhere])


def _labels(still: Still, regions: Floats) -> tuple[np.ndarray, ...]:
    """Each region's IoU with the nearest visible object, that object's box and identity, and whether a low IoU
    proves the region false."""
    ious = paired_iou(regions[:, None], still.truth.box[None])
    seen = ious * still.visible
    nearest = seen.argmax(1)
    excused = np.hstack([ious, paired_iou(regions[:, None], still.distractors[None])]).max(1) >= _OFF_OBJECT
    known = ~excused & (still.complete | (seen.max(1) > 0.1))
    return seen.max(1), still.truth.box[nearest], still.truth.id[nearest], known


def _triplet_loss(looks: Tensor, ids: Tensor, recordings: Tensor) -> Tensor:
    """Batch-hard, on cosines, among the objects of one recording."""
    if not len(looks):
        return looks.sum()
    cosines, together = looks @ looks.T, recordings[:, None] == recordings
    same = together & (ids[:, None] == ids)
    farthest, nearest = cosines.where(same, 1.0).amin(1), cosines.where(together & ~same, -1.0).amax(1)
    return (nearest - farthest + _MARGIN).relu().mean()


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(len(values), 1)
