"""Links that are opened again, so that a later round can do better."""

import math

import numpy as np

from trackwright.core.arrays import Floats, Records
from trackwright.core.compiled import compiled, fast, lean
from trackwright.tracking.geometry import overlap
from trackwright.tracking.lanes import quad
from trackwright.tracking.state import WIDTH, X

SPENT_BELIEF = 0.01
_TANGLE_SECONDS, _TANGLE_IOU = 1.5, 0.4
_DOUBTED, _DOUBT_SECONDS = 0.9, 0.3


@compiled
def untangle(nodes: Records, first_open: int) -> None:
    """Where a chain starts on top of another that is about to end, cut off the weaker of the overlapping pieces.

    A detector that gives two boxes for one object hands it from one chain to the next in this way.
    """
    xs, start, stop = np.empty(len(nodes)), first_open, first_open  # `start:stop` is the head's frame.
    for head in range(first_open, len(nodes)):
        if head == stop:
            start = stop
            while stop < len(nodes) and nodes[stop].frame == nodes[head].frame:
                xs[stop], stop = nodes[stop].shape[X], stop + 1
        if nodes[head].previous >= 0 or nodes[head].next < 0 or nodes[head].belief <= SPENT_BELIEF:
            continue
        rival = _most_overlapping(nodes, head, xs, start, stop) if nodes[head].crowding > _TANGLE_IOU / 2 else -1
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
def _most_overlapping(nodes: Records, place: int, xs: Floats, start: int, stop: int) -> int:
    """Of `nodes[start:stop]` that continue a chain. No box of that much overlap is further off than `reach`."""
    best, best_iou, x, reach = -1, _TANGLE_IOU / 2, xs[place], 3 * nodes[place].shape[WIDTH]
    for other in range(start, stop):
        if abs(xs[other] - x) < reach and nodes[other].previous >= 0 and nodes[other].belief > SPENT_BELIEF:
            iou = overlap(quad(nodes[other].shape), quad(nodes[place].shape))
            best, best_iou = (other, iou) if iou > best_iou else (best, best_iou)
    return best


@lean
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
