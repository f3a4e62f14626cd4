"""Which chain may continue which: the end of one is set against the observation group that starts the other."""

import math

import numpy as np

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.calibration import likeness, look_distance, look_worth, turnover
from trackwright.tracking.gating import LEAST_SCORE, MOST_PAIRS_A_TRACK, lead, offer, top_two
from trackwright.tracking.geometry import Quad, blend, difference, overlap, pace, quad, ratio, squared, store
from trackwright.tracking.perceptron import evaluate
from trackwright.tracking.policy import JOIN
from trackwright.tracking.rewind.features import GROUP
from trackwright.tracking.rewind.nodes import add, find_chains, fit_line, reach, travel
from trackwright.tracking.state import FOUR, HEIGHT, PAIR, WIDTH, X, Y, record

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
def propose_joins(
    nodes: Records, embeddings: Floats, scenes: Records, policies: Records, first_open: int, longest_gap: float
) -> Records:
    """The likeliest joins of each chain's end to a start from node `first_open` on, end by end, with their logits."""
    scene, chains = scenes[0], find_chains(nodes)
    tails, heads = np.empty(len(chains), _END), np.empty(len(chains), _END)
    looks = np.zeros((2, len(chains), embeddings.shape[1]), np.float32)
    n_tails = n_heads = 0
    for chain in chains:
        if chain.peak_belief > _LEAST_BELIEF:
            _open_end(tails[n_tails], looks[0, n_tails], chain, chain.last, nodes, embeddings, scene)
            n_tails += 1
            if chain.first >= first_open:
                _open_end(heads[n_heads], looks[1, n_heads], chain, chain.first, nodes, embeddings, scene)
                n_heads += 1

    pairs = _gate(tails[:n_tails], heads[:n_heads], scene, longest_gap)
    for pair in pairs:
        distance = look_distance(looks[0, pair.track], looks[1, pair.sighting])
        pair.look = likeness(scene.looks, distance) if embeddings.shape[1] else 0.0
        gap = heads[pair.sighting].time - tails[pair.track].time
        for end in (tails[pair.track], heads[pair.sighting]):
            end.best, end.second = top_two(end.best, end.second, pair.score)
            end.best_look, end.second_look = top_two(end.best_look, end.second_look, pair.look)
            end.soonest = min(end.soonest, gap if pair.score > 2 else math.inf)

    joins = np.empty(len(pairs), JOIN)
    for place in range(len(pairs)):
        pair, join = pairs[place], joins[place]
        tail, head = tails[pair.track], heads[pair.sighting]
        _describe(join.features, pair, tail, head, nodes, scene)
        join.previous, join.detection = tail.node, head.node
        join.prior = pair.score / 2 + 2 * pair.look + join.features.forward_link + join.features.backward_link - 1
        join.logit = join.prior + evaluate(policies[0].join, join.features)[0]
    return joins


@fast
def _open_end(
    end: Record, look: Floats, chain: Record, place: int, nodes: Records, embeddings: Floats, scene: Record
) -> None:
    node, group, worth = nodes[place], end.group, look_worth(scene.looks)
    end.node, end.deep, end.time, end.class_id, end.soonest = place, place, node.time, chain.class_id, math.inf
    end.best, end.second, end.best_look, end.second_look = LEAST_SCORE, LEAST_SCORE, -worth, -worth
    slow, slow_velocity, group.near_belief = fit_line(nodes, place, reach(scene, _SLOW_SECONDS, 5))
    quick, quick_velocity, _ = fit_line(nodes, place, reach(scene, _QUICK_SECONDS, 2.5))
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
    group.sureness = 1.0
    total, onward = 0.0, place == chain.first
    while place >= 0 and abs(nodes[place].time - node.time) < _SLOW_SECONDS:
        member = nodes[place]
        if abs(member.time - node.time) < _DEEP_SECONDS:
            end.deep = place
            group.sureness = min(group.sureness, member.confidence if member.previous >= 0 else 1.0)
        weight = member.belief * (1.05 - member.quality.covered) ** 2
        total += weight
        for axis in range(len(look)):
            look[axis] += (embeddings[place, axis] - look[axis]) * (weight / total)
        place = member.next if onward else member.previous


@fast
def _gate(tails: Records, heads: Records, scene: Record, longest_gap: float) -> Records:
    pairs, count = np.empty(len(tails) * MOST_PAIRS_A_TRACK, PAIR), 0
    times, xs, ys = np.empty(len(heads)), np.empty(len(heads)), np.empty(len(heads))  # These rule out most heads.
    for column in range(len(heads)):
        times[column], xs[column], ys[column] = heads[column].time, heads[column].quick[X], heads[column].quick[Y]
    for row in range(len(tails)):
        tail, first = tails[row], count
        time, (x, y, width, height) = tail.time, quad(tail.quick)
        speed_x, speed_y = 2 * width + abs(tail.slow_velocity[X]), 2 * height + abs(tail.slow_velocity[Y])
        low, high = 0, len(heads)
        while low < high:  # The heads are in order of time.
            middle = (low + high) // 2
            low, high = (low, middle) if times[middle] > time else (middle + 1, high)
        for column in range(low, len(heads)):
            gap = times[column] - time
            if gap > longest_gap:
                break
            if (abs(xs[column] - x) > 3 * width + gap * speed_x) | (abs(ys[column] - y) > 3 * height + gap * speed_y):
                continue
            head = heads[column]
            spread = _spread(tail, head, scene)
            distance = squared(ratio(_mismatch(tail, head), spread))
            if distance < 200:
                odds = spread[X] * spread[Y] * (1 + 3 * gap) / (tail.group.belief * head.group.belief)
                score = 4 - math.log(odds * (1 + distance / 4) ** 3) - 2 * (tail.class_id != head.class_id)
                count = offer(pairs, first, count, row, column, score)
    return pairs[:count]


@fast
def _mismatch(tail: Record, head: Record) -> Quad:
    """How far the two miss each other, by their quick lines over a short gap and their slow lines over a long one."""
    gap = head.time - tail.time
    trust = (2 - tail.group.novelty + 0.01) / (4 - tail.group.novelty - head.group.novelty + 0.02)
    quick = blend(quad(head.quick_velocity), quad(tail.quick_velocity), trust)
    slow = blend(quad(head.slow_velocity), quad(tail.slow_velocity), trust)
    velocity, share = blend(quick, slow, gap / (gap + 0.2)), gap / (gap + 0.5)
    start, end = blend(quad(tail.quick), quad(tail.slow), share), blend(quad(head.quick), quad(head.slow), share)
    return difference(end, travel(start, velocity, gap))


@fast
def _spread(tail: Record, head: Record, scene: Record) -> Quad:
    gap = head.time - tail.time
    vagueness = gap / math.sqrt(1 + gap) * (1 + min(tail.group.novelty, head.group.novelty) ** 2)
    wander = add((0.2, 0.15, 0.05, 0.05), quad(scene.speed), 0.2)
    return add(add((0.03, 0.03, 0.04, 0.03), quad(scene.error), 1.0), wander, vagueness)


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
    ahead, behind = travel(start, quad(tail.slow_velocity), gap), travel(end, quad(head.slow_velocity), -gap)
    quick_ahead = travel(quick_start, quad(tail.quick_velocity), gap)
    quick_behind = travel(quick_end, quad(head.quick_velocity), -gap)
    features.iou = overlap(quad(before.shape), quad(after.shape))
    features.ahead_iou, features.behind_iou = overlap(ahead, end), overlap(behind, start)
    features.quick_ahead_iou = overlap(quick_ahead, quad(after.shape))
    features.quick_behind_iou = overlap(quick_behind, quad(before.shape))
    features.slow_turn = _turn(quad(tail.slow_velocity), quad(head.slow_velocity), start) * 2
    features.quick_turn = _turn(quad(tail.quick_velocity), quad(head.quick_velocity), start)
    _offset(features.ahead, ahead, end)
    _offset(features.behind, behind, start)
    _offset(features.between, blend(start, ahead, 0.5), blend(end, behind, 0.5))
    _offset(features.quick_between, blend(quick_start, quick_ahead, 0.5), blend(quick_end, quick_behind, 0.5))
    _offset(features.displacement, quick_start, quick_end)
    growth, end_growth = difference(end, start), difference(quad(after.shape), quad(before.shape))
    features.growth[0], features.growth[1] = 5 * abs(growth[WIDTH]), 10 * abs(growth[HEIGHT])
    features.end_growth[0], features.end_growth[1] = 5 * abs(end_growth[WIDTH]), 10 * abs(end_growth[HEIGHT])
    spread = _spread(tail, head, scene)
    surprise = ratio(_mismatch(tail, head), spread)
    store(features.surprise, (abs(surprise[X]), abs(surprise[Y]), abs(surprise[WIDTH]), abs(surprise[HEIGHT])))
    features.turnover = turnover(scene)
    features.tail, features.head = tail.group, head.group


@fast
def _offset(target: Floats, a: Quad, b: Quad) -> None:
    error = difference(a, b)
    target[0], target[1] = 3 * abs(error[X]), 6 * abs(error[Y])


@fast
def _turn(a: Quad, b: Quad, shape: Quad) -> float:
    return math.hypot((a[X] - b[X]) / shape[WIDTH], (a[Y] - b[Y]) / shape[HEIGHT])
