"""Which chain may continue which: the end of one is set against the observation group that starts the other."""

import math

import numpy as np

from trackwright.core.arrays import Floats, Integers, Record, Records
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.calibration import likeness, look_distance, look_worth, turnover
from trackwright.tracking.gating import LEAST_SCORE, MOST_PAIRS_A_TRACK, lead, offer, top_two
from trackwright.tracking.geometry import difference, moved, overlap, squared, toward
from trackwright.tracking.lanes import Quad, four, quad, store
from trackwright.tracking.perceptron import evaluate
from trackwright.tracking.policy import JOIN
from trackwright.tracking.rewind.ends import open_ends
from trackwright.tracking.state import HEIGHT, PAIR, WIDTH, X, Y, record

_SLAB_SECONDS = 1.0
_START = record(slab="f8", x="f8", y="f8", time="f8", head="i8")
"""Where and when a chain starts. Sorted by slab of time and then across the image, these rule out most heads."""
_CLASS_CHANGE_ODDS, _MOST_COST = math.exp(2), math.exp(4 - LEAST_SCORE)
_MOST_WEIGHED = 2000
"""The heads within its gate that one tail is set against, soonest first. Only a pile of boxes has more."""


def propose_joins(
    nodes: Records, embeddings: Floats, scenes: Records, policies: Records, first_open: int, longest_gap: float
) -> Records:
    """The likeliest joins of each chain's end to a start from node `first_open` on, end by end, with their logits."""
    tails, heads, looks = open_ends(nodes, embeddings, scenes, first_open, longest_gap)
    order = np.lexsort((heads["quick"][:, X], heads["time"] // _SLAB_SECONDS))
    pairs = _gate(tails, heads, order, scenes, longest_gap)
    return _judge(pairs, tails, heads, looks, nodes, scenes, policies)


@compiled
def _judge(
    pairs: Records, tails: Records, heads: Records, looks: Floats, nodes: Records, scenes: Records, policies: Records
) -> Records:
    scene = scenes[0]
    for pair in pairs:
        distance = look_distance(looks[0, pair.track], looks[1, pair.sighting])
        pair.look = likeness(scene.looks, distance) if looks.shape[2] else 0.0
        gap = heads[pair.sighting].time - tails[pair.track].time
        for end in (tails[pair.track], heads[pair.sighting]):
            end.best, end.second = top_two(end.best, end.second, pair.score)
            end.best_look, end.second_look = top_two(end.best_look, end.second_look, pair.look)
            end.soonest = min(end.soonest, gap if pair.score > 2 else math.inf)

    joins, places = np.empty(len(pairs), JOIN), np.empty(len(pairs), np.int64)
    outputs = np.empty((len(pairs), 1), np.float32)
    for place in range(len(pairs)):
        pair, join, places[place] = pairs[place], joins[place], place
        tail, head = tails[pair.track], heads[pair.sighting]
        _describe(join.features, pair, tail, head, nodes, scene)
        join.previous, join.detection = tail.node, head.node
        join.prior = pair.score / 2 + 2 * pair.look + join.features.forward_link + join.features.backward_link - 1
    evaluate(policies[0].join, joins, places, outputs)
    for place in range(len(pairs)):
        joins[place].logit = joins[place].prior + outputs[place, 0]
    return joins


@compiled
def _gate(tails: Records, heads: Records, order: Integers, scenes: Records, longest_gap: float) -> Records:
    starts, near, costs = np.empty(len(heads), _START), np.empty(_MOST_WEIGHED, np.int64), np.empty(_MOST_WEIGHED)
    for place in range(len(heads)):
        start, head = starts[place], heads[order[place]]
        start.slab, start.x, start.y = head.time // _SLAB_SECONDS, head.quick[X], head.quick[Y]
        start.time, start.head = head.time, order[place]
    pairs, count = np.empty(len(tails) * MOST_PAIRS_A_TRACK, PAIR), 0
    for row in range(len(tails)):
        tail, first = tails[row], count
        columns = near[: _find_near(tail, starts, longest_gap, near)]
        for place in range(len(columns)):
            costs[place] = _cost(tail, heads[columns[place]], scenes[0])
        for place in range(len(columns)):
            if costs[place] < _MOST_COST:
                count = offer(pairs, first, count, row, columns[place], 4 - math.log(costs[place]))
    return pairs[:count]


@fast
def _cost(tail: Record, head: Record, scene: Record) -> float:
    """The odds against a join by geometry and class, or infinity outside the gate."""
    spread = _spread(tail, head, scene)
    distance = squared(_mismatch(tail, head) / spread)
    odds = spread[X] * spread[Y] * (1 + 3 * (head.time - tail.time)) / (tail.group.belief * head.group.belief)
    odds *= _CLASS_CHANGE_ODDS if tail.class_id != head.class_id else 1.0
    return float(odds * (1 + distance / 4) ** 3) if distance < 200 else math.inf


@fast
def _find_near(tail: Record, starts: Records, longest_gap: float, near: Integers) -> int:
    """List the heads within a gate that widens with the gap, and count them."""
    time, x, y, width, height = tail.time, tail.quick[X], tail.quick[Y], tail.quick[WIDTH], tail.quick[HEIGHT]
    speed_x, speed_y = 2 * width + abs(tail.slow_velocity[X]), 2 * height + abs(tail.slow_velocity[Y])
    count, first_slab = 0, time // _SLAB_SECONDS
    for later in range(int(longest_gap / _SLAB_SECONDS) + 2):
        slab = first_slab + later
        if not len(starts) or slab > starts[-1].slab or slab * _SLAB_SECONDS > time + longest_gap:
            break
        reach = 3 * width + min((slab + 1) * _SLAB_SECONDS - time, longest_gap) * speed_x
        for start in starts[_bisect(starts, slab, x - reach) :]:
            if start.slab != slab or start.x > x + reach or count == len(near):
                break
            gap, near[count] = start.time - time, start.head
            inside = (abs(start.x - x) <= 3 * width + gap * speed_x) & (abs(start.y - y) <= 3 * height + gap * speed_y)
            count += inside & (gap > 0) & (gap <= longest_gap)
    return count


@fast
def _bisect(starts: Records, slab: float, x: float) -> int:
    low, size = 0, len(starts)
    while size:
        middle = starts[low + size // 2]
        low += (size - size // 2) * ((middle.slab < slab) | (middle.slab == slab) & (middle.x < x))
        size //= 2
    return low


@fast
def _mismatch(tail: Record, head: Record) -> Quad:
    """How far the two miss each other, by their quick lines over a short gap and their slow lines over a long one."""
    gap = head.time - tail.time
    trust = (2 - tail.group.novelty + 0.01) / (4 - tail.group.novelty - head.group.novelty + 0.02)
    quick = toward(quad(head.quick_velocity), quad(tail.quick_velocity), trust)
    slow = toward(quad(head.slow_velocity), quad(tail.slow_velocity), trust)
    velocity, share = toward(quick, slow, gap / (gap + 0.2)), gap / (gap + 0.5)
    start, end = toward(quad(tail.quick), quad(tail.slow), share), toward(quad(head.quick), quad(head.slow), share)
    return difference(end, moved(start, velocity * gap))


@fast
def _spread(tail: Record, head: Record, scene: Record) -> Quad:
    gap = head.time - tail.time
    vagueness = gap / math.sqrt(1 + gap) * (1 + min(tail.group.novelty, head.group.novelty) ** 2)
    wander = four(0.2, 0.15, 0.05, 0.05) + 0.2 * quad(scene.speed)
    return four(0.03, 0.03, 0.04, 0.03) + quad(scene.error) + wander * vagueness


@fast
def _describe(features: Record, pair: Record, tail: Record, head: Record, nodes: Records, scene: Record) -> None:
    before, after, gap = nodes[tail.node], nodes[head.node], head.time - tail.time
    features.score = pair.score / 3
    features.row_lead = lead(pair.score, tail.best, tail.second) / 3
    features.column_lead = lead(pair.score, head.best, head.second) / 3
    features.row_wait = math.sqrt(max(gap - tail.soonest, 0.0)) * 4
    features.column_wait = math.sqrt(max(gap - head.soonest, 0.0)) * 4
    features.unseen, features.misses = 2 * math.sqrt(gap), math.sqrt(after.frame - before.frame - 1)
    features.interval, features.scene_error = 3 * math.sqrt(scene.interval), 10 * scene.quick_error
    features.class_change = tail.class_id != head.class_id
    features.look, features.look_worth = pair.look, look_worth(scene.looks)
    features.row_look_lead = lead(pair.look, tail.best_look, tail.second_look)
    features.column_look_lead = lead(pair.look, head.best_look, head.second_look)

    features.forward_link = after.forward.sureness * (after.forward.other == tail.node)
    features.backward_link = before.backward.sureness * (before.backward.other == head.node)
    features.forward_elsewhere = after.forward.sureness - features.forward_link
    features.backward_elsewhere = before.backward.sureness - features.backward_link
    features.forward_track = before.forward.track == after.forward.track
    features.backward_track = before.backward.track == after.backward.track
    features.forward_deep = nodes[tail.deep].forward.track == nodes[head.deep].forward.track
    features.backward_deep = nodes[tail.deep].backward.track == nodes[head.deep].backward.track

    start, end, quick_start, quick_end = quad(tail.slow), quad(head.slow), quad(tail.quick), quad(head.quick)
    ahead, behind = moved(start, quad(tail.slow_velocity) * gap), moved(end, quad(head.slow_velocity) * -gap)
    quick_ahead = moved(quick_start, quad(tail.quick_velocity) * gap)
    quick_behind = moved(quick_end, quad(head.quick_velocity) * -gap)
    features.iou = overlap(quad(before.shape), quad(after.shape))
    features.ahead_iou, features.behind_iou = overlap(ahead, end), overlap(behind, start)
    features.quick_ahead_iou = overlap(quick_ahead, quad(after.shape))
    features.quick_behind_iou = overlap(quick_behind, quad(before.shape))
    features.slow_turn = _turn(quad(tail.slow_velocity), quad(head.slow_velocity), start) * 2
    features.quick_turn = _turn(quad(tail.quick_velocity), quad(head.quick_velocity), start)
    _offset(features.ahead, ahead, end)
    _offset(features.behind, behind, start)
    _offset(features.between, toward(start, ahead, 0.5), toward(end, behind, 0.5))
    _offset(features.quick_between, toward(quick_start, quick_ahead, 0.5), toward(quick_end, quick_behind, 0.5))
    _offset(features.displacement, quick_start, quick_end)
    growth, end_growth = difference(end, start), difference(quad(after.shape), quad(before.shape))
    features.growth[0], features.growth[1] = 5 * abs(growth[WIDTH]), 10 * abs(growth[HEIGHT])
    features.end_growth[0], features.end_growth[1] = 5 * abs(end_growth[WIDTH]), 10 * abs(end_growth[HEIGHT])
    store(features.surprise, abs(_mismatch(tail, head) / _spread(tail, head, scene)))
    features.turnover = turnover(scene)
    features.tail, features.head = tail.group, head.group


@fast
def _offset(target: Floats, a: Quad, b: Quad) -> None:
    error = difference(a, b)
    target[0], target[1] = 3 * abs(error[X]), 6 * abs(error[Y])


@fast
def _turn(a: Quad, b: Quad, shape: Quad) -> float:
    return math.sqrt(((a[X] - b[X]) / shape[WIDTH]) ** 2 + ((a[Y] - b[Y]) / shape[HEIGHT]) ** 2)
