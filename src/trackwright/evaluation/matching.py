"""Overlaps between ground truth and results, and the best matching within each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.assignment import assign
from trackwright.core.boxes import overlaps
from trackwright.core.compiled import compiled
from trackwright.core.tables import Detections

EPSILON = float(np.finfo(float).eps)
MIN_IOU = 0.5
_MAX_DENSE_CELLS = 10_000_000


@dataclass
class Overlaps:
    """A sparse matrix with a row for each true box, a column for each result and a cell where they overlap."""

    row_edges: Integers
    column_edges: Integers
    """Frame f has the rows `row_edges[f]:row_edges[f + 1]`, and likewise its columns."""
    starts: Integers
    """Row r has the cells `starts[r]:starts[r + 1]`."""
    rows: Integers
    columns: Integers
    ious: Floats

    @classmethod
    def between(cls, truth: Detections, found: Detections) -> Self:
        """Both tables are in order of frame."""
        frames = np.union1d(*(table.frame[np.diff(table.frame, append=-1) != 0] for table in (truth, found)))
        row_edges, column_edges = truth.edges(frames), found.edges(frames)
        starts, columns, ious = overlaps(truth.box, row_edges, found.box, column_edges)
        return cls(row_edges, column_edges, starts, np.repeat(np.arange(len(truth)), np.diff(starts)), columns, ious)

    def among(self, rows: Mask, columns: Mask) -> "Overlaps":
        """The matrix of the chosen rows and columns alone."""
        new_row, new_column = np.append(0, np.cumsum(rows)), np.append(0, np.cumsum(columns))
        cells = np.flatnonzero(rows[self.rows] & columns[self.columns])
        cell_rows = new_row[self.rows[cells]]
        return Overlaps(
            new_row[self.row_edges],
            new_column[self.column_edges],
            run_starts(cell_rows, new_row[-1]),
            cell_rows,
            new_column[self.columns[cells]],
            self.ious[cells],
        )

    def close_enough(self) -> Floats:
        """Each cell's IoU, or 0 where that is too low for a match."""
        return self.ious * (self.ious >= MIN_IOU - EPSILON)

    def match(self, gains: Floats) -> Integers:
        """The cells of the matching with the largest total gain."""
        n_columns = int(self.column_edges[-1])
        chosen = assign(self.starts, self.columns, gains, n_columns)
        tied = np.flatnonzero(tied_rows(self.starts, self.columns, gains, chosen, n_columns))
        for frame in np.unique(np.searchsorted(self.row_edges, tied, "right") - 1):
            self.break_tie(frame, gains, chosen)
        return chosen[chosen >= 0]

    def break_tie(self, frame: int, gains: Floats, chosen: Integers) -> None:
        """Of a frame's equally good matchings, choose the one that TrackEval does: SciPy's, on the dense matrix."""
        from scipy.optimize import linear_sum_assignment

        (top, bottom), (left, right) = self.row_edges[frame : frame + 2], self.column_edges[frame : frame + 2]
        if (bottom - top) * (right - left) > _MAX_DENSE_CELLS:
            return
        cells = np.arange(self.starts[top], self.starts[bottom])
        cells = cells[gains[cells] > 0]
        dense = np.full((bottom - top, right - left), -1)
        dense[self.rows[cells] - top, self.columns[cells] - left] = cells
        rows, columns = linear_sum_assignment(-np.where(dense >= 0, gains[dense], 0))
        chosen[top:bottom] = -1
        chosen[top + rows] = dense[rows, columns]


@compiled
def tied_rows(starts: Integers, columns: Integers, gains: Floats, chosen: Integers, n_columns: int) -> Mask:
    """The rows that another matching, as good as `chosen`, treats differently: a slight handicap lets it win."""
    usual = np.empty(len(chosen))
    for row, cell in enumerate(chosen):
        if cell >= 0:
            usual[row] = gains[cell]
            gains[cell] *= 1 - 1e-9
    rival, tied = assign(starts, columns, gains, n_columns), np.empty(len(chosen), np.bool_)
    for row, cell in enumerate(chosen):
        tied[row] = rival[row] != cell
        if cell >= 0:
            gains[cell] = usual[row]
    return tied


def run_starts(ascending: Integers, n_values: int) -> Integers:
    """Where each of the values from 0 to `n_values` first stands, or would."""
    return np.append(0, np.cumsum(np.bincount(ascending, minlength=n_values)))
