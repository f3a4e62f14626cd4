"""One identity for the tracks of one object in several views.

Two tracks that stay together and then part, or the reverse, show that one of them may have changed its object. Both
are cut there, at their weakest link. The pieces are then joined again, best first: by the time that they spend
together in different views, and along their own tracks by the strength of the link that was cut.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, repeat
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from trackwright.core.arrays import Floats, Integers
from trackwright.core.tables import Tracks
from trackwright.scene.inputs import by_track
from trackwright.scene.smoothing import changes, ends
from trackwright.scene.syncing.links import link_doubts
from trackwright.scene.syncing.sightings import (
    MAX_EVIDENCE_AGAINST,
    Sightings,
    Witness,
    evidence,
    meetings,
    ranges,
    tempo,
)

_STEP = 0.2
"""In seconds at the `tempo` of walking, as are all durations here."""
_STATE_STEPS = 4
"""Whether two tracks are together is judged over this many steps to either side."""
_CLEAR_EVIDENCE = 1.5
_CUT_SECONDS = 1.0
"""How far from where two tracks part their weakest links are looked for."""
_LINK_WEIGHT = 15.0
"""The evidence that a link beyond doubt is worth."""
_MIN_EVIDENCE = 1.0
_MAX_DOUBLED_SECONDS = 0.7


class _Company(NamedTuple):
    """Every step that two tracks of two views share, if they ever meet. In order of pair and then of time."""

    pair: Integers
    ids: tuple[Integers, Integers]
    time: Floats
    evidence: Floats


class _Pieces:
    """A view's tracks, with the links at which they are cut."""

    def __init__(self, tracks: Tracks, time: Floats) -> None:
        self.order = by_track(tracks.id, tracks.frame)
        self.tracks, self.time = tracks[self.order], time[self.order]
        self.new_track = changes(self.tracks.id)
        self.starts = self.new_track.copy()
        self.doubt = link_doubts(self.tracks, self.time)
        self._ids, self._span = self.tracks.id[self.new_track], 2 * abs(self.time).max(initial=0) + 1
        self._keys = (np.cumsum(self.new_track) - 1) * self._span + self.time
        self._last = ends(self.new_track)[1]

    def row(self, ids: Integers, times: Floats) -> Integers:
        """Each track's last row up to that time, or else its first."""
        track = np.searchsorted(self._ids, ids)
        first = np.flatnonzero(self.new_track)[track]
        rows: Integers = np.searchsorted(self._keys, track * self._span + times + 1e-5) - 1
        return rows.clip(first, self._last[first])

    def cut(self, ids: Integers, since: Floats, until: Floats) -> None:
        for first, last in zip(self.row(ids, since).tolist(), self.row(ids, until).tolist(), strict=True):
            if first < last:
                self.starts[first + 1 + self.doubt[first + 1 : last + 1].argmax()] = True


def share_identities(witnesses: Sequence[Witness]) -> list[Integers]:
    """For each row of each view, an identity that all views share. They count from 1 in order of first sight.

    Two boxes of one view and frame have one identity only where a broken track overlaps its sequel for a moment.
    """
    factor = tempo([witness.sightings for witness in witnesses])
    views = [_Pieces(witness.tracks, witness.time * factor) for witness in witnesses]
    even = [witness.sightings.slowed(factor).every(_STEP) for witness in witnesses]
    companies = {(a, b): _company(even[a], even[b]) for a, b in combinations(range(len(views)), 2)}
    for pair, company in companies.items():
        before, after = _partings(company)
        for at, ids in zip(pair, company.ids, strict=True):
            views[at].cut(ids[before], company.time[before] - _CUT_SECONDS, company.time[after] + _CUT_SECONDS)

    spans: list[tuple[int, float, float]] = []
    piece_of, links = [], []
    for index, view in enumerate(views):
        piece_of.append(len(spans) + np.cumsum(view.starts) - 1)
        spans += zip(repeat(index), view.time[view.starts], view.time[np.roll(view.starts, -1)], strict=False)
        cuts = np.flatnonzero(view.starts & ~view.new_track)
        strength = _MIN_EVIDENCE + _LINK_WEIGHT / (1 + view.doubt[cuts])
        links.append((piece_of[-1][cuts - 1], piece_of[-1][cuts], strength))
    for pair, company in companies.items():
        a, b = (piece_of[at][views[at].row(ids, company.time)] for at, ids in zip(pair, company.ids, strict=True))
        links.append((a, b, company.evidence * _STEP))
    first, second, weight = map(np.concatenate, zip(*links, strict=True))
    group = _join(np.array(spans).reshape(-1, 3), coo_array((weight, (first, second)), (len(spans), len(spans))))

    identities = []
    for view, pieces in zip(views, piece_of, strict=True):
        identities.append(np.empty(len(pieces), np.int64))
        identities[-1][view.order] = _without_doubles(view, pieces, group)
    return identities


def _company(a: Sightings, b: Sightings) -> _Company:
    (first_a, last_a), (first_b, last_b) = ends(changes(a.id)), ends(changes(b.id))
    i, j = meetings(a, b, _STEP)
    i, j = np.unique(np.column_stack([first_a[i], first_b[j]]), axis=0).T
    ticks_a, ticks_b = (np.rint(side.time / _STEP).astype(np.int64) for side in (a, b))
    pair, tick = ranges(np.maximum(ticks_a[i], ticks_b[j]), np.minimum(ticks_a[last_a[i]], ticks_b[last_b[j]]) + 1)
    span = 2 * abs(np.append(ticks_a, ticks_b)).max(initial=0) + 1
    i = np.searchsorted(first_a * span + ticks_a, i[pair] * span + tick)
    j = np.searchsorted(first_b * span + ticks_b, j[pair] * span + tick)
    both = (ticks_a[i] == tick) & (ticks_b[j] == tick)
    a, b = a.rows(i[both]), b.rows(j[both])
    return _Company(pair[both], (a.id, b.id), a.time, evidence(a, b))


def _partings(company: _Company) -> tuple[Integers, Integers]:
    """The last row at which a pair is clearly together and the first at which it is clearly apart, or the reverse."""
    (first, last), rows = ends(changes(company.pair)), np.arange(len(company.pair))
    total = np.append(0, np.cumsum(company.evidence))
    nearby = total[np.minimum(rows + _STATE_STEPS, last) + 1] - total[np.maximum(rows - _STATE_STEPS, first)]
    clear = np.flatnonzero(abs(nearby) > _CLEAR_EVIDENCE * (2 * _STATE_STEPS + 1))
    before, after = clear[:-1], clear[1:]
    parted = (company.pair[before] == company.pair[after]) & (nearby[before] * nearby[after] < 0)
    return before[parted], after[parted]


def _join(spans: Floats, links: coo_array) -> Integers:
    """Each piece's group. The two groups with most evidence between them are joined until none is left.

    `spans` are each piece's view, first time and last time.
    """
    links.sum_duplicates()
    members = {piece: [piece] for piece in range(len(spans))}
    between: list[defaultdict[int, float]] = [defaultdict(float) for _ in spans]
    queue = []
    for a, b, weight in zip(links.row.tolist(), links.col.tolist(), links.data.tolist(), strict=True):
        between[a][b] = between[b][a] = weight
        queue.append((-weight, a, b))
    heapq.heapify(queue)
    while queue and -queue[0][0] > _MIN_EVIDENCE:
        cost, a, b = heapq.heappop(queue)
        if (
            between[a].get(b) != -cost
            or -cost - _evidence_of_two(spans[members[a]], spans[members[b]]) <= _MIN_EVIDENCE
        ):
            continue
        a, b = sorted((a, b), key=lambda group: -len(between[group]))
        members[a] += members.pop(b)
        for other, weight in between[b].items():
            del between[other][b]
            if other != a:
                between[a][other] = between[other][a] = between[a][other] + weight
                heapq.heappush(queue, (-between[a][other], a, other))
        between[b].clear()
    group = np.zeros(len(spans), np.int64)
    by_first_sight = sorted(members.values(), key=lambda pieces: (spans[pieces, 1].min(), min(pieces)))
    for number, pieces in enumerate(by_first_sight, 1):
        group[pieces] = number
    return group


def _evidence_of_two(a: Floats, b: Floats) -> float:
    """From pieces of two groups that one view sees at once. For a moment, they may be a break or a swap."""
    (view_a, first_a, last_a), (view_b, first_b, last_b) = a.T[:, :, None], b.T[:, None]
    seconds = np.where(view_a == view_b, np.minimum(last_a, last_b) - np.maximum(first_a, first_b), -1)
    allowed = (np.minimum(last_a - first_a, last_b - first_b) / 2).clip(max=_MAX_DOUBLED_SECONDS)
    return np.inf if (seconds >= allowed).any() else MAX_EVIDENCE_AGAINST * float((seconds + _STEP)[seconds >= 0].sum())


def _without_doubles(view: _Pieces, pieces: Integers, group: Integers) -> Integers:
    """Each row's identity. Where two tracks that swap were cut some frames apart, the earlier cut is moved up."""
    identity = group[pieces]
    keys = identity * (view.tracks.frame.max(initial=0) + 1) + view.tracks.frame
    values, counts = np.unique(keys, return_counts=True)
    doubled = np.isin(keys, values[counts > 1])
    for first in np.flatnonzero(doubled & view.starts & ~view.new_track).tolist():
        row = first
        while row < len(keys) and doubled[row] and pieces[row] == pieces[first]:
            identity[row], row = identity[first - 1], row + 1
    return identity
