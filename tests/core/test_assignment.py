import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from trackwright.core.assignment import assign
from trackwright.core.boxes import overlaps, paired_iou
from trackwright.core.errors import InputError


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


@pytest.mark.parametrize("n_boxes", [63, 64, 65, 128, 700])
def test_overlaps_misses_no_pair_in_a_crowd(n_boxes):
    rng = np.random.default_rng(n_boxes)
    corners = rng.uniform(0, 40 * n_boxes**0.5, (2, n_boxes, 2))
    a, b = np.concatenate([corners, corners + rng.integers(0, 40, corners.shape)], 2)  # Some have no size.
    starts, columns, _ = overlaps(a, np.array([0, n_boxes]), b, np.array([0, n_boxes]))
    rows = np.repeat(np.arange(n_boxes), np.diff(starts))
    np.testing.assert_array_equal((rows, columns), np.nonzero(paired_iou(a[:, None], b) > 0))


@pytest.mark.parametrize(("n_frames", "n_boxes"), [(1, 5000), (200, 500)])
def test_overlaps_refuses_one_great_pile_and_a_lasting_smaller_one(n_frames, n_boxes):
    boxes, edges = np.tile([0.0, 0.0, 9.0, 9.0], (n_frames * n_boxes, 1)), np.arange(n_frames + 1) * n_boxes
    with pytest.raises(InputError, match="on top of each other"):
        overlaps(boxes, edges, boxes, edges)


def test_a_pile_within_the_limit_is_assigned():
    boxes = np.array([0.0, 0.0, 50.0, 50.0]) + np.random.default_rng(0).normal(0, 1, (1000, 4))
    edges = np.array([0, 1000])
    starts, columns, ious = overlaps(boxes, edges, boxes[::-1].copy(), edges)
    assert columns[assign(starts, columns, ious, 1000)].tolist() == list(range(999, -1, -1))
