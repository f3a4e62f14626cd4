"""MOTDT, whose candidates are detections and its own predictions, and SEAT built on it. Needs torch."""

from collections.abc import Callable

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.methods.region_tracker import (
    MIN_CANDIDATE_SCORE,
    MIN_TARGET_SCORE,
    Pairs,
    RegionTracker,
    by_look,
    by_overlap,
    survivors,
)
from trackwright.methods.sights import Regions, Sight, examine
from trackwright.methods.targets import Target, boxes_of, without
from trackwright.tracking.state import State

_MIN_BIRTH_SCORE = 0.6
_MAX_CANDIDATE_IOU = 0.3
_SHOWN_LOST_FRAMES = 4


class Motdt(RegionTracker):
    def predict(self, sight: Sight) -> None:
        super().predict(sight)
        for target in self.targets:
            target.box = target.filtered

    def _follow(self, sight: Sight) -> list[Target]:
        proven, count = self._in(State.TRACKED, State.LOST), len(sight.boxes)
        boxes = np.concatenate([sight.boxes, boxes_of(proven)])
        found = examine(self.network, sight, boxes)
        if self.variant.is_seat:  # MOTDT's own network has no regression head.
            boxes[:count] = self.refinement.applied(sight, found).boxes[:count]
        found = found._replace(boxes=boxes)
        scores = found.scores * np.append(np.ones(count), tracklet_confidence(proven))
        free = survivors(boxes, scores, np.flatnonzero(scores >= MIN_CANDIDATE_SCORE), _MAX_CANDIDATE_IOU)

        for targets, with_predictions, pair in self._stages(found):
            waiting = [target for target in targets if target.number != sight.number]
            pairs = pair(waiting, free if with_predictions else free[free < count])
            for target, candidate in pairs:
                target.follow(boxes[candidate], sight.number)
                target.box = target.filtered
                if candidate < count:
                    target.see(found.looks[candidate])
                    target.take(candidate, sight.detections)
            free = without(free, [candidate for _, candidate in pairs])
        self._start(sight, found, free[(free < count) & (scores[free] >= _MIN_BIRTH_SCORE)])
        lingering = [
            target
            for target, score in zip(proven, found.scores[count:], strict=True)
            if 0 < sight.number - target.number <= _SHOWN_LOST_FRAMES and score > MIN_TARGET_SCORE
        ]
        return [target for target in self.targets if target.number == sight.number] + lingering

    def _stages(self, found: Regions) -> list[tuple[list[Target], bool, Callable[[list[Target], Integers], Pairs]]]:
        """Who chooses in turn, whether predictions are on offer, and by what measure."""

        def looks(targets: list[Target], candidates: Integers) -> Pairs:
            return by_look(targets, found, candidates)

        def overlap(targets: list[Target], candidates: Integers) -> Pairs:
            return by_overlap(targets, found.boxes, candidates)

        def affinity(targets: list[Target], candidates: Integers) -> Pairs:
            return self._by_affinity(targets, found, candidates)

        def gated_affinity(targets: list[Target], candidates: Integers) -> Pairs:
            return self._by_affinity(targets, found, candidates, gated=True)

        tracked, lost, active = self._in(State.TRACKED), self._in(State.LOST), self._in(State.ACTIVE)
        if self.variant.is_seat:
            return [
                (tracked + lost, False, gated_affinity),
                (tracked + lost, False, looks),
                (tracked, True, affinity),
                (active, False, affinity),
            ]
        return [(tracked, False, looks), (lost, False, looks), (tracked, True, overlap), (active, False, overlap)]


def tracklet_confidence(targets: list[Target]) -> Floats:
    """How far each target's prediction is to be believed: less, the longer it has gone without a detection."""
    runs, undetected = np.array([(target.run, target.undetected) for target in targets]).reshape(-1, 2).T
    return np.asarray((1 - np.log1p(0.05 * undetected)).clip(0) * (runs - undetected > 2))


track_motdt = Motdt.track
