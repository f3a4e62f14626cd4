import json
import threading
import time
from itertools import islice

import numpy as np
import pytest
from clips import find_square, make_clip
from streaming import PASSWORD, Camera, file_answer, serving

import trackwright as tw
from trackwright.io.footage import open_footage
from trackwright.pipeline.live import open_stream, record, track_stream
from trackwright.pipeline.settings import Settings


@pytest.fixture
def served(tmp_path):
    with serving(file_answer(make_clip(tmp_path / "clip.mp4").read_bytes())) as url:
        yield url


def named_square(image):
    return find_square(image)


named_square.class_names = {0: '=red, "square"'}


def write(url, output, video=None, detector=named_square):
    record(open_stream(url, None, None), Settings(detector=detector), output, video)


def test_a_served_file_gives_the_online_tracks_of_the_file(served, tmp_path):
    live = tw.Tracks.concatenate([frame.tracks for frame in track_stream(served, detector=find_square)])
    stored = tw.track(tmp_path / "clip.mp4", detector=find_square, online=True)
    assert live.frame.tolist() == stored.frame.tolist() == list(range(1, 41))
    np.testing.assert_allclose(live.box, stored.box, atol=1e-6)


def test_every_nth_frame(served):
    assert [frame.number for frame in track_stream(served, detector=find_square, detect_every=15)] == [1, 16, 31]


@pytest.mark.parametrize(("seconds", "identities"), [(0.2, {1}), (7, {1, 2})])
def test_an_identity_outlives_a_short_break_and_not_a_long_one(seconds, identities):
    camera = Camera()
    with serving(camera.answer) as url:
        frames = track_stream(url, detector=lambda image: [[10, 20, 40, 80, 0.9]])
        seen = list(islice(frames, 10))
        camera.pause(seconds)
        seen += islice(frames, 20)
        frames.close()
    assert {identity for frame in seen for identity in frame.tracks.id} == identities


def test_leaving_the_loop_hangs_up():
    before = set(threading.enumerate())
    with serving(Camera().answer) as url:
        next(track_stream(url, detector=find_square))
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()


def test_the_three_formats_hold_the_same_tracks(served, tmp_path):
    for suffix in (".txt", ".csv", ".jsonl"):
        write(served, tmp_path / f"out{suffix}")
    mot, csv = tw.read_tracks(tmp_path / "out.txt"), tw.read_tracks(tmp_path / "out.csv")
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert mot.frame.tolist() == csv.frame.tolist() == [line["frame"] for line in lines] == list(range(1, 41))
    np.testing.assert_allclose(mot.box, csv.box, atol=1e-8)
    np.testing.assert_allclose([line["tracks"][0]["box"] for line in lines], csv.box)
    assert tw.read_tracks(tmp_path / "out.jsonl").class_names == csv.class_names
    assert csv.class_names == named_square.class_names and "'=red" in (tmp_path / "out.csv").read_text()


def test_starting_again_keeps_the_earlier_files(served, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    (tmp_path / "out-2.mp4").write_text("earlier")
    write(served, tmp_path / "out.csv", tmp_path / "out.mp4")
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "out-2.mp4").read_text() == "earlier"
    assert len(tw.read_tracks(tmp_path / "out-3.csv")) == len(open_footage(tmp_path / "out-3.mp4")) == 40


def test_a_video_that_another_run_wrote_meanwhile_is_kept(served, tmp_path):
    frames, other = iter(range(99)), tmp_path / "out/door.mp4"

    def detector(image):
        if next(frames) == 5:
            other.write_text("another run's")
        return find_square(image)

    write(served, tmp_path / "out/door.csv", other, detector)
    assert other.read_bytes() == b"another run's" and len(open_footage(tmp_path / "out/door-2.mp4")) == 40
    assert {path.name for path in other.parent.iterdir()} == {"door.csv", "door.mp4", "door-2.mp4"}


def test_a_detector_that_fails_loses_nothing_that_was_tracked(served, tmp_path):
    left = iter(range(7))
    with pytest.raises(IndexError):
        write(served, tmp_path / "a.txt", tmp_path / "a.mp4", lambda image: [find_square(image)][next(left) // 6])
    assert len(tw.read_tracks(tmp_path / "a.txt")) == len(open_footage(tmp_path / "a.mp4")) == 6


def test_a_full_disk_leaves_whole_lines(served, tmp_path):
    resource = pytest.importorskip("resource")
    write(served, tmp_path / "all.csv")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def filling(image):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        return find_square(image)

    try:
        with pytest.raises(tw.InputError, match="Cannot write"):
            write(served, tmp_path / "a.csv", detector=filling)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tmp_path / "a.csv").read_text().endswith("+00:00\n") and 0 < len(tw.read_tracks(tmp_path / "a.csv")) < 40


def test_a_rendering_keeps_the_times_of_a_slow_run(tmp_path):
    camera = Camera()

    def slow(image):
        time.sleep(0.2)
        camera.is_on = camera.sent < 40
        return find_square(image)

    with serving(camera.answer) as url, pytest.raises(tw.InputError, match="gone"):
        record(open_stream(url, None, 0), Settings(detector=slow), tmp_path / "a.jsonl", tmp_path / "a.mp4")
    times = [json.loads(line)["time"] for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    np.testing.assert_allclose(open_footage(tmp_path / "a.mp4").times, np.subtract(times, times[0]), atol=0.002)


def test_each_function_points_to_the_other(served, tmp_path):
    with pytest.raises(tw.InputError, match="track_stream") as raised:
        tw.track(served)
    assert PASSWORD not in str(raised.value)
    with pytest.raises(tw.InputError, match="For a file"):
        track_stream(tmp_path / "clip.mp4")
