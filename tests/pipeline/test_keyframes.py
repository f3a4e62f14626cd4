from dataclasses import replace

import cv2
import numpy as np
import pytest
from clips import find_square, make_clip, number_in, numbered
from hypothesis import given
from hypothesis import strategies as st

import trackwright as tw
from trackwright.io.footage import open_footage
from trackwright.pipeline.keyframes.between import are_interpolated, interpolated
from trackwright.pipeline.keyframes.pace import Pace
from trackwright.tracking.model import as_model
from trackwright.vision.detector.network import Framing, Network

SIZE = 640, 480


def square_at(frames):
    return np.array([[10 + frame, 40, 30 + frame, 70] for frame in frames])


def test_a_function_runs_on_every_frame_unless_told_otherwise(tmp_path):
    clip, seen = make_clip(tmp_path / "a.mp4", 22), []

    def detector(image):
        seen.append(number_in(image))
        return find_square(image)

    tw.track(clip, detector=detector)
    assert seen == list(range(1, 23))
    seen.clear()
    tracks = tw.track(clip, detector=detector, detect_every=5)
    assert seen == tracks.frame[tracks.detection_index == 0].tolist() == [1, 6, 11, 16, 21, 22]
    assert tracks.frame.tolist() == list(range(1, 23)) and set(tracks.id) == {1} and not tracks.filled.any()
    np.testing.assert_allclose(tracks.box, square_at(tracks.frame), atol=2)


def patterned_square(folder, count):
    """Flow needs something to hold on to, which the plain square lacks."""
    pattern = np.random.default_rng(0).integers(0, 256, (10, 5)).repeat(3, 0).repeat(4, 1)
    folder.mkdir()
    for number in range(1, count + 1):
        image = numbered(number)
        image[40:70, 10 + number : 30 + number, 0] = pattern
        cv2.imwrite(folder / f"{number}.png", image)
    return folder


def test_online_boxes_follow_the_pixels_and_use_no_later_frame(tmp_path):
    clips = (patterned_square(tmp_path / str(count), count) for count in (24, 40))
    short, long = (tw.track(clip, detector=find_square, detect_every=8, online=True) for clip in clips)
    assert long.frame.tolist() == list(range(1, 41))
    np.testing.assert_allclose(long.box, square_at(long.frame), atol=3)
    np.testing.assert_array_equal(short.box, long.box[:24])


@pytest.mark.parametrize("every", [0, -1, 2.5])
def test_an_interval_that_is_no_count_of_frames_is_refused(tmp_path, every):
    with pytest.raises(tw.InputError, match="detect_every"):
        tw.track(make_clip(tmp_path / "a.mp4", 3), detector=find_square, detect_every=every)


def keyframes_for(places):
    """The frames chosen in 10 s at 30 a second, where `places(time)` gives the objects' corners."""
    pace, chosen = Pace(30, SIZE, 0.44), []
    for frame in range(300):
        if not frame or pace.is_due(frame / 30):
            rows = np.array([[x, y, x + 30, y + 30, 0.9] for x, y in places(frame / 30)]).reshape(-1, 5)
            pace.update(rows, None, frame / 30, np.zeros(2))
            chosen.append(frame)
    return np.array(chosen)


def test_erratic_objects_get_more_keyframes_than_steady_ones_or_none():
    steady = keyframes_for(lambda time: [(20 + 40 * time, 100 * lane) for lane in range(4)])
    erratic = keyframes_for(lambda time: [(300 + 60 * np.sin(5 * time + lane), 100 * lane) for lane in range(4)])
    assert len(steady) < 28 and len(keyframes_for(lambda time: [])) < 28 and len(erratic) > 100


def test_an_object_that_dashes_through_an_empty_scene_is_seen_many_times():
    chosen = keyframes_for(lambda time: [(500 * (time - 5), 200)] if 5 < time < 6.2 else [])
    assert ((chosen > 150) & (chosen < 186)).sum() >= 6


def fill(frames, lefts, keyframes, camera=None):
    boxes = [[left, 100, left + 20, 140] for left in lefts]
    tracks = tw.Tracks(frame=frames, box=boxes, id=1, detection_index=0)
    camera = np.zeros((keyframes[-1], 2)) if camera is None else camera
    return interpolated(tracks, np.array(keyframes), np.arange(keyframes[-1]) / 30, camera, SIZE)


def test_a_track_runs_on_towards_the_keyframes_that_lack_it():
    tracks = fill([9, 17], [100, 108], [1, 9, 17, 25])
    assert tracks.frame.tolist() == list(range(4, 23))
    np.testing.assert_allclose(tracks.box[:, 0], tracks.frame + 91)


def test_a_hidden_object_is_filled_in_and_marked_but_one_that_went_outside_is_not():
    hidden, outside = (fill([1, 9, 33], [left + 20, left, left], [1, 9, 17, 25, 33]) for left in (100, 0))
    assert hidden.frame[hidden.filled].tolist() == list(range(10, 33))
    assert not np.isin([17, 25], outside.frame).any()


def test_boxes_between_keyframes_shake_with_the_camera():
    camera = np.array([[0, 0], [7, 0], [-4, 0], [0, 0]], float)
    assert fill([1, 4], [100, 100], [1, 4], camera).box[:, 0].tolist() == [100, 107, 96, 100]


@given(st.integers(0, 2**32 - 1))
def test_keyframes_keep_their_rows_and_no_identity_is_doubled(seed):
    rng = np.random.default_rng(seed)
    keyframes = rng.integers(1, 9, 8).cumsum()
    place, identity = np.nonzero(rng.random((8, 4)) < 0.6)
    corners = rng.choice([0, 200, 620], (len(place), 2))
    tracks = tw.Tracks(frame=keyframes[place], box=np.hstack([corners, corners + 20]), id=identity, detection_index=0)
    full = interpolated(tracks, keyframes, np.arange(99) / 30, rng.normal(0, 3, (99, 2)), SIZE)
    np.testing.assert_array_equal(full.box[full.detection_index == 0], tracks.box)
    assert len(set(zip(full.frame, full.id, strict=True))) == len(full)
    assert keyframes[0] <= full.frame.min() and full.frame.max() <= keyframes[-1]


@pytest.mark.parametrize("online", [False, True])
def test_interpolated_tracks_are_told_from_those_of_every_frame(tmp_path, online):
    clip, rng = (
        make_clip(tmp_path / "a.mp4", millis=np.cumsum([40, 33, 47, 40] * 10).tolist()),
        np.random.default_rng(0),
    )

    def detector(image):
        return find_square(image) + rng.uniform(-1, 1, 5)

    def verdict(every, change=lambda boxes: boxes):
        tw.track(clip, detector=detector, detect_every=every, online=online).save(tmp_path / "a.txt")
        tracks = tw.read_tracks(tmp_path / "a.txt")
        return are_interpolated(replace(tracks, box=change(tracks.box)), open_footage(clip).times)

    assert verdict(2) and verdict(8)
    assert not verdict(1) and not verdict(1, np.round) and not verdict(1, lambda boxes: 0 * boxes + (0, 0, 9.5, 9.5))
    assert not verdict(1, lambda boxes: np.outer(1.1 ** (np.arange(len(boxes)) // 3 % 2), (0, 0, 9.5, 9.5)))


def test_only_a_model_that_has_learned_on_keyframes_is_given_them(tmp_path, monkeypatch):
    network = Network(lambda pixels: [np.array([[0.1, 0.1, 0.3, 0.5, 0.9, 0]])], Framing((8, 8)), {})
    monkeypatch.setattr("trackwright.vision.detector._load", lambda *_: network)
    monkeypatch.setattr("trackwright.pipeline.detection_cache.cache_folder", lambda: tmp_path)
    clip = make_clip(tmp_path / "a.mp4")
    for notes, on_keyframes in ({}, False), ({"keyframes": True}, True):
        tracks = tw.track(clip, model=replace(as_model(None), notes=notes))
        assert len(tracks) == 40 and (tracks.detection_index < 0).any() == on_keyframes
