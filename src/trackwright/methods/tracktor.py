"""Tracktor++, which tracks by regressing each box into the next frame, and SEAT built on it. Needs torch."""

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.boxes import paired_iou
from trackwright.methods.region_tracker import (
    MIN_CANDIDATE_SCORE,
    MIN_IOU,
    MIN_TARGET_SCORE,
    RegionTracker,
    by_look,
    by_overlap,
    survivors,
)
from trackwright.methods.sights import Regions, Sight, examine
from trackwright.methods.targets import Target, boxes_of, without
from trackwright.tracking.state import State

_MIN_BASELINE_SCORE = 0.5
_MAX_TARGET_IOU = 0.6
_DETECTION_WEIGHT = 0.8
"""A matched target's box lies this far along the way from its regressed box to its candidate."""
_MAX_CANDIDATE_IOU = 0.5


class Tracktor(RegionTracker):
    def _follow(self, sight: Sight) -> list[Target]:
        moving, count = self._in(State.ACTIVE, State.TRACKED), len(sight.boxes)
        regions = examine(self.network, sight, np.concatenate([sight.boxes, boxes_of(moving)]))
        found, regressed = regions.at(slice(count)), regions.at(slice(count, None))
        if self.variant.is_seat or sight.maps is None:  # Without pixels, only a detection can move a box.
            found = self.refinement.applied(sight, found)
            free = self._associate(sight, found, moving, regressed)
        else:
            free = self._regress(sight, found, moving, regressed)

        followed = boxes_of([target for target in self.targets if target.number == sight.number])
        free = survivors(found.boxes, found.scores, free[_nearest(found.boxes[free], followed) <= MIN_IOU], MIN_IOU)
        lost = [target for target in self._in(State.TRACKED, State.LOST) if target.number != sight.number]
        returning = by_look(lost, found, free)
        for target, detection in returning:
            _continue(target, found.boxes[detection], sight, found, detection)
        self._start(sight, found, without(free, [detection for _, detection in returning]))
        return [target for target in self.targets if target.number == sight.number]

    def _regress(self, sight: Sight, found: Regions, moving: list[Target], regressed: Regions) -> Integers:
        """The baseline: detections never move a target. The one under it only lends its score and class."""
        alive = np.flatnonzero(regressed.scores > _MIN_BASELINE_SCORE)
        kept = survivors(regressed.boxes, regressed.scores, alive, _MAX_TARGET_IOU)
        for row in kept:
            moving[row].follow(regressed.boxes[row], sight.number)
            moving[row].see(regressed.looks[row])
        candidates = np.flatnonzero(found.scores > _MIN_BASELINE_SCORE)
        pairs = by_overlap([moving[row] for row in kept], found.boxes, candidates)
        for target, detection in pairs:
            target.take(detection, sight.detections)
        return without(candidates, [detection for _, detection in pairs])

    def _associate(self, sight: Sight, found: Regions, moving: list[Target], regressed: Regions) -> Integers:
        """SEAT: a target takes a candidate if it can, and otherwise goes on by regression while its score holds."""
        alive = regressed.scores >= MIN_TARGET_SCORE
        for row in np.flatnonzero(alive):
            moving[row].box = regressed.boxes[row]
        candidates = np.flatnonzero(found.scores >= MIN_CANDIDATE_SCORE)
        candidates = survivors(found.boxes, found.scores, candidates, _MAX_CANDIDATE_IOU)
        pairs = self._by_affinity(self.targets, found, candidates)
        for target, detection in pairs:
            steady = sight.maps is not None and target.state is not State.LOST
            weight = _DETECTION_WEIGHT if steady else 1.0
            _continue(target, target.box + weight * (found.boxes[detection] - target.box), sight, found, detection)
        matched = boxes_of([target for target, _ in pairs])
        alive &= np.array([target.detection < 0 for target in moving], bool)
        alive &= _nearest(regressed.boxes, matched) <= _MAX_TARGET_IOU
        for row in survivors(regressed.boxes, regressed.scores, np.flatnonzero(alive), _MAX_TARGET_IOU):
            moving[row].follow(regressed.boxes[row], sight.number)
        return without(candidates, [detection for _, detection in pairs])


def _continue(target: Target, box: Floats, sight: Sight, found: Regions, detection: int) -> None:
    target.follow(box, sight.number)
    target.see(found.looks[detection])
    target.take(detection, sight.detections)


def _nearest(boxes: Floats, others: Floats) -> Floats:
    """Each box's largest IoU with one of the others."""
    return np.asarray(paired_iou(boxes[:, None], others[None]).max(1, initial=0))


track_tracktor = Tracktor.track
