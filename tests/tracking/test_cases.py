"""Small scenes on which trackers are known to go wrong, tracked online and with hindsight."""

import numpy as np
import pytest

import trackwright as tw

FPS, SIZE = 30, (1920, 1080)


def box(x, y=300, width=60, height=150, score=0.9, class_id=0):
    return [x, y, x + width, y + height, score, class_id]


@pytest.fixture(params=["online", "hindsight"])
def track(request):
    """From {frame: rows} to tracks."""

    def run(frames, fps=FPS):
        rows = np.array([row for rows in frames.values() for row in rows], float)
        numbers = [number for number, rows in frames.items() for _ in rows]
        table = tw.Detections(frame=numbers, box=rows[:, :4], score=rows[:, 4], class_id=rows[:, 5].astype(int))
        return tw.track(table, fps=fps, online=request.param == "online")

    return run


def identities(tracks):
    return sorted(set(tracks.id.tolist()))


def test_a_box_hidden_for_half_a_second_keeps_its_identity(track):
    tracks = track({n: [box(100 + 4 * n)] for n in range(1, 91) if not 40 < n <= 55})
    assert identities(tracks) == [1]
    assert {40, 56, 90} <= set(tracks.frame)


@pytest.mark.parametrize(("speed", "detour"), [(0, 70), (2, 70), (2, -70), (4, 90)])
def test_a_lone_object_that_returns_after_three_seconds_clear_of_its_prediction_keeps_its_identity(
    track, speed, detour
):
    tracks = track({n: [box(300 + speed * n + detour * (n > 60))] for n in range(1, 181) if not 60 < n <= 150})
    assert identities(tracks) == [1]
    assert 180 in tracks.frame


def test_an_object_that_enters_as_another_leaves_is_new(track):
    leaving = {n: [box(1620 + 6 * n)] for n in range(1, 41)}
    tracks = track(leaving | {n: [box(6 * (n - 45))] for n in range(45, 80)})
    assert set(tracks.id[tracks.box[:, 0] > 1000]) == {1}
    assert set(tracks.id[tracks.box[:, 0] < 1000]) == {2}


@pytest.mark.parametrize(("seen", "again"), [(1, 20), (3, 3), (5, 5), (20, 20)])
def test_frames_that_are_not_listed_are_elapsed_time(track, seen, again):
    tracks = track({n: [box(500)] for n in [*range(1, seen + 1), *range(seen + 501, seen + 501 + again)]})
    assert len(tracks[tracks.frame > 250]) >= again - 1
    assert len(tracks[tracks.frame < 250]) >= seen - 1
    assert not set(tracks.id[tracks.frame < 250]) & set(tracks.id[tracks.frame > 250])


@pytest.mark.parametrize("abruptly", [False, True])
def test_a_still_box_whose_score_falls_goes_on(track, abruptly):
    scores = np.repeat([0.9, 0.2], 30) if abruptly else np.linspace(0.9, 0.2, 60)
    tracks = track({n: [box(500, score=score)] for n, score in enumerate(scores, 1)})
    assert identities(tracks) == [1]
    assert len(tracks) == 60


def test_a_small_box_that_moves_more_than_its_size_each_frame_is_one_track(track):
    tracks = track({n: [box(15 * n, width=10, height=10)] for n in range(1, 61)})
    assert identities(tracks) == [1]
    assert len(tracks) >= 57


def test_the_class_is_voted_on_and_a_change_does_not_break_the_track(track):
    tracks = track({n: [box(100 + 4 * n, class_id=7 if 20 < n <= 25 else 2)] for n in range(1, 46)})
    assert identities(tracks) == [1]
    assert len(tracks) == 45
    assert set(tracks.class_id) == {2}


def test_a_change_of_class_counts_against_a_link(track):
    before = {n: [box(500, class_id=1)] for n in range(1, 21)}
    tracks = track(before | {n: [box(490, class_id=2), box(510, class_id=1)] for n in range(21, 40)})
    assert set(tracks.detection_index[(tracks.id == 1) & (tracks.frame > 21)]) == {1}


@pytest.mark.parametrize("fps", [5, 10, 30])
def test_blips_use_up_no_identities(track, fps):
    frames = {n: [box(100 + 3 * n)] + [box(1500 - 3 * n, 700)] * (n > 40) for n in range(1, 71)}
    for n in range(10, 35, 5):
        frames[n].append(box(400 + 37 * n, 50 + n % 2 * 600))
    assert identities(track(frames, fps)) == [1, 2]


@pytest.mark.parametrize("second_score", [0.9, 0.85, 0.95])
def test_two_nearly_identical_boxes_are_one_track(track, second_score):
    tracks = track({n: [box(100 + 3 * n), box(101 + 3 * n, 301, score=second_score)] for n in range(1, 41)})
    assert identities(tracks) == [1]
    assert len(tracks) == len(set(tracks.frame)) == 40


def test_two_objects_that_cross_keep_their_identities(track):
    tracks = track({n: [box(300 + 5 * n), box(700 - 5 * n, 310)] for n in range(1, 81)})
    assert identities(tracks) == [1, 2]
    assert len(set(tracks.id[(tracks.detection_index == 0) & (np.abs(tracks.frame - 40) > 2)])) == 1


@pytest.mark.parametrize("fps", [0.001, 0.1, 0.5, 2, 23.976, 240])
def test_any_frame_rate_works(track, fps):
    tracks = track({n: [box(100 + 4 * n), box(1500 - 4 * n, 600)] for n in range(1, 41)}, fps)
    assert identities(tracks) == [1, 2]
    assert len(tracks) >= 78


def test_exact_boxes_stay_where_they_are(track):
    tracks = track({n: [box(100 + 4 * n)] for n in range(1, 61)})
    given = np.array([box(100 + 4 * n)[:4] for n in tracks.frame])
    assert np.abs(tracks.box - given).max() < 2


@pytest.mark.parametrize("size", [10, 50])
def test_a_fast_object_among_slow_ones_is_one_track(track, size):
    frames = {n: [box(500, 700)] + [box(1.5 * size * (n - 60), 100, size, size)] * (n > 60) for n in range(1, 85)}
    fast = track(frames)
    fast = fast[fast.box[:, 1] < 500]
    assert identities(fast) == [2]
    assert len(fast) >= 20


def test_a_lone_object_that_vanishes_leaves_no_lasting_ghost(track):
    tracks = track({n: [box(100 + 4 * n)] for n in range(1, 31)} | {200: [box(1500)]})
    assert tracks.frame[tracks.id == 1].max() < 45


def test_overlapping_objects_in_a_very_short_recording_are_both_tracked(track):
    tracks = track({n: [box(100 + n), box(125 + n, 310)] for n in range(1, 5)})
    assert identities(tracks) == [1, 2]
