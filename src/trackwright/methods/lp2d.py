"""LP2D, the paper's baseline: tracks as the cheapest flow through the detections.

A track pays to start, to end and for each link, and earns each detection's log odds. With unit capacities that flow
is a matching of every detection to its successor, to itself if it is false, or to the end of its track.
"""

import logging
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.boxes import overlaps
from trackwright.core.errors import InputError
from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.methods.common import centres, interpolated, numbered, score_levels, sizes, usable
from trackwright.tracking.model import Model
from trackwright.tracking.recording import with_voted_classes

log = logging.getLogger(__name__)

_LONGEST_LINK = 10
"""In frames."""
_TRACK_COST = 4.0
"""Of starting and ending, together."""
_DISTANCE_COST, _RESIZE_COST, _GAP_COST = 2.0, 2.0, 0.3
"""For each box size moved, each factor of e in height, and each frame skipped."""
_PROBABILITIES = 0.5, 0.95
"""Of a detection's being true, at the lowest and the highest level of score."""
_WINDOW_BOXES, _LOOKAHEAD_FRAMES = 4000, 4 * _LONGEST_LINK
_PILE_BOXES, _KEPT_OF_PILE = 16, 4
"""More boxes of one size on one spot are a pile. The links between two piles grow with the square of what is kept."""
_COST_UNIT = 1e-4
"""Costs are whole multiples of this, so that rounding cannot make the solver cycle."""


def track_lp2d(
    frames: Iterable[Observation],
    *,
    fps: float,
    frame_size: tuple[int, int] | None,
    model: Model | None = None,
    online: bool = False,
) -> Tracks:
    if online:
        raise InputError("The method 'lp2d' links boxes with hindsight, so it cannot run online. 'mdp' can.")
    parts = [
        np.column_stack([frame.detections[kept], kept, np.full(len(kept), frame.number)])
        for frame, kept in usable(frames)
    ]
    rows = np.concatenate([np.empty((0, 8)), *parts])
    classes, places, numbers = rows[:, 5:].T.astype(np.int64)
    table = Tracks(
        frame=numbers, box=rows[:, :4], score=rows[:, 4], class_id=classes, detection_index=places, id=0 * numbers
    )
    if not len(table):
        return table
    table = _without_piles(table)
    successors = _successors(table)
    linked = np.flatnonzero(successors >= 0)
    links = csr_array((np.ones(len(linked)), (linked, successors[linked])), shape=(len(table),) * 2)
    table.id = connected_components(links, directed=False)[1].astype(np.int64)
    true = successors != np.arange(len(table))
    return numbered(interpolated(with_voted_classes(table[true]), _LONGEST_LINK))


def _without_piles(table: Tracks) -> Tracks:
    """A spot is a frame, a width and a height within a factor of two, and a cell of that size."""
    octaves = np.floor(np.log2(sizes(table.box)))
    spots = np.column_stack([octaves, np.floor(centres(table.box) / 2**octaves), table.frame])
    order = np.lexsort((-table.score, *spots.T))
    spot = np.append(0, np.diff(spots[order], axis=0).any(1).cumsum())
    rank = np.arange(len(order)) - np.searchsorted(spot, spot)
    buried = order[(np.bincount(spot)[spot] > _PILE_BOXES) & (rank >= _KEPT_OF_PILE)]
    if len(buried):
        log.warning("%d boxes lie in piles, under better ones on the same spot, and are left out.", len(buried))
    return table[np.delete(np.arange(len(table)), buried)]


def _successors(table: Tracks) -> Integers:
    """Each detection's next one, itself if it is false, or -1.

    The solver's time grows with the square of its problem, so it is given a window at a time and sees some way past
    the part that is kept.
    """
    levels = score_levels(table.score, table.score.min(), table.score.max())
    probabilities = np.interp(levels, (0, 1), _PROBABILITIES)
    log_odds = np.log(probabilities / (1 - probabilities))
    successors, taken = np.empty(len(table), np.int64), np.zeros(len(table), bool)
    start = 0
    while start < len(table):
        last = max(table.frame[start : start + _WINDOW_BOXES][-1], table.frame[start] + _LOOKAHEAD_FRAMES)
        stop, horizon = np.searchsorted(table.frame, (last, last + _LOOKAHEAD_FRAMES), "right").tolist()
        window = slice(start, horizon)
        chosen = _solve(table[window], log_odds[window], taken[window])[: stop - start]
        successors[start:stop] = np.where(chosen < horizon - start, start + chosen, -1)
        taken[start + chosen[chosen < horizon - start]] = True
        start = stop
    return successors


def _solve(table: Tracks, log_odds: Floats, taken: Mask) -> Integers:
    """Each row's column: another row, itself, or one past the table that ends its track."""
    count, own = len(table), np.arange(len(table))
    before, after, link_costs = _links(table)
    rows, columns = np.concatenate([before, own, own]), np.concatenate([after, own, count + own])
    # Every track has one end, which pays for its start too. A false detection forgoes its log odds.
    costs = np.concatenate([link_costs, log_odds, np.full(count, _TRACK_COST)])
    free = ~np.append(taken, np.zeros(count, bool))[columns]
    weights = np.round((costs - costs.min()) / _COST_UNIT) + 1
    matrix = csr_array((weights[free], (rows[free], columns[free])), shape=(count, 2 * count))
    return np.asarray(min_weight_full_bipartite_matching(matrix)[1], np.int64)


def _links(table: Tracks) -> tuple[Integers, Integers, Floats]:
    """The pairs of detections that are cheaper to link than to part, and their costs."""
    centre, size = centres(table.box), sizes(table.box)
    reach = size * _TRACK_COST / _DISTANCE_COST / 2
    zones = np.hstack([centre - reach, centre + reach])
    frames = np.unique(np.concatenate([np.unique(table.frame) - gap for gap in range(_LONGEST_LINK + 1)]))
    befores, afters, costs = [], [], []
    for gap in range(1, _LONGEST_LINK + 1):
        starts, after, _ = overlaps(zones, table.edges(frames), zones, table.edges(frames + gap))
        before = np.repeat(np.arange(len(table)), np.diff(starts))
        distance = np.hypot(*(2 * (centre[after] - centre[before]) / (size[after] + size[before])).T)
        resize = np.abs(np.log(size[after, 1] / size[before, 1]))
        cost = _DISTANCE_COST * distance + _RESIZE_COST * resize + _GAP_COST * (gap - 1)
        worthwhile = (cost < _TRACK_COST) & (table.frame[after] - table.frame[before] == gap)
        befores.append(before[worthwhile])
        afters.append(after[worthwhile])
        costs.append(cost[worthwhile])
    return np.concatenate(befores), np.concatenate(afters), np.concatenate(costs)
