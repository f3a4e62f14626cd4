"""SEAT's differentiable assignment and event-aware loss (equations 2 to 5). Needs torch.

A matrix is given by its cells, so that one call serves a dense matrix and a batch of gated ones.
Rows are targets and columns are detections.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from trackwright.learning.events import Event

PAPER_ALPHA, PAPER_BETA = 0.5, 2.0
_TINY = 1e-6


class Cells(NamedTuple):
    rows: Tensor
    columns: Tensor
    row_events: Tensor
    column_events: Tensor

    @classmethod
    def dense(cls, row_events: Tensor, column_events: Tensor) -> "Cells":
        """Every cell, in the order of a flattened matrix."""
        rows, columns = torch.meshgrid(torch.arange(len(row_events)), torch.arange(len(column_events)), indexing="ij")
        return cls(rows.flatten(), columns.flatten(), row_events, column_events)

    def row_sums(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.row_events)).index_add(0, self.rows, values)

    def column_sums(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.column_events)).index_add(0, self.columns, values)


class Losses(NamedTuple):
    matching: Tensor
    """L_m."""
    false_positive: Tensor
    """L_fp."""
    false_negative: Tensor
    """L_fn."""

    def total(self, alpha: float = PAPER_ALPHA, beta: float = PAPER_BETA) -> Tensor:
        """Equation 5."""
        return self.matching + alpha * self.false_positive + beta * self.false_negative


def soft_assignment(logits: Tensor, cells: Cells) -> Tensor:
    """A softmax of each cell over its row, its column and a reject bin whose logit is 0."""
    odds = logits.double().clamp(max=25).exp()
    return odds / (1 + cells.row_sums(odds)[cells.rows] + cells.column_sums(odds)[cells.columns] - odds)


def event_aware_losses(association: Tensor, truth: Tensor, cells: Cells, likelihood: bool = False) -> Losses:
    """Equations 2 to 4, for the cells of A and G.

    With `likelihood`, each distance becomes a cross-entropy and all share one denominator. That keeps A a
    probability, however rare an event is, and keeps a gradient on confident mistakes.
    """
    row_events = cells.row_events[cells.rows]
    matched, missing = ((truth > 0) & (row_events == event) for event in (Event.SUCCESS, Event.MISSING))
    false_rows = (cells.row_events == Event.FALSE_POSITIVE) | (cells.row_events == Event.DISAPPEARED)
    false_columns = (cells.column_events == Event.FALSE_POSITIVE) | (cells.column_events == Event.NEW)
    if likelihood:
        errors = -truth * (association + _TINY).log() - (1 - truth) * (1 - association + _TINY).log()
        false = false_rows[cells.rows] | false_columns[cells.columns]
        return Losses(*((errors * chosen).sum() / max(len(errors), 1) for chosen in (matched, false, missing)))
    errors = (truth - association).abs()
    row_norms, column_norms = ((sums(errors**2) + _TINY**2).sqrt() for sums in (cells.row_sums, cells.column_sums))
    return Losses(
        _mean(errors, matched),
        _mean(column_norms, false_columns) + _mean(row_norms, false_rows),
        _mean(errors, missing),
    )


def _mean(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum() / chosen.sum().clamp(min=1)
