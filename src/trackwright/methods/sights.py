"""A frame as the trackers on the region network see it, and what the network makes of boxes in it. Needs torch."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trackwright.core.arrays import Floats, Integers
from trackwright.core.boxes import paired_iou
from trackwright.core.errors import InputError
from trackwright.core.observations import Observation
from trackwright.methods.common import score_levels, usable
from trackwright.tracking.inputs import as_image
from trackwright.vision.camera_motion import CameraMotion
from trackwright.vision.region_network import LOOK_LENGTH, N_CUES, RegionNetwork, Verdicts, prior_logits

MOST_BOXES_A_FRAME = 2000
_SCORES_REMEMBERED = 2000


@dataclass(frozen=True, eq=False)
class Sight:
    number: int
    detections: Floats
    """(N, 6): the rows that can be tracked."""
    places: Integers
    """Their places among the caller's rows."""
    standing: Floats
    """(N, 2): each score's rank and level among the footage's recent scores."""
    frame_size: tuple[int, int] | None = None
    warp: Floats | None = None
    """The camera's motion since the last frame."""
    maps: list[Tensor] | None = None
    """The network's features, unless the frame is damaged or there are no pixels."""

    @property
    def boxes(self) -> Floats:
        return self.detections[:, :4]

    def cues(self, boxes: Floats) -> Floats:
        if not len(self.boxes):
            return np.zeros((len(boxes), N_CUES))
        ious = paired_iou(boxes[:, None], self.boxes[None])
        return np.asarray(ious.max(1)[:, None] * np.column_stack([np.ones(len(boxes)), self.standing[ious.argmax(1)]]))


class Regions(NamedTuple):
    """The network's verdicts as arrays."""

    scores: Floats
    boxes: Floats
    looks: Floats
    """Zeros where there are no pixels."""

    def at(self, rows: Integers | slice) -> "Regions":
        return Regions(*(values[rows] for values in self))


def blind_sights(frames: Iterable[Observation]) -> Iterator[tuple[Observation, Sight]]:
    """Each frame, with all of its sight that needs no pixels."""
    recent: Floats = np.empty(0)
    for frame, places in usable(frames):
        if len(places) > MOST_BOXES_A_FRAME:
            raise InputError(f"Frame {frame.number} has {len(places):,} boxes. A network takes {MOST_BOXES_A_FRAME:,}.")
        rows = frame.detections[places]
        recent = np.append(recent, rows[:, 4])[-_SCORES_REMEMBERED:]
        yield frame, Sight(frame.number, rows, places, _standing(rows[:, 4], np.sort(recent)))


def _standing(scores: Floats, ordered: Floats) -> Floats:
    if not len(scores):
        return np.empty((0, 2))
    ranks = (np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, "right")) / (2 * len(ordered))
    strays = len(ordered) // 100
    return np.column_stack([ranks, score_levels(scores, ordered[strays], ordered[-1 - strays]).clip(0, 1)])


def sights_of(frames: Iterable[Observation], network: RegionNetwork) -> Iterator[tuple[Observation, Sight]]:
    camera = CameraMotion()
    for frame, sight in blind_sights(frames):
        if frame.image is not None:
            image = as_image(frame.image)
            size, warp = (image.shape[1], image.shape[0]), camera.warp(image, sight.boxes)
            with torch.inference_mode():
                maps = network.features(network.fixed_features(network.scaled(image)))
            sight = replace(sight, frame_size=size, warp=warp, maps=maps)
        yield frame, sight


def verdicts(network: RegionNetwork, sights: list[Sight], boxes: list[Floats]) -> Verdicts:
    """For the boxes of several sights with pixels, one after another."""
    inputs = []
    for sight, its_boxes in zip(sights, boxes, strict=True):
        assert sight.maps and sight.frame_size
        regions, cues = (as_tensor(values, network) for values in (its_boxes, sight.cues(its_boxes)))
        inputs.append((network.pool(sight.maps, regions, sight.frame_size), regions, cues))
    result: Verdicts = network(*(torch.cat(parts) for parts in zip(*inputs, strict=True)))
    return result


@torch.inference_mode()
def examine(network: RegionNetwork, sight: Sight, boxes: Floats) -> Regions:
    if sight.maps is None or not len(boxes):
        scores = prior_logits(torch.from_numpy(sight.cues(boxes))).sigmoid().numpy()
        return Regions(scores, boxes.copy(), np.zeros((len(boxes), LOOK_LENGTH)))
    logits, *others = verdicts(network, [sight], [boxes])
    return Regions(*(values.cpu().numpy().astype(np.float64) for values in (logits.sigmoid(), *others)))


def as_tensor(values: np.ndarray, network: RegionNetwork) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=network.device)
