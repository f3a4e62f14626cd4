"""The boxes of joined chains: which to show, which gaps to fill, and where exactly each box lies."""

import math

import numpy as np

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.calibration import proportions
from trackwright.tracking.features import mirrored
from trackwright.tracking.gating import cover
from trackwright.tracking.geometry import (
    corners,
    difference,
    edge_nearness,
    moved,
    pace,
    share_in_view,
    squared,
    toward,
)
from trackwright.tracking.lanes import Quad, quad, store
from trackwright.tracking.life import is_proven
from trackwright.tracking.policy import BOX_OUTPUTS, ask_about_boxes, conclude
from trackwright.tracking.rewind.nodes import POINT, find_chains, fit_line, gather, reach
from trackwright.tracking.room import Room
from trackwright.tracking.state import FOUR, X, Y, record
from trackwright.tracking.strips import sort_sightings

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
def find_spots(nodes: Records, moments: Records, first_frame: int, end_frame: int) -> tuple[Records, Records]:
    """The chains, and every spot in these frames in order of frame."""
    chains, spots, slots = find_chains(nodes), np.empty(0, SPOT), np.zeros(end_frame + 1, np.int64)
    for filling in range(2):  # The first sweep counts each frame's spots, which gives them their slots.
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
                seen = filling and after >= 0 and nodes[after].frame == frame
                before = after if seen else before
                if frame >= first_frame:
                    if filling:
                        spot = spots[slots[frame]]
                        spot.frame, spot.chain, spot.before, spot.after = frame, index, before, after
                    slots[frame + 1 - filling] += 1
                frame, after = frame + 1, nodes[after].next if seen else after
        if not filling:
            for frame in range(end_frame):
                slots[frame + 1] += slots[frame]
            spots = np.empty(slots[-1], SPOT)
    return chains, spots


@compiled
def fit_spots(spots: Records, chains: Records, nodes: Records, scenes: Records) -> Records:
    """Lines at the nodes beside these spots, and at the ends of their chains. The other rows are left unset."""
    fits, trail = np.empty(len(nodes), _FITS), np.empty(len(nodes), POINT)
    wanted = np.zeros(len(nodes) + 1, np.int64)  # A node of -1 marks the spare place.
    for spot in spots:
        chain = chains[spot.chain]
        wanted[spot.before] = wanted[spot.after] = wanted[chain.first] = wanted[chain.last] = 1
    wide_seconds, narrow_seconds = reach(scenes[0], _WIDE_SECONDS, 3.5), reach(scenes[0], _NARROW_SECONDS, 1.8)
    for chain in chains:
        if not wanted[chain.first]:
            continue
        points = trail[: gather(nodes, chain.first, True, math.inf, trail)]
        wide_start = narrow_start = 0
        for point in points:
            if wanted[point.node]:
                while point.time - points[wide_start].time >= wide_seconds:
                    wide_start += 1
                while point.time - points[narrow_start].time >= narrow_seconds:
                    narrow_start += 1
                fit = fits[point.node]
                wide, wide_velocity, fit.near_belief = fit_line(points[wide_start:], point.time, wide_seconds)
                narrow, narrow_velocity, fit.close_belief = fit_line(points[narrow_start:], point.time, narrow_seconds)
                store(fit.wide, wide)
                store(fit.wide_velocity, wide_velocity)
                store(fit.narrow, narrow)
                store(fit.narrow_velocity, narrow_velocity)
    return fits


@compiled
def judge_spots(
    spots: Records,
    chains: Records,
    nodes: Records,
    fits: Records,
    detections: Floats,
    moments: Records,
    room: Room,
    verdicts: Records,
) -> Records:
    """The box for each spot. They are judged as many at a time as `verdicts` has room for."""
    scene, policy, strips = room.scenes[0], room.policies[0], room.strips
    boxes, order = np.empty(len(spots), BOX), np.empty(len(verdicts), np.int64)
    outputs, sorted_frame = np.empty((len(verdicts), BOX_OUTPUTS), np.float32), -1
    for first in range(0, len(spots), max(len(verdicts), 1)):
        batch = verdicts[: len(spots) - first]
        for place in range(len(batch)):
            spot, verdict = spots[first + place], batch[place]
            chain, moment, features = chains[spot.chain], moments[spot.frame], verdict.features
            _estimate(verdict, spot, nodes, fits, moment)
            _describe(features, spot, chain, nodes, fits, quad(verdict.shape), moment.time, scene)
            features.room = min(moment.time - moments[0].time, moments[len(moments) - 2].time - moment.time, 1.0)
            if verdict.seen:
                verdict.prior = (features.forward_logit + features.backward_logit) + 2 * chain.belief - features.novelty
                continue
            if sorted_frame != spot.frame:
                rows = detections[moment.first_node : moments[spot.frame + 1].first_node]
                sort_sightings(rows, room.sightings, strips)
                sorted_frame = spot.frame
            features.behind, features.inside, features.crowding = cover(quad(verdict.shape), room.sightings, strips)
            verdict.prior = 2 * features.near_belief - features.gap_before - 3 * features.extrapolated
        ask_about_boxes(policy.shown, policy.filled, batch, order, outputs)
        for place in range(len(batch)):
            chain, result = chains[spots[first + place].chain], boxes[first + place]
            store(result.box, corners(conclude(batch[place], outputs[place], scene)))
            result.logit = batch[place].logit if _deserves_identity(chain, nodes, scene) else -math.inf
            result.class_id, result.first = chain.class_id, chain.first
    return boxes


@fast
def _deserves_identity(chain: Record, nodes: Records, scene: Record) -> bool:
    first, last = nodes[chain.first].frame, nodes[chain.last].frame
    brief = chain.hits * scene.interval < _SPLINTER_SECONDS and first > 0 and last < scene.n_frames - 1
    coincidence = chain.hits == 2 and last > first + 1
    return is_proven(chain.hits - coincidence, scene) and not (brief and chain.crowding > _SPLINTER_IOU)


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
        shape, first = moved(quad(a.wide), quad(a.wide_velocity) * since), quad(a.narrow)
        second = moved(first, quad(a.narrow_velocity) * since)
    else:
        share = since / gap if gap else 0.5
        shape, wide = toward(quad(a.narrow), quad(b.narrow), share), toward(quad(a.wide), quad(b.wide), share)
        bend = gap * share * (1 - share) / 2  # The parabola that takes up the change of velocity.
        first = moved(wide, (quad(a.wide_velocity) - quad(b.wide_velocity)) * bend)
        second = moved(shape, (quad(a.narrow_velocity) - quad(b.narrow_velocity)) * (bend / (1 + gap)))
    to_wide, to_narrow = difference(first, shape), difference(second, shape)
    store(verdict.shape, shape + quad(moment.offset))
    store(verdict.first_offset, to_wide)
    store(verdict.second_offset, to_narrow)
    store(verdict.features.to_wide, 10 * mirrored(to_wide))
    store(verdict.features.to_narrow, 20 * mirrored(to_narrow))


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
