"""What every method does, online and with hindsight."""

import logging
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from networks import tiny_model

import trackwright as tw
from trackwright.core.boxes import paired_iou
from trackwright.core.observations import Observation, observations
from trackwright.methods import METHODS, track_frames
from trackwright.methods.variant import NETWORK_METHODS
from trackwright.synthetic.detector import simulate_detections
from trackwright.synthetic.painting import paint_frames
from trackwright.synthetic.scene import generate_scene
from trackwright.synthetic.settings import SceneSettings

FPS, SIZE = 25.0, (640, 360)
OFFLINE_ONLY = {"lp2d"}
ONLINE = [method for method in METHODS if method not in OFFLINE_ONLY]
MODES = [(method, False) for method in METHODS] + [(method, True) for method in ONLINE]


@pytest.fixture(params=MODES, ids=lambda mode: f"{mode[0]}-{'online' if mode[1] else 'hindsight'}")
def track(request):
    return tracker(*request.param)


def tracker(method, online):
    model = tiny_model(method) if method in NETWORK_METHODS else None
    return partial(track_frames, fps=FPS, frame_size=SIZE, method=method, model=model, online=online)


@cache
def scene(seconds=4.0):
    return generate_scene(3, SceneSettings(seconds=seconds, fps=FPS, frame_size=SIZE, objects=8, occluders=1))


@cache
def detections(seconds=4.0):
    seen = scene(seconds)
    found = simulate_detections(seen.truth, SIZE, FPS, np.random.default_rng(0), visibility=seen.visibility)
    return found[np.random.default_rng(1).permutation(len(found))].by_frame()


def frames(table=None):
    return list(observations(detections() if table is None else table, FPS))


@cache
def painted():
    pairs = zip(frames(detections(1.2)), paint_frames(scene(1.2)), strict=True)
    return [frame._replace(image=image) for frame, image in pairs]


def walker(numbers, left=100.0, score=0.9, class_id=0):
    numbers = np.asarray(numbers)
    boxes = np.array([left, 100, left + 40, 200]) + numbers[:, None] * [2, 0, 2, 0]
    return tw.Detections(frame=numbers, box=boxes, score=score, class_id=class_id)


def assert_same(a, b):
    for name, values in a.columns().items():
        np.testing.assert_array_equal(values, getattr(b, name), name)


def test_no_frames_and_empty_frames_give_no_tracks(track):
    empty = [None, [], np.empty(0), np.empty((0, 6))]
    assert len(track([])) == 0
    assert track([Observation(n, n / FPS, rows) for n, rows in enumerate(empty, 1)]).box.shape == (0, 4)


def test_a_generated_scene_is_tracked_decently(track):
    scores = tw.evaluate(scene().truth, track(frames())).combined
    assert scores["HOTA"] > 60
    assert scores["MOTA"] > 65


def test_a_painted_scene_with_damaged_frames_is_tracked_decently(track):
    damaged = [frame._replace(image=None) if frame.number in (1, 14, 15) else frame for frame in painted()]
    assert tw.evaluate(scene(1.2).truth, track(damaged)).combined["MOTA"] > 65


def test_rows_are_unique_and_identities_count_from_one(track):
    tracks = track(frames())
    assert len(np.unique(np.column_stack([tracks.frame, tracks.id]), axis=0)) == len(tracks)
    assert np.unique(tracks.id).tolist() == list(range(1, tracks.id.max() + 1))
    assert (np.diff(tracks.frame) >= 0).all()
    assert (tracks.box[:, 2:] > tracks.box[:, :2]).all()


@pytest.mark.parametrize("make", [frames, painted])
def test_the_same_input_gives_the_same_tracks_and_is_left_alone(track, make):
    given = make()
    before = [frame.detections.copy() for frame in given]
    assert_same(track(given), track(iter(given)))
    assert all(np.array_equal(frame.detections, rows) for frame, rows in zip(given, before, strict=True))


def test_the_detection_index_points_into_the_callers_rows(track):
    tracks, table = track(frames()), detections()
    assert (tracks.filled == (tracks.detection_index < 0)).all()
    seen = tracks[~tracks.filled]
    rows = np.searchsorted(table.frame, seen.frame) + seen.detection_index
    assert len(np.unique(rows)) == len(rows)
    assert (table.frame[rows] == seen.frame).all()
    assert (table.score[rows] == seen.score).all()
    assert np.median(paired_iou(table.box[rows], seen.box)) > 0.8


def test_bad_boxes_are_dropped_and_counted(track, caplog):
    bad = [[np.nan, 5, 50, 90, 0.9, 0], [10, 50, 40, 50, 0.9, 0], [90, 90, 10, 10, 0.9, 0], [1, 1, 9, 9, np.inf, 0]]
    spoiled = [frame._replace(detections=np.vstack([bad, frame.detections])) for frame in frames()]
    with caplog.at_level(logging.WARNING):
        tracks = track(spoiled)
    assert f"{len(bad) * len(spoiled)} " in caplog.text
    assert tracks.detection_index[~tracks.filled].min() == len(bad)
    assert tw.evaluate(track(frames()), tracks, "MOT15").combined["HOTA"] == pytest.approx(100)


@pytest.mark.parametrize(
    "rescale",
    [lambda p: 100 * p, lambda p: np.log(p / (1.001 - p)), np.log, np.ones_like],
    ids=["percentages", "logits", "negative", "ones"],
)
def test_scores_may_have_any_scale(track, rescale):
    rescaled = replace(detections(), score=rescale(detections().score))
    usual, other = (tw.evaluate(scene().truth, track(frames(table))).combined["HOTA"] for table in (None, rescaled))
    assert other > usual - 3


@pytest.mark.parametrize("make", [frames, painted])
@pytest.mark.parametrize("method", ONLINE)
def test_online_tracks_do_not_depend_on_later_frames(method, make):
    whole, start = (tracker(method, online=True)(make()[:n]) for n in (None, 17))
    assert len(start)
    assert_same(whole[whole.frame <= 17], start)


def test_a_steady_box_keeps_its_identity_through_a_short_gap(track):
    assert set(track(frames(walker([*range(1, 21), *range(28, 48)]))).id) == {1}


def test_frames_that_are_not_listed_are_elapsed_time(track):
    late = replace(walker(range(1, 21)), frame=np.arange(2001, 2021))
    assert set(track(frames(tw.Detections.concatenate([walker(range(1, 21)), late]))).id) == {1, 2}


def test_blips_get_no_identity(track):
    corners = np.array([[560, 10], [10, 250], [400, 250], [10, 10], [590, 250]])
    blips = tw.Detections(frame=np.arange(25, 75, 10), box=np.tile(corners, 2) + np.array([0, 0, 40, 100]), score=0.9)
    table = tw.Detections.concatenate([walker(range(1, 21)), blips, walker(range(300, 320), left=-300)])
    assert set(track(frames(table)).id) == {1, 2}


def test_a_track_takes_the_class_that_it_mostly_has(track):
    tracks = track(frames(walker(range(1, 31), class_id=np.where(np.arange(30) % 10 == 9, 7, 2))))
    assert (set(tracks.id), set(tracks.class_id)) == ({1}, {2})


def test_the_frame_size_may_be_unknown(track):
    assert set(track(frames(walker(range(1, 21))), frame_size=None).id) == {1}


@pytest.mark.parametrize("method", sorted(OFFLINE_ONLY))
def test_a_method_that_needs_hindsight_refuses_to_run_online(method):
    with pytest.raises(tw.InputError, match="cannot run online"):
        track_frames([], fps=FPS, frame_size=SIZE, method=method, online=True)


def test_an_unknown_method_is_refused_with_the_known_ones():
    with pytest.raises(tw.InputError, match=r"no method 'sort'.*mdp"):
        track_frames([], fps=FPS, frame_size=SIZE, method="sort")


@pytest.mark.parametrize("method", ["lp2d", "mdp", *NETWORK_METHODS])
def test_a_model_of_another_method_is_refused(method):
    with pytest.raises(tw.InputError, match=f"for the method 'builtin', not for '{method}'"):
        track_frames([], fps=FPS, frame_size=SIZE, method=method, model=tw.Model.untrained())
