"""The ends of chains, each with the observation group that lies there."""

import math

import numpy as np

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.calibration import look_worth
from trackwright.tracking.gating import LEAST_SCORE
from trackwright.tracking.geometry import difference, pace, squared
from trackwright.tracking.lanes import store
from trackwright.tracking.rewind.features import GROUP
from trackwright.tracking.rewind.nodes import POINT, find_chains, fit_line, gather, reach
from trackwright.tracking.state import FOUR, record

_LEAST_BELIEF = 0.08
"""A chain with no more believable box than this is left alone."""
_SLOW_SECONDS, _QUICK_SECONDS, _DEEP_SECONDS = 1.5, 0.25, 0.5

_END = record(
    node="i8",
    deep="i8",  # a node a little way into the chain
    time="f8",
    class_id="f8",
    slow=FOUR,
    slow_velocity=FOUR,
    quick=FOUR,
    quick_velocity=FOUR,
    group=GROUP,
    best="f8",
    second="f8",
    best_look="f8",
    second_look="f8",
    soonest="f8",  # the shortest gap to a likely partner
)


@compiled
def open_ends(
    nodes: Records, embeddings: Floats, scenes: Records, first_open: int, longest_gap: float
) -> tuple[Records, Records, Floats]:
    """The tails and the heads that joins to nodes from `first_open` on may have, and the mean look of each."""
    chains, trail = find_chains(nodes), np.empty(len(nodes), POINT)
    ends, looks = np.empty((2, len(chains)), _END), np.empty((2, len(chains), embeddings.shape[1]), np.float32)
    earliest = nodes[first_open].time if first_open < len(nodes) else math.inf
    n_tails = n_heads = 0
    for chain in chains:
        if chain.peak_belief <= _LEAST_BELIEF:
            continue
        last = nodes[chain.last]
        is_tail = last.frame < nodes[-1].frame and earliest - last.time <= longest_gap
        is_head = chain.first >= first_open
        for side in range(1 - is_tail, 1 + is_head):  # 0 for the tail, 1 for the head.
            row, place = (n_heads, chain.first) if side else (n_tails, chain.last)
            _open_end(ends[side, row], looks[side, row], chain, place, nodes, embeddings, trail, scenes[0])
        n_tails, n_heads = n_tails + is_tail, n_heads + is_head
    return ends[0, :n_tails], ends[1, :n_heads], looks


@fast
def _open_end(
    end: Record,
    look: Floats,
    chain: Record,
    place: int,
    nodes: Records,
    embeddings: Floats,
    trail: Records,
    scene: Record,
) -> None:
    node, group, worth = nodes[place], end.group, look_worth(scene.looks)
    end.node, end.deep, end.time, end.class_id, end.soonest = place, place, node.time, chain.class_id, math.inf
    end.best, end.second, end.best_look, end.second_look = LEAST_SCORE, LEAST_SCORE, -worth, -worth
    seconds = reach(scene, _SLOW_SECONDS, 5)
    points = trail[: gather(nodes, place, place == chain.first, seconds, trail)]
    slow, slow_velocity, group.near_belief = fit_line(points, node.time, seconds)
    quick, quick_velocity, _ = fit_line(points, node.time, reach(scene, _QUICK_SECONDS, 2.5))
    store(end.slow, slow)
    store(end.slow_velocity, slow_velocity)
    store(end.quick, quick)
    store(end.quick_velocity, quick_velocity)
    group.novelty = 2 / math.sqrt(chain.hits)
    group.duration = math.sqrt(nodes[chain.last].time - nodes[chain.first].time)
    group.belief, group.end_belief, group.strength = chain.belief, node.belief, node.quality.strength
    group.covered, group.crowding, group.edge = node.quality.covered, node.crowding, node.edge
    group.speed = pace(slow_velocity, slow)
    group.unsteadiness = 4 * math.sqrt(squared(difference(slow, quick)))
    group.sureness, total = 1.0, 0.0
    for axis in range(len(look)):
        look[axis] = 0
    for point in points:
        member, away = nodes[point.node], abs(point.time - node.time)
        if away >= (_SLOW_SECONDS if len(look) else _DEEP_SECONDS):
            break
        if away < _DEEP_SECONDS:
            end.deep = point.node
            group.sureness = min(group.sureness, member.confidence if member.previous >= 0 else 1.0)
        weight = member.belief * (1.05 - member.quality.covered) ** 2
        total += weight
        for axis in range(len(look)):
            look[axis] += (embeddings[point.node, axis] - look[axis]) * (weight / total)
