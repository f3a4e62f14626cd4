"""What `tracktor` and `motdt` share: the frame loop, association and the table of results. Needs torch."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from torchvision.ops import nms

from trackwright.core.arrays import Floats, Integers
from trackwright.core.boxes import paired_iou
from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.methods import hungarian_network
from trackwright.methods.affinity import affinity
from trackwright.methods.common import interpolated, numbered, share_inside
from trackwright.methods.hungarian_network import REJECT_DISTANCE, associate_exactly
from trackwright.methods.network_model import network_of, variant_of
from trackwright.methods.refinement import Refinement
from trackwright.methods.sights import Regions, Sight, sights_of
from trackwright.methods.targets import Target, boxes_of
from trackwright.methods.variant import Variant
from trackwright.tracking.model import Model
from trackwright.tracking.recording import with_voted_classes
from trackwright.tracking.state import State
from trackwright.vision.region_network import LOOK_LENGTH, RegionNetwork

log = logging.getLogger(__name__)

MIN_CANDIDATE_SCORE, MIN_TARGET_SCORE = 0.4, 0.3
MIN_IOU = 0.3
"""Boxes that overlap less are not taken for one object by overlap alone."""
MAX_LOST_SECONDS = 40 / 30
_MIN_COSINE = 0.6
_GATE = 9.4877
"""The 95% point of a squared Mahalanobis distance in four dimensions."""
_MIN_INSIDE = 0.3
_LONGEST_FILL_SECONDS = 0.5

Pairs = list[tuple[Target, int]]


class RegionTracker(ABC):
    def __init__(self, network: RegionNetwork, variant: Variant, fps: float) -> None:
        self.network, self.variant, self.fps = network, variant, fps
        self.hungarian = hungarian_network.small_hungarian_network() if variant.assignment == "dhn" else None
        self.refinement = Refinement()
        self.targets: list[Target] = []
        self._number: int | None = None
        self._n_targets = 0
        self._rows = [np.empty((0, 10))]

    @classmethod
    def of(cls, model: Model, fps: float) -> Self:
        return cls(network_of(model), variant_of(model), fps)

    @classmethod
    def track(
        cls,
        frames: Iterable[Observation],
        *,
        fps: float,
        frame_size: tuple[int, int] | None,
        model: Model,
        online: bool,
    ) -> Tracks:
        tracker, had_pixels = cls.of(model, fps), False
        for _, sight in sights_of(frames, tracker.network):
            had_pixels |= sight.maps is not None
            tracker.step(sight if sight.frame_size else replace(sight, frame_size=frame_size))
        if not had_pixels:
            log.warning("There are no pixels, so '%s' ran without its network, on overlap alone.", model.method)
        return tracker.tracks(online)

    def step(self, sight: Sight) -> None:
        self.predict(sight)
        self.update(sight)

    def predict(self, sight: Sight) -> None:
        patience = max(round(MAX_LOST_SECONDS * self.fps), 2)
        self.targets = [
            target
            for target in self.targets
            if target.state is not State.INACTIVE and sight.number - target.number <= patience
        ]
        for target in self.targets:
            target.predict(sight.number - (self._number or 0), sight.warp)

    def update(self, sight: Sight) -> None:
        shown = self._follow(sight)
        for target in self.targets:
            if target.number != sight.number or (target.state is State.ACTIVE and target.detection < 0):
                target.lose()
            elif self._number is None:  # Nothing in the first frame could have been seen before.
                target.state = State.TRACKED
        self._number = sight.number
        rows = [
            [*target.box, target.score, sight.number, target.id, target.class_id, place, target.state]
            for target in shown
            for place in [sight.places[target.detection] if target.detection >= 0 else -1]
            if target.state is not State.INACTIVE
            and (place >= 0 or share_inside(target.box, sight.frame_size) > _MIN_INSIDE)
        ]
        if rows:
            self._rows.append(np.array(rows))

    @abstractmethod
    def _follow(self, sight: Sight) -> list[Target]:
        """Continue and start targets, and return those to show. Any that is not followed is then lost."""

    def tracks(self, online: bool = True) -> Tracks:
        """Hindsight adds each track's first box, and fills short gaps."""
        table = np.concatenate(self._rows)
        frames, ids, classes, places, states = table[:, 5:].T.astype(np.int64)
        tracks = Tracks(
            frame=frames, box=table[:, :4], score=table[:, 4], id=ids, class_id=classes, detection_index=places
        )
        tracks.filled, proven = places < 0, states != State.ACTIVE
        if online:
            return numbered(tracks[proven])
        tracks = with_voted_classes(tracks[np.isin(ids, ids[proven])])
        return numbered(interpolated(tracks, round(_LONGEST_FILL_SECONDS * self.fps)))

    def _in(self, *states: State) -> list[Target]:
        return [target for target in self.targets if target.state in states]

    def _start(self, sight: Sight, found: Regions, detections: Integers) -> None:
        """The public-detection rule: nothing else starts a target."""
        for detection in detections.tolist():
            self.targets.append(
                Target(found.boxes[detection], found.looks[detection], sight.number, id=self._n_targets)
            )
            self.targets[-1].take(detection, sight.detections)
            self._n_targets += 1

    def _by_affinity(self, targets: list[Target], found: Regions, candidates: Integers, gated: bool = False) -> Pairs:
        """SEAT's association. If `gated`, only among the candidates that a target's motion allows."""
        a, a_looks = torch.from_numpy(boxes_of(targets)), torch.from_numpy(looks_of(targets))
        b, b_looks = torch.from_numpy(found.boxes[candidates]), torch.from_numpy(found.looks[candidates])
        distances = (1 - affinity(a, a_looks, b, b_looks, self.variant.affinity).numpy()) / 2
        if gated:
            distances[_surprises(targets, found.boxes[candidates]) >= 1] = 1
        if self.hungarian:
            return _pairs(targets, candidates, hungarian_network.associate(self.hungarian, distances, REJECT_DISTANCE))
        return _pairs(targets, candidates, associate_exactly(distances))


def by_overlap(targets: list[Target], boxes: Floats, candidates: Integers) -> Pairs:
    ious = paired_iou(boxes_of(targets)[:, None], boxes[candidates][None])
    return _pairs(targets, candidates, associate_exactly(1 - ious, 1 - MIN_IOU))


def by_look(targets: list[Target], found: Regions, candidates: Integers) -> Pairs:
    """Re-identification, among the candidates that a target's motion allows. Without looks, motion decides."""
    if not targets or not len(candidates):
        return []
    looks, others = looks_of(targets), found.looks[candidates]
    surprises = _surprises(targets, found.boxes[candidates])
    cosines = looks @ others.T / np.linalg.norm(looks, axis=1, keepdims=True).clip(1e-9)
    distances = np.where(np.outer(looks.any(1), others.any(1)), (1 - cosines) / (1 - _MIN_COSINE), surprises)
    return _pairs(targets, candidates, associate_exactly(np.where(surprises < 1, distances, 1), 1))


def survivors(boxes: Floats, scores: Floats, candidates: Integers, max_iou: float) -> Integers:
    """Non-maximum suppression among the candidates."""
    return np.sort(
        candidates[nms(torch.from_numpy(boxes[candidates]), torch.from_numpy(scores[candidates]), max_iou).numpy()]
    )


def looks_of(targets: list[Target]) -> Floats:
    return np.array([target.look for target in targets]).reshape(-1, LOOK_LENGTH)


def _surprises(targets: list[Target], boxes: Floats) -> Floats:
    """For each target and box, in units of the gate."""
    return np.array([target.surprise(boxes) for target in targets]).reshape(len(targets), len(boxes)) / _GATE


def _pairs(targets: list[Target], candidates: Integers, chosen: tuple[Integers, Integers]) -> Pairs:
    return [(targets[row], int(candidates[column])) for row, column in zip(*chosen, strict=True)]
