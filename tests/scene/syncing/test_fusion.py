from dataclasses import replace

import numpy as np
import pytest
from events import small_event, watching, witnesses

import trackwright as tw
from trackwright.scene.demo import position_errors, true_offsets
from trackwright.scene.syncing.fusion import fuse

FRAME = np.arange(1, 101)
X = 0.13 * FRAME


def identities(tracks):
    """Each run of one identity in the order of the rows, with its length."""
    firsts = np.flatnonzero(np.diff(tracks.id, prepend=0))
    return list(zip(tracks.id[firsts].tolist(), np.diff(firsts, append=len(tracks)).tolist(), strict=True))


def test_people_who_walk_side_by_side_keep_their_own_identities():
    (a, b), paths = fuse(
        [watching((1, FRAME, X, 0), (2, FRAME, X, 0.6)), watching((5, FRAME, X, 0.7), (6, FRAME, X, 0.1))], 10
    )
    assert identities(a) == identities(b)[::-1] == [(1, 100), (2, 100)]
    assert paths.y[paths.id == 1] == pytest.approx(10.05)
    assert np.median(paths.speed) == pytest.approx(1.3, abs=0.01)


def test_classes_keep_their_names_where_each_view_numbers_them_its_own_way():
    a, b = watching((1, FRAME, X, 0)), watching((1, FRAME, X, 5), (2, FRAME, X, 10))
    a = a._replace(tracks=replace(a.tracks, class_id=1, class_names={0: "bike", 1: "person"}))
    b = b._replace(tracks=replace(b.tracks, class_id=b.tracks.id - 1, class_names={0: "person", 1: "pram"}))
    tracks, paths = fuse([a, b], 10)
    assert [paths.class_names[number] for number in paths.class_id[:3]] == ["person", "person", "pram"]
    assert [tracks[1].class_names[number] for number in tracks[1].class_id[[0, -1]]] == ["person", "pram"]


def test_a_break_in_one_view_is_mended_by_the_other():
    broken = watching((1, FRAME[:30], X[:30], 0), (2, FRAME[60:], X[60:], 0))
    (a, b), paths = fuse([broken, watching((1, FRAME, X, 0))], 10)
    assert (identities(a), identities(b)) == ([(1, 70)], [(1, 100)])
    assert paths.frame.tolist() == FRAME.tolist()


@pytest.mark.parametrize("order", [1, -1])
def test_a_switch_in_one_view_is_mended_and_does_not_spread(order):
    y = 0.08 * (FRAME - 50.5)
    crossing, bouncing = (
        watching((1, FRAME, X, y), (2, FRAME, X, -y)),
        watching((1, FRAME, X, -abs(y)), (2, FRAME, X, abs(y))),
    )
    right, mended = fuse([crossing, bouncing][::order], 10)[0][::order]
    assert identities(right) == [(1, 100), (2, 100)]
    assert len(mended) == 200
    assert (mended.id == np.repeat([1, 2, 2, 1], 50)).mean() > 0.95


def test_a_track_that_overlaps_its_sequel_leaves_one_box_a_frame():
    broken = watching((1, FRAME[:52], X[:52], 0), (2, FRAME[50:], X[50:], 0.05))
    (a, _), _ = fuse([broken, watching((1, FRAME, X, 0))], 10)
    assert identities(a) == [(1, 100)]


def test_views_without_tracks_or_without_common_ground_are_left_as_they_are():
    (a, b, c), paths = fuse([watching((4, FRAME, X, 0)), watching(), watching((4, FRAME, X, 30)).later(-2)], 10)
    assert (identities(a), len(b), identities(c)) == ([(2, 100)], 0, [(1, 100)])
    assert (paths.frame[0], paths.time[0]) == (1, -2)
    assert len(fuse([watching(), watching()], 10)[1]) == 0


@pytest.mark.parametrize("seed", [1, 2])
def test_a_generated_event_is_fused_within_a_tenth_of_a_metre(seed):
    event = small_event(seed)
    seen = [view.later(start) for view, start in zip(witnesses(seed), true_offsets(event), strict=True)]
    tracks, paths = fuse(seen, 20)
    assert np.median(position_errors(event[0].scene, paths)) < 0.1

    def end_to_end(tables):
        return tw.Tracks.concatenate([replace(table, frame=table.frame + 1000 * k) for k, table in enumerate(tables)])

    truth = end_to_end([filmed.scene.truth for filmed in event])
    assert tw.evaluate(truth, end_to_end(tracks)).combined["IDF1"] > 85


def test_one_who_leaves_by_a_door_as_another_enters_is_not_the_other():
    door = watching((1, FRAME[:52], X[:52], 0), (2, FRAME[47:], 2 * X[49] - X[47:], 0.1))
    assert [identities(tracks) for tracks in fuse([door, door], 10)[0]] == [[(1, 52), (2, 53)]] * 2
