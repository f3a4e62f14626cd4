from itertools import combinations

import numpy as np
import pytest
from events import small_event, watching, witnesses

from trackwright.scene.demo import true_offsets
from trackwright.scene.syncing.offsets import fit_offsets
from trackwright.scene.syncing.paths import match_paths, match_views


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("view", [1, 2])
def test_trajectories_give_the_offset_within_a_frame(seed, view):
    match = match_paths(witnesses(seed)[0].sightings, witnesses(seed)[view].sightings)
    assert match.seconds == pytest.approx(true_offsets(small_event(seed))[view], abs=0.05)


def test_a_camera_that_is_off_by_a_step_gives_the_same_offset():
    a, b = (seen.sightings for seen in witnesses()[:2])
    moved = b._replace(place=b.place + np.array([0.3, -0.2]))
    assert match_paths(a, moved).seconds == pytest.approx(match_paths(a, b).seconds, abs=0.02)


def test_many_views_are_linked_without_comparing_every_two():
    views = [witnesses()[at % 2].sightings.later(-at) for at in range(7)]
    matches = match_views(views, combinations(range(7), 2))
    assert len(matches) == 15 and np.bincount(np.ravel(list(matches))).min() == 3
    expected = np.arange(7) + true_offsets(small_event())[np.arange(7) % 2]
    assert fit_offsets(7, matches).offsets - expected == pytest.approx([-expected.mean()] * 7, abs=0.05)


def test_other_people_on_the_same_ground_get_no_offset():
    assert all(match_paths(a.sightings, b.sightings) is None for a in witnesses(1) for b in witnesses(2))


def test_one_wanderer_is_enough_but_a_straight_walk_a_circle_or_standing_is_not():
    frame = np.arange(1, 400)

    def offset(x, y):
        whole, late = watching((1, frame, x, y)), watching((7, frame[:-30], x[30:], y[30:]))
        return (match := match_paths(whole.sightings, late.sightings)) and match.seconds

    assert offset(5 * np.sin(frame / 47), 4 * np.sin(frame / 29)) == pytest.approx(3, abs=0.02)
    assert offset(0.13 * frame, 0 * frame) is None
    assert offset(2 * np.sin(frame / 15), 2 * np.cos(frame / 15)) is None
    assert offset(0 * frame, 0 * frame) is None


def test_strangers_in_a_corridor_get_no_offset():
    rng = np.random.default_rng(0)

    def corridor():
        walks = [np.arange(0, 20, pace) for pace in rng.lognormal(-2, 0.05, 10)]
        paths = [(k, rng.integers(1, 400) + np.arange(len(x)), x[:: k % 2 or -1], k % 2) for k, x in enumerate(walks)]
        return watching(*paths).sightings

    assert not any(match_paths(a, b) for a, b in combinations([corridor() for _ in range(7)], 2))


@pytest.mark.parametrize("factor", [0.2, 4])
def test_faster_and_slower_objects_are_matched_as_walkers_are(factor):
    a, b = (seen.sightings.slowed(factor) for seen in witnesses()[:2])
    assert match_paths(a, b).seconds / factor == pytest.approx(true_offsets(small_event())[1], abs=0.05)
