"""The CLEAR metrics (Bernardin and Stiefelhagen, 2008), and the single errors behind them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.assignment import assign
from trackwright.core.compiled import compiled
from trackwright.evaluation.comparison import Comparison, Counts
from trackwright.evaluation.matching import tied_rows

_CONTINUITY = 1000.0
"""The gain for keeping the previous frame's match, which no overlap outweighs."""


class Error(NamedTuple):
    sequence: str
    frame: int
    kind: Literal["miss", "false_positive", "switch", "fragment"]
    """A fragment is counted where an object is matched again after an interruption."""
    truth_id: int | None
    track_id: int | None
    previous_track_id: int | None = None
    """For a switch or a fragment, the track of the object's last match."""


class Matches:
    """The matched boxes, in order of object and then of frame."""

    def __init__(self, comparison: Comparison) -> None:
        self.truth, self.tracks, overlaps = comparison.truth, comparison.tracks, comparison.overlaps
        order = np.argsort(self.truth.owner, kind="stable")
        before = _rows_before(comparison, order)
        chosen = _match(comparison, before)
        self.rows = order[chosen[order] >= 0]
        self.columns, self.ious = overlaps.columns[chosen[self.rows]], overlaps.ious[chosen[self.rows]]
        again = np.flatnonzero(np.diff(self.truth.owner[self.rows]) == 0) + 1
        self.switches = again[self.tracks.owner[self.columns[again]] != self.tracks.owner[self.columns[again - 1]]]
        self.fragments = again[before[self.rows[again]] != self.rows[again - 1]]

    def misses(self) -> Integers:
        return np.delete(np.arange(len(self.truth)), self.rows)

    def false_positives(self) -> Integers:
        return np.delete(np.arange(len(self.tracks)), self.columns)

    def count(self) -> Counts:
        share = np.bincount(self.truth.owner[self.rows], minlength=len(self.truth.ids)) / self.truth.lengths
        return {
            "CLR_TP": len(self.rows),
            "IDSW": len(self.switches),
            "Frag": len(self.fragments),
            "MT": int((share > 0.8).sum()),
            "ML": int((share < 0.2).sum()),
            "MOTP_sum": float(self.ious.sum()),
        }

    def errors(self, sequence: str) -> Iterator[Error]:
        frames, track_frames = self.truth.frame.tolist(), self.tracks.frame.tolist()
        objects, tracks = (side.ids[side.owner].tolist() for side in (self.truth, self.tracks))
        for row in self.misses().tolist():
            yield Error(sequence, frames[row], "miss", objects[row], None)
        for column in self.false_positives().tolist():
            yield Error(sequence, track_frames[column], "false_positive", None, tracks[column])
        for kind in ("switch", "fragment"):
            for match in self.switches if kind == "switch" else self.fragments:
                row, column, previous = self.rows[match], self.columns[match], self.columns[match - 1]
                yield Error(sequence, frames[row], kind, objects[row], tracks[column], tracks[previous])


def score(counts: Counts) -> dict[str, float]:
    names = "CLR_TP", "GT_Dets", "Dets", "GT_IDs", "IDSW", "Frag", "MT", "ML"
    hits, true, found, objects, switches, fragments, tracked, lost = (int(counts[name]) for name in names)
    invented, overlap, partly = found - hits, float(counts["MOTP_sum"]), objects - tracked - lost
    per_box = 100 / true if true else 0.0
    return {
        "MOTA": (hits - invented - switches) * per_box,
        "MOTP": 100 * overlap / max(1, hits),
        "MODA": (hits - invented) * per_box,
        "sMOTA": (overlap - invented - switches) * per_box,
        "CLR_Re": hits * per_box,
        "CLR_Pr": 100 * hits / max(1, found),
        "MTR": 100 * tracked / max(1, objects),
        "PTR": 100 * partly / max(1, objects),
        "MLR": 100 * lost / objects if objects else 100.0,
        "CLR_TP": hits,
        "CLR_FN": true - hits,
        "CLR_FP": invented,
        "IDSW": switches,
        "MT": tracked,
        "PT": partly,
        "ML": lost,
        "Frag": fragments,
    }


def _rows_before(comparison: Comparison, order: Integers) -> Integers:
    """Each row's object in the previous frame, or -1. Frames without truth or without results are passed over."""
    heights, widths = np.diff(comparison.overlaps.row_edges), np.diff(comparison.overlaps.column_edges)
    contested = (heights > 0) & (widths > 0)
    step, owner = np.repeat(np.cumsum(contested), heights), comparison.truth.owner
    order = order[np.repeat(contested, heights)[order]]
    follows = (np.diff(owner[order]) == 0) & (np.diff(step[order]) == 1)
    before = np.full(len(owner), -1)
    before[order[1:][follows]] = order[:-1][follows]
    return before


def _match(comparison: Comparison, before: Integers) -> Integers:
    """Each row's matched cell, or -1."""
    cells = comparison.overlaps
    gains, chosen = cells.close_enough(), np.full(len(before), -1)
    edges, widths = cells.row_edges, np.diff(cells.column_edges)
    places = cells.columns - np.repeat(cells.column_edges[:-1], np.diff(cells.starts[edges]))
    frame = 0
    while frame < len(widths):
        frame = _match_until_tie(frame, edges, widths, cells.starts, places, comparison.pair, before, gains, chosen)
        if frame < len(widths):
            cells.break_tie(frame, gains, chosen)
        frame += 1
    return chosen


@compiled
def _match_until_tie(
    first: int,
    edges: Integers,
    widths: Integers,
    starts: Integers,
    places: Integers,
    pair: Integers,
    before: Integers,
    gains: Floats,
    chosen: Integers,
) -> int:
    """Match frame after frame, and return the first with a tie. `places` are columns within their frame."""
    for frame in range(first, len(widths)):
        top, bottom = edges[frame], edges[frame + 1]
        for row in range(top, bottom):
            if before[row] >= 0 and chosen[before[row]] >= 0:
                for cell in range(starts[row], starts[row + 1]):
                    if gains[cell] > 0 and pair[cell] == pair[chosen[before[row]]]:
                        gains[cell] += _CONTINUITY
        best = assign(starts[top : bottom + 1], places, gains, widths[frame])
        for row in range(top, bottom):
            chosen[row] = best[row - top]
        for tied in tied_rows(starts[top : bottom + 1], places, gains, best, widths[frame]):
            if tied:
                return frame
    return len(widths)
