import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackwright.scene.syncing.offsets import Match, fit_offsets


@given(st.lists(st.floats(-4000, 4000), min_size=4, max_size=7), st.integers(0, 5), st.floats(1, 100))
def test_one_wrong_pair_is_outvoted_however_clear_it_is(starts, wrong, error):
    pairs = list(combinations(range(len(starts)), 2))
    matches = {(a, b): Match(starts[b] - starts[a], 2) for a, b in pairs}
    matches[pairs[wrong]] = Match(matches[pairs[wrong]].seconds + error, 50)
    fit = fit_offsets(len(starts), matches)
    assert fit.offsets - fit.offsets[0] == pytest.approx(np.subtract(starts, starts[0]), abs=1e-6)


def test_views_that_never_overlap_are_placed_through_a_third():
    fit = fit_offsets(4, {(0, 2): Match(50, 2), (1, 2): Match(-60, 2)})
    assert fit.offsets[1] - fit.offsets[0] == pytest.approx(110)
    assert fit.groups.tolist() == [0, 0, 0, 1]


def test_a_ring_that_contradicts_itself_keeps_only_far_clearer_matches():
    ring = {(0, 1): Match(1, 2), (1, 2): Match(1, 2), (0, 2): Match(9, 2)}
    assert not fit_offsets(3, ring).kept
    assert fit_offsets(3, ring | {(0, 1): Match(1, 9)}).groups.tolist() == [0, 0, 1]


def test_a_given_offset_is_kept_exactly():
    fit = fit_offsets(3, {(0, 1): Match(1, math.inf), (1, 2): Match(1, 2), (0, 2): Match(2.1, 2)})
    assert fit.offsets - fit.offsets[0] == pytest.approx([0, 1, 2.05], abs=1e-6)
