import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from trackwright.core.assignment import assign
from trackwright.core.boxes import overlaps, paired_iou


@pytest.mark.parametrize("ties", [False, True])
def test_sparse_assignment_gains_as_much_as_the_dense_optimum(ties):
    rng = np.random.default_rng(0)
    for _ in range(1000):
        shape = rng.integers(1, 15, 2)
        dense = rng.integers(-1, 4, shape).astype(float) if ties else rng.normal(0.5, 1, shape)
        dense *= rng.random(shape) < rng.random()
        rows, columns = map(np.ascontiguousarray, np.nonzero(dense))
        cells = assign(np.searchsorted(rows, np.arange(shape[0] + 1)), columns, dense[rows, columns], shape[1])
        cells = cells[cells >= 0]
        best = dense.clip(0)[linear_sum_assignment(-dense.clip(0))].sum()
        assert len(set(columns[cells])) == len(cells)
        assert dense[rows[cells], columns[cells]].sum() == pytest.approx(best)


def test_overlaps_lists_the_pairs_that_touch_within_each_frame():
    rng = np.random.default_rng(1)
    a, b = (np.cumsum(rng.uniform(1, 9, (20, 2, 2)), axis=1).reshape(-1, 4) for _ in "ab")
    edges = np.array([0, 10, 20])
    starts, columns, ious = overlaps(a, edges, b, edges)
    dense = np.zeros((20, 20))
    dense[np.repeat(np.arange(20), np.diff(starts)), columns] = ious
    same_frame = np.arange(20)[:, None] // 10 == np.arange(20) // 10
    assert dense == pytest.approx(paired_iou(a[:, None], b) * same_frame)
