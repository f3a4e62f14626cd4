"""Links that are opened again, so that a later round can do better."""

import math

from trackwright.core.arrays import Records
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.geometry import overlap, quad

SPENT_BELIEF = 0.01
_TANGLE_SECONDS, _TANGLE_IOU = 1.5, 0.4
_DOUBTED, _DOUBT_SECONDS = 0.9, 0.3


@compiled
def untangle(nodes: Records, first_open: int) -> None:
    """Where a chain starts on top of another that is about to end, cut off the weaker of the overlapping pieces.

    A detector that gives two boxes for one object hands it from one chain to the next in this way.
    """
    for head in range(first_open, len(nodes)):
        if nodes[head].previous >= 0 or nodes[head].next < 0 or nodes[head].belief <= SPENT_BELIEF:
            continue
        rival = _most_overlapping(nodes, head) if nodes[head].crowding > _TANGLE_IOU / 2 else -1
        if rival < 0:
            continue
        old, new, last_new, n, fit, advantage = rival, head, head, 0, 0.0, 0.0
        while old >= 0 and new >= 0 and nodes[old].time - nodes[head].time < _TANGLE_SECONDS:
            old_frame, new_frame = nodes[old].frame, nodes[new].frame
            if old_frame == new_frame:
                n, fit = n + 1, fit + overlap(quad(nodes[old].shape), quad(nodes[new].shape))
            if new_frame <= old_frame:
                advantage, last_new, new = advantage + nodes[new].belief, new, nodes[new].next
            if old_frame <= new_frame:
                advantage, old = advantage - nodes[old].belief, nodes[old].next
        if old < 0 and new >= 0 and fit > _TANGLE_IOU * n:
            _cut_before(nodes, rival if advantage > 0 else nodes[last_new].next)
            spent = rival if advantage > 0 else head
            while spent >= 0:
                nodes[spent].belief, spent = SPENT_BELIEF, nodes[spent].next


@fast
def _most_overlapping(nodes: Records, place: int) -> int:
    """Of the nodes in the same frame that continue a chain."""
    first, best, best_iou = place, -1, _TANGLE_IOU / 2
    while first > 0 and nodes[first - 1].frame == nodes[place].frame:
        first -= 1
    for other in range(first, len(nodes)):
        if nodes[other].frame != nodes[place].frame:
            break
        if nodes[other].previous >= 0 and nodes[other].belief > SPENT_BELIEF:
            iou = overlap(quad(nodes[other].shape), quad(nodes[place].shape))
            best, best_iou = (other, iou) if iou > best_iou else (best, best_iou)
    return best


@compiled
def reopen(nodes: Records, first_open: int) -> None:
    """Cut each doubted link that is the weakest in its stretch. Both its sides are now long enough to judge it by."""
    for place in range(first_open, len(nodes)):
        node = nodes[place]
        if node.previous < 0 or not node.confidence < _DOUBTED or node.belief <= SPENT_BELIEF:
            continue
        before, after = node.previous, node.next
        while (
            before >= 0
            and node.time - nodes[before].time < _DOUBT_SECONDS
            and nodes[before].confidence > node.confidence
        ):
            before = nodes[before].previous
        while (
            after >= 0 and nodes[after].time - node.time < _DOUBT_SECONDS and nodes[after].confidence >= node.confidence
        ):
            after = nodes[after].next
        clear_before = before < 0 or node.time - nodes[before].time >= _DOUBT_SECONDS
        if clear_before and (after < 0 or nodes[after].time - node.time >= _DOUBT_SECONDS):
            _cut_before(nodes, place)


@fast
def _cut_before(nodes: Records, place: int) -> None:
    nodes[nodes[place].previous].next = -1
    nodes[place].previous, nodes[place].confidence = -1, math.nan
