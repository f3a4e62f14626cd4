"""Exact assignment on a sparse matrix, where any row or column may stay unmatched."""

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.compiled import compiled, fast, inner

COLUMN = np.dtype(
    [
        ("price", "f8"),  # the dual variable
        ("owner", "i8"),  # the row that holds the column, or -1
        ("search", "i8"),  # the last row whose search reached it; the fields below belong to that search
        ("distance", "f8"),
        ("via_row", "i8"),
        ("via_cell", "i8"),
    ]
)


@compiled
def assign(starts: Integers, columns: Integers, gains: Floats, n_columns: int) -> Integers:
    """The one-to-one matching with the largest total gain.

    Row r's cells are `starts[r]:starts[r + 1]`, each with a column and a gain. Cells without a positive
    gain are never chosen. Returns each row's chosen cell, or -1.

    Rows are added one by one along shortest augmenting paths. A search never leaves its row's connected
    component, so the time is linear in the number of components.
    """
    chosen = np.empty(len(starts) - 1, np.int64)
    assign_into(starts, columns, gains, chosen, np.empty(n_columns, COLUMN), np.empty(n_columns, np.int64))
    return chosen


@fast
def assign_into(
    starts: Integers, columns: Integers, gains: Floats, chosen: Integers, state: Records, reached: Integers
) -> None:
    """`assign` in the caller's memory: `chosen` has a place for each row, `state` and `reached` for each column."""
    for column in state:
        column.price, column.owner, column.search = 0.0, -1, -1
    for row in range(len(chosen)):
        chosen[row] = -1
        if starts[row] < starts[row + 1]:
            _augment(row, starts, columns, gains, chosen, state, reached)


@inner
def _augment(
    root: int, starts: Integers, columns: Integers, gains: Floats, chosen: Integers, state: Records, reached: Integers
) -> None:
    """Dijkstra's search from `root`, which ends at a free column or at a row that gives up its own."""
    n_reached = n_settled = 0
    row, offset = root, 0.0
    shortest, last_row, last_cell = 0.0, root, -1
    while True:
        for cell in range(starts[row], starts[row + 1]):
            column = state[columns[cell]]
            distance = offset - gains[cell] + column.price
            if gains[cell] <= 0 or distance >= shortest:
                continue
            if column.search != root:
                column.search, reached[n_reached] = root, columns[cell]
                n_reached += 1
            elif distance >= column.distance or column.via_row < 0:
                continue
            column.distance, column.via_row, column.via_cell = distance, row, cell
            if column.owner < 0:
                shortest, last_row, last_cell = distance, row, cell
        nearest, least = -1, shortest
        for place in range(n_settled, n_reached):
            if state[reached[place]].distance < least:
                nearest, least = place, state[reached[place]].distance
        if nearest < 0:
            break
        reached[n_settled], reached[nearest] = reached[nearest], reached[n_settled]
        column = state[reached[n_settled]]
        n_settled += 1
        column.via_row = ~column.via_row  # A negative row marks the column as settled.
        row = column.owner
        offset = least + gains[chosen[row]] - column.price
        if offset < shortest:
            shortest, last_row, last_cell = offset, row, -1

    for place in range(n_settled):
        state[reached[place]].price += shortest - state[reached[place]].distance
    while True:
        released, chosen[last_row] = chosen[last_row], last_cell
        if last_cell >= 0:
            state[columns[last_cell]].owner = last_row
        if last_row == root:
            return
        last_row, last_cell = ~state[columns[released]].via_row, state[columns[released]].via_cell


def assigned_columns(starts: Integers, columns: Integers, gains: Floats, n_columns: int) -> Integers:
    """Like `assign`, but returns each row's column, or -1."""
    return np.append(columns, -1)[assign(starts, columns, gains, n_columns)]
