"""When paths cross a line, and when they are in a zone, whatever their jitter.

A path changes side only by a stay on the other side that gets clear of the boundary. The change is then dated to
the step that began that stay.
"""

from dataclasses import dataclass

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.scene.counting.shapes import Points, along, as_complex, locate, thickness
from trackwright.scene.smoothing import jitter, without_spikes

_MARGIN_IN_JITTERS = 4
_BRIEF_SECONDS = 0.25
"""To cross a line or leave a zone, and be back sooner than this, is a flicker of the box."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Rows in order of path and then of time."""

    points: Points
    times: Floats
    starts: Mask
    """The first row of each path."""
    sway: Floats
    """How far an object may seem to move while it stays in place, to judge by its size."""
    noise: Floats
    """The same, to judge by the jitter around this row."""

    @classmethod
    def steadied(cls, points: Floats, times: Floats, starts: Mask, sway: Floats) -> "Paths":
        steady = without_spikes(points, starts)
        return cls(as_complex(steady), times, starts, sway, _MARGIN_IN_JITTERS * jitter(points, steady, starts))

    def crossings(self, line: Floats, margin: float | None) -> tuple[Integers, Mask]:
        """The first row after each crossing, and whether it leads to the side a quarter turn from x towards y."""
        start, end = as_complex(line)
        local, length = along(self.points, start, end), abs(end - start)
        clear = np.abs(local.imag) * length > self._margins(margin, length / 8)
        side = self._settled(local.imag > 0, clear, np.ones(len(local), bool))
        rows = np.flatnonzero((side[1:] != side[:-1]) & ~self.starts[1:]) + 1
        before, after = local[rows - 1], local[rows]
        where = before.real + (after.real - before.real) * before.imag / (before.imag - after.imag)
        rows = rows[(where >= 0) & (where <= 1)]
        return rows, side[rows]

    def visits(self, zone: Floats, margin: float | None) -> tuple[Integers, Integers]:
        """The first and the last row of each visit."""
        corners = as_complex(zone)
        depth = thickness(corners)
        margins = self._margins(margin, depth / 2)
        near = np.ones(len(self.points), bool)
        for values, bounds in (self.points.real, corners.real), (self.points.imag, corners.imag):
            near &= (values + margins >= bounds.min()) & (values - margins <= bounds.max())
        inside, clear = np.zeros(len(near), bool), ~near
        inside[near], distance = locate(self.points[near], corners)
        # However wide the margin, the middle of the zone is clearly inside it.
        clear[near] = distance > np.where(inside[near], np.minimum(margins[near], depth), margins[near])
        inside = self._settled(inside, clear, ~inside)
        changes = self.starts | (inside != np.roll(inside, 1))
        return np.flatnonzero(changes & inside), np.flatnonzero(np.roll(changes, -1) & inside)

    def _margins(self, given: float | None, most_sway: float) -> Floats:
        if given is not None:
            return np.full(len(self.points), given)
        return np.maximum(np.minimum(self.sway, most_sway), self.noise)

    def _settled(self, side: Mask, clear: Mask, may_flicker: Mask) -> Mask:
        """Each row's side, where a stay that is not firm takes that of the last firm one, or else of the next."""
        if not len(side):
            return side
        firsts = np.flatnonzero(self.starts | (side != np.roll(side, 1)))
        lengths, opens = np.diff(firsts, append=len(side)), self.starts[firsts]
        brief = (np.diff(self.times[firsts], append=0) < _BRIEF_SECONDS) & ~opens & ~np.roll(opens, -1)
        firm = np.logical_or.reduceat(clear, firsts) & ~(brief & may_flicker[firsts])
        path, stays = np.cumsum(opens) - 1, np.arange(len(firsts))
        settled = (np.bincount(path, np.where(side[firsts], lengths, -lengths)) > 0)[path]  # With no firm stay at all.
        following = np.minimum.accumulate(np.where(firm, stays, stays[-1])[::-1])[::-1]
        for other in following, np.maximum.accumulate(np.where(firm, stays, 0)):
            settled = np.where(firm[other] & (path[other] == path), side[firsts[other]], settled)
        return np.repeat(settled, lengths)
