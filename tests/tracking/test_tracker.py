import copy
import pickle
import subprocess
import sys
import tracemalloc
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from footage import FPS, SIZE, busy_scene, frames_of, hota, run
from hypothesis import given
from hypothesis import strategies as st

import trackwright as tw
from trackwright.synthetic.painting import paint_frames
from trackwright.tracking.engine import Engine
from trackwright.tracking.model import as_model
from trackwright.tracking.rewind.odds import link_odds

ROW = [100.0, 100.0, 160.0, 250.0, 0.9]


@cache
def images():
    return list(paint_frames(busy_scene(1.2)[0]))


def assert_same(a, b):
    assert len(a) == len(b)
    for first, second in zip(a, b, strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("nothing", [None, [], np.empty(0), np.empty((0, 6)), np.empty((0, 5))])
def test_no_detections_give_an_empty_result_of_the_usual_shape(nothing):
    assert tw.Tracker().update(nothing).shape == (0, 8)


def test_invalid_boxes_are_dropped_and_counted():
    bad = [[np.nan, 0, 9, 9, 1], [0, 5, 9, 5, 1], [9, 9, 0, 0, 1], [0, 0, np.inf, 9, 1], [0, 0, 9, 9, np.nan]]
    tracker = tw.Tracker()
    for _ in range(3):
        rows = tracker.update([*bad, ROW])
    assert rows[:, [4, 7]].tolist() == [[1, 5]]
    assert tracker.dropped == 15


def test_trackers_share_no_state_and_repeat_exactly():
    first, second = tw.Tracker(FPS, SIZE), tw.Tracker(FPS, SIZE)
    interleaved = [(first.update(rows), second.update(rows)) for rows in frames_of()]
    assert_same(*zip(*interleaved, strict=True))
    assert_same([rows for rows, _ in interleaved], run(frames_of()))


def test_the_detection_index_refers_to_the_callers_array_which_is_not_changed():
    rng, tracker = np.random.default_rng(0), tw.Tracker()
    for _ in range(10):
        rows = rng.permutation([[200.0 * n, 0, 200.0 * n + 50, 100, 0.9 + n / 100] for n in range(5)])
        kept = rows.copy()
        rows.flags.writeable = False
        result = tracker.update(rows)
        np.testing.assert_array_equal(rows, kept)
        np.testing.assert_allclose(result[:, :4], rows[result[:, 7].astype(int), :4], atol=3)
    assert len(result) == 5


@pytest.mark.parametrize("rescale", [lambda p: np.log(p / (1 - p)), lambda p: 100 * p], ids=["logits", "percent"])
def test_the_scale_of_the_scores_changes_nothing(rescale):
    rescaled = [np.column_stack([rows[:, :4], rescale(rows[:, 4])]) for rows in frames_of()]
    assert hota(run(rescaled)) == pytest.approx(hota(run(frames_of())), abs=0.5)


@pytest.mark.parametrize("outlier", [100, -3])
def test_one_stray_score_does_not_spoil_the_run(outlier):
    frames = [rows.copy() for rows in frames_of()]
    frames[20][0, 4] = outlier
    assert hota(run(frames)) == pytest.approx(hota(run(frames_of())), abs=1)


def test_timestamps_in_whole_seconds_track_as_exact_ones_do():
    tracker = tw.Tracker(FPS, SIZE)
    results = [tracker.update(rows, time=n // FPS) for n, rows in enumerate(frames_of())]
    assert hota(results) == pytest.approx(hota(run(frames_of())), abs=0.1)


def test_scores_that_are_all_one_track_nearly_as_well():
    flat = [np.column_stack([rows[:, :4], np.ones(len(rows))]) for rows in frames_of()]
    assert hota(run(flat)) > hota(run(frames_of())) - 3


def test_the_scale_of_the_coordinates_changes_nothing():
    tracker = tw.Tracker(FPS, (SIZE[0] / 1024, SIZE[1] / 1024))
    small = [tracker.update(rows / (1024, 1024, 1024, 1024, 1, 1)) for rows in frames_of()]
    np.testing.assert_allclose(np.concatenate(small)[:, :4] * 1024, np.concatenate(run(frames_of()))[:, :4], atol=1e-3)


def test_timestamps_stand_in_for_the_frame_rate_and_for_skipped_frames():
    tracker, kept = tw.Tracker(frame_size=SIZE), [n for n in range(len(frames_of())) if n % 3]
    results = {n: tracker.update(frames_of()[n], time=1.7e9 + n / FPS) for n in kept}
    assert hota(list(results.values()), [n + 1 for n in kept]) > hota(run(frames_of())) - 5


def test_online_tracking_of_a_recording_gives_the_rows_of_update():
    tracks = tw.track(busy_scene()[1], fps=FPS, online=True)
    rows = np.concatenate(run(frames_of(), frame_size=None))
    np.testing.assert_array_equal(
        np.column_stack([tracks.box, tracks.id, tracks.detection_index]), rows[:, [0, 1, 2, 3, 4, 7]]
    )


def test_the_engine_takes_arrays_of_any_layout():
    plain, strided = (Engine(as_model(None).policy, FPS, SIZE) for _ in range(2))
    for time, rows in enumerate(frames_of()[:20]):
        looks = np.eye(len(rows), 40)
        expected = plain.advance(rows, time / FPS, looks.astype(np.float32))
        np.testing.assert_array_equal(
            strided.advance(np.asfortranarray(rows), time / FPS, np.asfortranarray(looks)), expected
        )


def test_other_libraries_detections_are_taken():
    class Boxes(SimpleNamespace):
        def cpu(self):
            return self

        def numpy(self):
            return self

    xyxy = np.array([ROW[:4]], np.float32)
    ultralytics = Boxes(xyxy=xyxy, conf=np.array([0.5]), cls=np.array([3.0]))
    supervision = SimpleNamespace(xyxy=xyxy, confidence=np.array([0.5]), class_id=np.array([3]))
    for detections in (ultralytics, supervision):
        assert tw.Tracker().update(detections)[:, 4:].tolist() == [[1, 0.5, 3, 0]]
    assert tw.Tracker().update(SimpleNamespace(xyxy=xyxy, confidence=None, class_id=None))[0, 5] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"detections": np.ones((2, 4))}, r"\(N, 5\) or \(N, 6\)"),
        ({"detections": [["a"] * 5]}, "rows of numbers"),
        ({"detections": np.ones((20_001, 5))}, "limit is 20,000"),
        ({"detections": [ROW], "time": -1}, "never falls"),
        ({"detections": [ROW], "time": np.nan}, "never falls"),
        ({"detections": [ROW], "frame": 12}, "image"),
        ({"detections": [ROW], "embeddings": np.ones((2, 8))}, "a row for each"),
        ({"detections": [ROW], "embeddings": np.ones((1, 9))}, "length 8"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(arguments, message):
    tracker = tw.Tracker()
    tracker.update([ROW], embeddings=np.ones((1, 8)))
    untouched = copy.deepcopy(tracker)
    with pytest.raises(tw.InputError, match=message):
        tracker.update(**arguments)
    np.testing.assert_array_equal(tracker.update([ROW]), untouched.update([ROW]))


@pytest.mark.parametrize("settings", [{"fps": 0}, {"fps": np.nan}, {"frame_size": (0, 5)}, {"delay": -1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(tw.InputError, match=next(iter(settings))):
        tw.Tracker(**settings)


def test_memory_stays_flat_over_100_000_frames_of_short_lived_objects():
    rng, tracker = np.random.default_rng(0), tw.Tracker()
    for lifetime in range(10_000):
        corners = rng.uniform(0, 1800, (3, 2))
        rows = np.column_stack([corners, corners + 40, np.full(3, 0.9)])
        for _ in range(10):
            result = tracker.update(rows)
        if lifetime == 9000:
            tracemalloc.start()
        if lifetime == 1000:
            early = len(pickle.dumps(tracker))
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result[:, 4].max() > 10_000
    assert grown < 50_000
    assert len(pickle.dumps(tracker)) < 1.2 * early


def pile(n_boxes, seed=0):
    return np.array(ROW) + np.random.default_rng(seed).normal(0, 0.01, (n_boxes, 5))


def test_a_thousand_boxes_on_one_spot_are_tracked():
    tracker = tw.Tracker()
    assert 1 <= len([tracker.update(pile(1000)) for _ in range(3)][-1]) < 10


@pytest.mark.parametrize("delay", [0, 0.1])
def test_five_thousand_boxes_on_one_spot_are_refused_and_the_tracker_goes_on(delay):
    tracker, untouched, results = tw.Tracker(delay=delay), tw.Tracker(delay=delay), []
    for seed in range(20):
        with pytest.raises(tw.InputError, match="1,000,000 overlapping pairs"):
            tracker.update(pile(5000, seed))
        results.append((tracker.update([ROW]), untouched.update([ROW])))
    assert_same(*zip(*results, strict=True))


@pytest.mark.parametrize("online", [True, False])
def test_a_recording_of_piles_is_refused(online):
    table = tw.Detections(frame=np.repeat(np.arange(1, 21), 5000), box=pile(100_000)[:, :4])
    with pytest.raises(tw.InputError, match="on top of each other"):
        tw.track(table, online=online)


def test_the_odds_for_review_refuse_a_pile():
    with pytest.raises(tw.InputError, match="on top of each other"):
        link_odds(tw.Detections(frame=np.ones(5000, int), box=pile(5000)[:, :4]), 30, None)


def test_a_crowd_of_five_thousand_is_tracked():
    corners = np.stack(np.divmod(np.arange(5000.0), 100), 1) * (30, 20)
    rows, tracker = np.column_stack([corners, corners + np.array([40, 100]), np.full(5000, 0.9)]), tw.Tracker()
    assert len([tracker.update(rows) for _ in range(3)][-1]) > 4500


@pytest.mark.parametrize(
    ("fps", "step", "warnings"), [(30, 1000 / 30, 1), (None, 1000 / 60, 1), (30, 4.0, 0), (0.01, 100.0, 0)]
)
def test_times_that_contradict_the_frame_rate_are_pointed_out_once(caplog, fps, step, warnings):
    tracker = tw.Tracker(fps)
    for number in range(40):
        tracker.update([ROW], time=number * step + 1000 * (number // 15))
    assert sum("milliseconds" in message for message in caplog.messages) == warnings


@pytest.mark.parametrize("delay", [0, 0.2])
def test_times_in_milliseconds_end_no_track(delay):
    tracker = tw.Tracker(delay=delay)
    results = [tracker.update([ROW], time=1.7e12 + 40 * number) for number in range(40)][tracker.lag :]
    assert [rows[:, 4].tolist() for rows in results + tracker.flush()] == [[1]] * 40


@pytest.mark.parametrize("delay", [0, 0.4])
def test_a_featureless_frame_or_one_of_another_size_does_not_stop_the_run(delay):
    odd = [np.zeros((360, 640, 3), np.uint8), np.zeros((3, 2), np.uint8), None, images()[0][::2, ::2], images()[0]]
    tracker = tw.Tracker(delay=delay)
    results = [tracker.update([ROW], image) for image in odd * 3] + tracker.flush()
    assert np.concatenate(results)[:, 4].tolist() == [1] * 15


@pytest.mark.parametrize("delay", [0, 0.5])
def test_saved_state_resumes_in_a_new_process_with_the_same_rows(tmp_path, delay):
    tracker = tw.Tracker(FPS, SIZE, delay=delay)
    for rows in frames_of()[:50]:
        tracker.update(rows)
    tracker.save(tmp_path / "state")
    (tmp_path / "frames").write_bytes(pickle.dumps(frames_of()[50:]))
    script = (
        "import pickle, sys, trackwright; tracker = trackwright.Tracker.load('state');"
        "pickle.dump([tracker.update(rows) for rows in pickle.load(open('frames', 'rb'))], sys.stdout.buffer)"
    )
    resumed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert_same(pickle.loads(resumed.stdout), [tracker.update(rows) for rows in frames_of()[50:]])


@pytest.mark.parametrize("delay", [0, 0.3])
def test_saved_state_keeps_appearance_and_the_camera(tmp_path, delay):
    tracker, pairs = tw.Tracker(FPS, delay=delay), list(zip(frames_of(1.2), images(), strict=True))
    for rows, image in pairs[:15]:
        tracker.update(rows, image)
    tracker.save(tmp_path / "state")
    resumed = tw.Tracker.load(tmp_path / "state")
    assert_same(*([each.update(*pair) for pair in pairs[15:]] for each in (tracker, resumed)))


coordinates = st.one_of(st.floats(-50, 300), st.floats(allow_nan=True, allow_infinity=True))
any_rows = st.lists(st.tuples(*[coordinates] * 5, st.integers(0, 2)), max_size=6)


@given(st.lists(any_rows, min_size=1, max_size=6), st.sampled_from([0, 0.1]), st.sampled_from([1, 30]))
def test_any_numbers_give_finite_boxes_with_unique_identities(frames, delay, fps):
    tracker = tw.Tracker(fps, delay=delay)
    for rows in [tracker.update(rows) for rows in frames for _ in range(2)] + tracker.flush():
        assert np.isfinite(rows).all()
        assert (rows[:, 2:4] >= rows[:, :2]).all()
        assert len(set(rows[:, 4])) == len(rows)
