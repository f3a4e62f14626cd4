"""The boxes of joined chains: which to show, which gaps to fill, and where exactly each box lies."""

import math

import numpy as np

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.calibration import proportions
from trackwright.tracking.gating import cover, sort_sightings
from trackwright.tracking.geometry import (
    Quad,
    blend,
    corners,
    difference,
    edge_nearness,
    pace,
    quad,
    share_in_view,
    squared,
    store,
)
from trackwright.tracking.life import is_proven
from trackwright.tracking.perceptron import evaluate
from trackwright.tracking.policy import conclude
from trackwright.tracking.rewind.nodes import add, find_chains, fit_line, reach, travel
from trackwright.tracking.state import FOUR, SIGHTING, X, Y, record

MOMENT = record(time="f8", offset=FOUR, first_node="i8")
"""A frame of the window. Adding `offset` to a node's shape puts it in the image."""

SPOT = record(frame="i8", chain="i8", before="i8", after="i8")
"""A place where a chain may have a box: at a node, between two, or beyond an end, where one of them is -1."""

BOX = record(box=FOUR, logit="f8", class_id="f8", first="i8")
"""What is made of a spot. `first` is its chain's first node."""

_WIDE_SECONDS, _NARROW_SECONDS, _OVERHANG_SECONDS = 0.7, 0.2, 0.4
_LEAST_BELIEF = 0.15
_SPLINTER_SECONDS, _SPLINTER_IOU = 0.3, 0.25
"""So brief a chain on top of other boxes is a piece of another track, and not worth an identity."""
_FITS = record(wide=FOUR, wide_velocity=FOUR, narrow=FOUR, narrow_velocity=FOUR, near_belief="f8", close_belief="f8")


@compiled
def find_spots(nodes: Records, moments: Records, first_frame: int, end_frame: int) -> Records:
    """Every spot in these frames, chain by chain."""
    chains, spots = find_chains(nodes), np.empty(0, SPOT)
    for filling in range(2):  # The first sweep only counts.
        count = 0
        for index in range(len(chains)):
            chain = chains[index]
            first, last = nodes[chain.first], nodes[chain.last]
            if chain.peak_belief < _LEAST_BELIEF or first.frame >= end_frame:
                continue
            overhang = _OVERHANG_SECONDS * min(chain.hits / 15, 1.0) * (chain.belief > 0.5)
            frame, before, after = first.frame, -1, chain.first
            while frame > 0 and first.time - moments[frame - 1].time < overhang:
                frame -= 1
            while frame < end_frame and moments[frame].time <= last.time + overhang:
                seen = after >= 0 and nodes[after].frame == frame
                before = after if seen else before
                if frame >= first_frame:
                    if filling:
                        spot = spots[count]
                        spot.frame, spot.chain, spot.before, spot.after = frame, index, before, after
                    count += 1
                frame, after = frame + 1, nodes[after].next if seen else after
        if not filling:
            spots = np.empty(count, SPOT)
    return spots


@compiled
def judge_spots(
    spots: Records,
    nodes: Records,
    detections: Floats,
    moments: Records,
    scenes: Records,
    policies: Records,
    verdicts: Records,
) -> Records:
    """The box for each spot. Spots are in order of frame; `verdicts` has room for one, or for all."""
    scene, policy, chains = scenes[0], policies[0], find_chains(nodes)
    fits, boxes, sightings = _fit_all(nodes, scene), np.empty(len(spots), BOX), np.empty(len(nodes), SIGHTING)
    strips, sorted_frame = sort_sightings(detections[:0], sightings), -1
    for place in range(len(spots)):
        spot, verdict, result = spots[place], verdicts[place % len(verdicts)], boxes[place]
        chain, moment, features = chains[spot.chain], moments[spot.frame], verdict.features
        _estimate(verdict, spot, nodes, fits, moment)
        _describe(features, spot, chain, nodes, fits, quad(verdict.shape), moment.time, scene)
        features.room = min(moment.time - moments[0].time, moments[len(moments) - 2].time - moment.time, 1.0)
        if verdict.seen:
            verdict.prior = (features.forward_logit + features.backward_logit) + 2 * chain.belief - features.novelty
            outputs = evaluate(policy.shown, features)
        else:
            if sorted_frame != spot.frame:
                rows = detections[moment.first_node : moments[spot.frame + 1].first_node]
                strips, sorted_frame = sort_sightings(rows, sightings), spot.frame
            features.behind, features.inside, features.crowding = cover(quad(verdict.shape), sightings, strips)
            verdict.prior = 2 * features.near_belief - features.gap_before - 3 * features.extrapolated
            outputs = evaluate(policy.filled, features)
        store(result.box, corners(conclude(verdict, outputs, scene)))
        result.logit, result.class_id, result.first = verdict.logit, chain.class_id, chain.first
        if not _deserves_identity(chain, nodes, scene):
            result.logit = -math.inf
    return boxes


@fast
def _deserves_identity(chain: Record, nodes: Records, scene: Record) -> bool:
    first, last = nodes[chain.first].frame, nodes[chain.last].frame
    brief = chain.hits * scene.interval < _SPLINTER_SECONDS and first > 0 and last < scene.n_frames - 1
    coincidence = chain.hits == 2 and last > first + 1
    return is_proven(chain.hits - coincidence, scene) and not (brief and chain.crowding > _SPLINTER_IOU)


@fast
def _fit_all(nodes: Records, scene: Record) -> Records:
    fits = np.empty(len(nodes), _FITS)
    for place in range(len(nodes)):
        fit = fits[place]
        if nodes[place].belief > 0:
            wide, wide_velocity, fit.near_belief = fit_line(nodes, place, reach(scene, _WIDE_SECONDS, 3.5))
            narrow, narrow_velocity, fit.close_belief = fit_line(nodes, place, reach(scene, _NARROW_SECONDS, 1.8))
            store(fit.wide, wide)
            store(fit.wide_velocity, wide_velocity)
            store(fit.narrow, narrow)
            store(fit.narrow_velocity, narrow_velocity)
    return fits


@fast
def _estimate(verdict: Record, spot: Record, nodes: Records, fits: Records, moment: Record) -> None:
    """A spot's box, and two other estimates of it."""
    before, after = spot.before if spot.before >= 0 else spot.after, spot.after if spot.after >= 0 else spot.before
    a, b = fits[before], fits[after]
    since, gap = moment.time - nodes[before].time, nodes[after].time - nodes[before].time
    verdict.seen, verdict.previous, verdict.detection = spot.before == spot.after, before, after
    if verdict.seen:
        shape, first, second = quad(nodes[before].shape), quad(a.wide), quad(a.narrow)
    elif before == after:
        shape, first = travel(quad(a.wide), quad(a.wide_velocity), since), quad(a.narrow)
        second = travel(first, quad(a.narrow_velocity), since)
    else:
        share = since / gap if gap else 0.5
        shape, wide = blend(quad(a.narrow), quad(b.narrow), share), blend(quad(a.wide), quad(b.wide), share)
        bend = gap * share * (1 - share) / 2  # The parabola that takes up the change of velocity.
        first = travel(wide, add(quad(a.wide_velocity), quad(b.wide_velocity), -1.0), bend)
        second = travel(shape, add(quad(a.narrow_velocity), quad(b.narrow_velocity), -1.0), bend / (1 + gap))
    store(verdict.shape, add(shape, quad(moment.offset), 1.0))
    store(verdict.first_offset, difference(first, shape))
    store(verdict.second_offset, difference(second, shape))
    for axis in range(4):
        wide_offset, narrow_offset = 10 * verdict.first_offset[axis], 20 * verdict.second_offset[axis]
        verdict.features.to_wide[axis] = abs(wide_offset) if axis == X else wide_offset
        verdict.features.to_narrow[axis] = abs(narrow_offset) if axis == X else narrow_offset


@fast
def _describe(
    features: Record,
    spot: Record,
    chain: Record,
    nodes: Records,
    fits: Records,
    shape: Quad,
    time: float,
    scene: Record,
) -> None:
    first, last = nodes[chain.first], nodes[chain.last]
    features.novelty, features.duration = 2 / math.sqrt(chain.hits), math.sqrt(last.time - first.time)
    features.density = chain.hits / (last.frame - first.frame + 1)
    drift = difference(quad(fits[chain.last].wide), quad(fits[chain.first].wide))
    features.journey = math.sqrt(abs(drift[X]) + abs(drift[Y]))
    features.roughness = (
        10 * math.sqrt(squared(difference(quad(fits[spot.before].wide), quad(fits[spot.before].narrow))))
        if spot.before >= 0
        else 0.0
    )
    features.chain_belief, features.peak_belief = chain.belief, chain.peak_belief
    features.chain_strength, features.chain_outdone = chain.strength, chain.outdone
    features.since_start, features.until_end = _soon(time - first.time), _soon(last.time - time)

    # A node is described with the links on either side, and a gap by its nearer end and the link across it.
    seen, extrapolated = spot.before == spot.after, spot.before < 0 or spot.after < 0
    before, after = (nodes[spot.before].previous, nodes[spot.after].next) if seen else (spot.before, spot.after)
    since = time - nodes[before].time if before >= 0 else math.inf
    until = nodes[after].time - time if after >= 0 else math.inf
    nearer = spot.before if seen or since < until else spot.after
    node, fit = nodes[nearer], fits[nearer]
    if not seen:
        since, until = min(since, until), max(since, until)
    features.gap_before, features.gap_after = 2 * math.sqrt(min(since, 9.0)), 2 * math.sqrt(min(until, 9.0))
    features.confidence_before = node.confidence if node.previous >= 0 else 0.0
    features.confidence_after = nodes[after].confidence if after >= 0 and not extrapolated else 0.0
    features.extrapolated = extrapolated
    features.near_belief = (
        fit.near_belief if extrapolated else min(fits[spot.before].near_belief, fits[spot.after].near_belief)
    )
    features.close_belief = fit.close_belief
    features.forward_logit, features.backward_logit = node.forward.logit / 3, node.backward.logit / 3
    features.quality, features.crowding, features.behind, features.inside = node.quality, node.crowding, 0.0, 0.0

    features.in_view = share_in_view(shape, scene)
    features.edge_x, features.edge_y = edge_nearness(shape, scene)
    features.speed = pace(quad(fit.wide_velocity), shape)
    features.size, features.aspect = proportions(shape, scene)
    features.interval, features.scene_error = 3 * math.sqrt(scene.interval), 10 * scene.quick_error
    features.scene_miss_rate = 20 * scene.miss_rate


@fast
def _soon(seconds: float) -> float:
    return 1 / (1 + 4 * max(seconds, 0.0))
