"""Files that users stored with a released version open in this one."""

from pathlib import Path

import pytest

import trackwright as tw

STORED = Path(__file__).with_name("stored")


def walkers(step):
    return [[100 + 3 * step, 50, 150 + 3 * step, 170, 0.9], [500 - 3 * step, 200, 550 - 3 * step, 320, 0.8]]


def test_a_model_of_version_1_tracks():
    tracker = tw.Tracker(model=STORED / "version1.model")
    assert [tracker.update(walkers(step)) for step in range(5)][-1][:, 4].tolist() == [1, 2]
    assert tracker.model.notes


@pytest.mark.parametrize("name", ["version1.state", "version1-delayed.state"])
def test_state_of_version_1_goes_on_from_its_twentieth_frame(name):
    tracker = tw.Tracker.load(STORED / name)
    rows = tracker.update(walkers(20)[::-1])
    rows = rows[rows[:, 4].argsort()]
    assert rows[:, 4].tolist() == [1, 2]
    assert rows[0, 0] == pytest.approx(100 + 3 * (20 - tracker.lag), abs=2)
