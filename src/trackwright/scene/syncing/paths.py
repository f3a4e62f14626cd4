"""The offset between two videos, from where objects move on the ground.

Every two sightings of one place and velocity vote for the time between them. The offsets with most votes are then
judged by how much of the movement that both cameras could see they explain.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.scene.lift import SMOOTH_SECONDS
from trackwright.scene.smoothing import changes, ends, smooth
from trackwright.scene.syncing.offsets import Match, Pair, highest_peaks
from trackwright.scene.syncing.sightings import Sightings, meetings, tempo

_STEP = 0.1
"""In seconds at the `tempo` of walking, as are all durations here."""
_MIN_SPEED = 0.7
"""In sizes a second. What stands still fits at any offset."""
_REACH = 1.5
"""In sizes."""
_MAX_VOTERS, _VOTERS_A_BLOCK = 10_000, 200
_CANDIDATES, _CANDIDATE_STEPS = 12, 15
_LEG_SECONDS = 3.0
"""A pair of tracks counts for this long in each direction. Strangers also walk a path at one pace."""
_MIN_LEGS = 3.5
_MIN_SHARE = 0.35
_MIN_LEAD = 4.0
"""Unrelated walkers in a corridor reach 3."""
_LEAST_RIVAL = 0.6
_REFINEMENTS = 3
_ENOUGH_MATCHES = 3
"""Of one view. Two can outvote a wrong one."""


class _Movement(NamedTuple):
    sightings: Sightings
    velocity: Floats

    @classmethod
    def of(cls, sightings: Sightings) -> "_Movement":
        """The sightings of moving objects, every `_STEP`."""
        even = sightings.every(_STEP)
        starts = changes(even.id) | (np.diff(even.time, prepend=0) > 1.5 * _STEP)
        place, (first, last) = smooth(even.place, even.time, starts, SMOOTH_SECONDS), ends(starts)
        rows = np.arange(len(place))
        before, after = np.maximum(rows - 3, first), np.minimum(rows + 3, last)
        velocity = (place[after] - place[before]) / (_STEP * (after - before).clip(1))[:, None]
        moving = np.linalg.norm(velocity, axis=1) > _MIN_SPEED * even.size
        return cls(even._replace(place=place).rows(moving), velocity[moving])


def match_views(views: Sequence[Sightings], pairs: Iterable[Pair]) -> dict[Pair, Match]:
    """The matches of `pairs`. Two views that are linked already, and have enough matches, are not compared."""
    matches = {}
    group, partners = np.arange(len(views)), np.zeros(len(views), int)
    for a, b in pairs:
        is_settled = group[a] == group[b] and min(partners[a], partners[b]) >= _ENOUGH_MATCHES
        if not is_settled and (match := match_paths(views[a], views[b])):
            matches[a, b] = match
            group[group == group[b]] = group[a]
            partners[[a, b]] += 1
    return matches


def match_paths(a: Sightings, b: Sightings) -> Match | None:
    """How long after `a` the video of `b` starts, or None unless one offset stands out from all others."""
    if not len(a.id) or not len(b.id):
        return None
    factor = tempo([a, b])
    a, b = a.slowed(factor), b.slowed(factor)
    first, second = _Movement.of(a), _Movement.of(b)
    if not len(first.velocity) or not len(second.velocity):
        return None
    reach = _REACH * float(np.median(np.append(a.size, b.size)))
    shared = _seen_by(first, b, reach), _seen_by(second, a, reach)
    judged = [(*_judge(first, second, shared, offset), offset) for offset in _candidates(first, second, reach)]
    (legs, share, offset), *others = sorted(judged, key=lambda found: -found[0] * found[1])
    lead = legs * share / max([_LEAST_RIVAL, *(other[0] * other[1] for other in others)])
    if legs < _MIN_LEGS or share < _MIN_SHARE or lead < _MIN_LEAD:
        return None
    for _ in range(_REFINEMENTS):
        offset += _remaining_seconds(first, _Movement.of(b.later(offset)))
    return Match(offset / factor, lead)


def _candidates(a: _Movement, b: _Movement, reach: float) -> list[float]:
    ticks_a, ticks_b = (np.rint(side.sightings.time / _STEP).astype(np.int64) for side in (a, b))
    points_a, points_b = (np.column_stack([side.sightings.place, 1.5 * side.velocity]) for side in (a, b))
    lowest, tree = ticks_a.min() - ticks_b.max(), KDTree(points_b)
    votes = np.zeros(np.ptp(ticks_a) + np.ptp(ticks_b) + 1)
    voters = np.arange(0, len(ticks_a), 1 + len(ticks_a) // _MAX_VOTERS)
    for block in np.array_split(voters, 1 + len(voters) // _VOTERS_A_BLOCK):
        near = KDTree(points_a[block]).sparse_distance_matrix(tree, reach, output_type="ndarray")
        votes += np.bincount(ticks_a[block[near["i"]]] - ticks_b[near["j"]] - lowest, 1 - near["v"] / reach, len(votes))
    sharp, usual = (gaussian_filter1d(votes, steps, mode="constant") for steps in (2, 100))
    peaks = highest_peaks((sharp - usual) / np.sqrt(usual + 1), _CANDIDATES, _CANDIDATE_STEPS)
    return [float((peak + lowest) * _STEP) for peak in peaks]


def _seen_by(movement: _Movement, other: Sightings, reach: float) -> Mask:
    """The rows at places where the other camera ever sees something."""
    return np.asarray(KDTree(other.place).query(movement.sightings.place, distance_upper_bound=reach)[0] < reach)


def _together(a: _Movement, b: _Movement) -> tuple[Integers, Integers]:
    i, j = meetings(a.sightings, b.sightings, _STEP)
    difference, total = (np.linalg.norm(a.velocity[i] + sign * b.velocity[j], axis=1) for sign in (-1, 1))
    alike = difference < 0.3 * total
    return i[alike], j[alike]


def _judge(a: _Movement, b: _Movement, shared: tuple[Mask, Mask], offset: float) -> tuple[float, float]:
    """How many legs of paths agree at `offset`, and the share of the movement on shared ground that they make up."""
    b = b._replace(sightings=b.sightings.later(offset))
    i, j = _together(a, b)
    direction = np.floor(np.arctan2(*a.velocity[i].T) / (np.pi / 3))
    _, steps = np.unique(np.column_stack([a.sightings.id[i], direction]), axis=0, return_counts=True)
    times = a.sightings.time, b.sightings.time
    start, stop = max(time.min() for time in times) - _STEP / 2, min(time.max() for time in times) + _STEP / 2
    possible = sum((inside & (start < time) & (time < stop)).sum() for inside, time in zip(shared, times, strict=True))
    explained = shared[0][np.unique(i)].sum() + shared[1][np.unique(j)].sum()
    return float((steps * _STEP / _LEG_SECONDS).clip(max=1).sum()), float(explained / max(possible, 1))


def _remaining_seconds(a: _Movement, b: _Movement) -> float:
    """Robust least squares for a delay, and for a shift between the cameras' worlds, which would look like one."""
    i, j = _together(a, b)
    whitening = np.linalg.inv(np.linalg.cholesky(a.sightings.error[i] + b.sightings.error[j]))
    velocity = (a.velocity[i] + b.velocity[j]) / 2
    design = whitening @ np.concatenate([velocity[..., None], np.tile(np.eye(2), (len(i), 1, 1))], axis=2)
    apart = (whitening @ (b.sightings.place[j] - a.sightings.place[i])[..., None])[..., 0]
    fit = np.zeros(3)
    for _ in range(5):
        weighted = design / (1 + ((apart - design @ fit) ** 2).sum(1))[:, None, None]
        normal = np.einsum("nki,nkj->ij", weighted, design)
        # Where all move one way, a shift cannot be told from a delay, and is taken to be small.
        normal[1:, 1:] *= 1.05
        fit = np.linalg.lstsq(normal, np.einsum("nki,nk->i", weighted, apart))[0]
    return float(fit[0])
