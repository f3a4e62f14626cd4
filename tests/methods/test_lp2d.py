import numpy as np
import pytest
from scipy.optimize import linprog

import trackwright as tw
from trackwright.methods import lp2d


def crowd(seed, length):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 150, (4, 2)) + rng.normal(0, 4, (length, 4, 2)).cumsum(0)
    boxes = np.concatenate([corners, np.add(corners, (30, 60))], -1)
    table = tw.Detections(frame=np.repeat(np.arange(1, length + 1), 4), box=boxes, score=rng.random(4 * length))
    return table[rng.random(len(table)) < 0.7]


@pytest.mark.parametrize("seed", range(5))
def test_the_matching_costs_as_little_as_the_linear_programme_of_the_flow(seed):
    table = crowd(seed, 12)
    count, log_odds = len(table), np.random.default_rng(seed).uniform(-0.5, 2, len(table))
    before, after, costs = lp2d._links(table)
    one, none = np.eye(count), np.zeros((count, count))
    # The variables are the flows through detections, from the source, to the sink, and along links.
    conservation = np.block([[-one, one, none, one[:, after]], [-one, none, one, one[:, before]]])
    prices = np.concatenate([-log_odds, np.full(2 * count, lp2d._TRACK_COST / 2), costs])
    cheapest = linprog(prices, A_eq=conservation, b_eq=np.zeros(2 * count), bounds=(0, 1)).fun

    chosen = lp2d._solve(table, log_odds, np.zeros(count, bool))
    paid = costs[chosen[before] == after].sum() + lp2d._TRACK_COST * (chosen >= count).sum()
    assert paid - log_odds[chosen != np.arange(count)].sum() == pytest.approx(cheapest, abs=0.01)


def test_windows_give_the_tracks_of_one_whole_problem(monkeypatch):
    whole = tw.track(crowd(0, 200), method="lp2d")
    monkeypatch.setattr(lp2d, "_WINDOW_BOXES", 50)
    windowed = tw.track(crowd(0, 200), method="lp2d")
    np.testing.assert_array_equal(windowed.id, whole.id)
    np.testing.assert_array_equal(windowed.box, whole.box)


def test_a_gap_is_filled_on_a_straight_line_and_marked():
    numbers = np.array([1, 2, 3, 7, 8, 9])
    tracks = tw.track(tw.Detections(frame=numbers, box=numbers[:, None] + [0, 0, 30, 60]), method="lp2d")
    assert tracks.box[:, 0].tolist() == list(range(1, 10))
    assert tracks.frame[tracks.filled].tolist() == [4, 5, 6]


def test_a_pile_of_boxes_is_thinned_and_its_neighbour_is_tracked(caplog):
    boxes = np.vstack([np.tile([100, 100, 140, 200], (5000, 1)), [500, 100, 540, 200]])
    tracks = tw.track(tw.Detections(frame=np.repeat([1, 2, 3], 5001), box=np.tile(boxes, (3, 1))), method="lp2d")
    assert len(tracks) == 3 * (lp2d._KEPT_OF_PILE + 1)
    assert tracks.detection_index[tracks.box[:, 0] == 500].tolist() == [5000] * 3
    assert "left out" in caplog.text
