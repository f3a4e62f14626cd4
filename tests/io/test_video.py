from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from clips import B_FRAMES, make_clip, make_clip_with_latin1_tags, number_in, numbered, overwrite, packet_spans

from trackwright.core.errors import InputError
from trackwright.io import video
from trackwright.io.footage import open_footage
from trackwright.io.video_writer import write_video

UNEVEN = np.random.default_rng(0).integers(5, 200, 40).cumsum().tolist()
ALL = list(range(1, 41))
CLIPS = {
    "b-frames.mp4": {},
    "b-frames.mkv": {},
    "b-frames.ts": {},
    "b-frames.avi": {},
    "b-frames.flv": {},
    "raw.h264": {},
    "b-frames-unused.mp4": {"options": {"x264-params": "keyint=2:bframes=2:scenecut=0"}},
    "late-start.mkv": {"first": 500},
    "open-gop.mp4": {"options": {"x264-params": B_FRAMES["x264-params"] + ":open-gop=1"}},
    "uneven.mp4": {"millis": UNEVEN},
    "uneven.mkv": {"millis": UNEVEN},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2", "g": "9"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2", "g": "9"}},
    "mjpeg.avi": {"codec": "mjpeg", "options": {}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "10", "deadline": "realtime"}},
    "12:30.mp4": {},
}


@pytest.mark.parametrize("name", CLIPS)
def test_seeking_gives_the_frame_that_reading_in_order_gives(tmp_path, monkeypatch, caplog, name):
    monkeypatch.setattr(video, "_RECENT_PIXELS", 0)
    footage = open_footage(make_clip(tmp_path / name, **CLIPS[name]))
    frames = list(footage)
    assert [number_in(frame.image) for frame in frames] == [frame.number for frame in frames] == ALL
    for number in [*np.random.default_rng(1).permutation(ALL).tolist(), *ALL[::-1], *ALL]:
        np.testing.assert_array_equal(footage.image(number), frames[number - 1].image)
    assert "uneven" in name or footage.fps == 25
    assert not caplog.records


def test_threads_may_ask_for_frames_at_once(tmp_path):
    footage, order = open_footage(make_clip(tmp_path / "a.mp4")), np.random.default_rng(2).permutation(ALL).tolist()
    with ThreadPoolExecutor(4) as pool:
        assert [number_in(image) for image in pool.map(footage.image, order)] == order


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path, caplog):
    footage = open_footage(make_clip(tmp_path / "trimmed.mp4", first=-5))
    assert [number_in(frame.image) for frame in footage] == ALL[5:]
    assert [number_in(footage.image(number)) for number in (30, 2)] == [35, 7]
    assert not caplog.records


def test_joined_recordings_whose_timestamps_start_again_are_read_in_order(tmp_path):
    path = make_clip(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes() * 2)
    assert [number_in(frame.image) for frame in open_footage(path)] == ALL * 2


def test_uneven_timestamps_are_read_and_written(tmp_path):
    footage = open_footage(make_clip(tmp_path / "a.mp4", millis=UNEVEN))
    np.testing.assert_allclose(footage.times, (np.array(UNEVEN) - UNEVEN[0]) / 1000, atol=1e-9)
    write_video((frame.image for frame in footage), tmp_path / "b.mp4", footage.fps, footage.times)
    np.testing.assert_allclose(open_footage(tmp_path / "b.mp4").times, footage.times, atol=1e-4)


def test_a_damaged_packet_is_reported_and_later_frames_keep_their_numbers(tmp_path, caplog):
    path = make_clip(tmp_path / "a.mp4")
    overwrite(path, *packet_spans(path)[17])
    footage = open_footage(path)
    seen = {frame.number: number_in(frame.image) for frame in footage}
    assert list(seen) == ALL and seen[18] is None and footage.image(18) is None
    assert all(seen[number] == number for number in [*ALL[:17], *ALL[24:]])
    assert number_in(footage.image(30)) == 30
    assert "could not be read, the first being frame 18" in caplog.text


def test_frames_that_the_container_lost_keep_their_places(tmp_path, caplog):
    path = make_clip(tmp_path / "a.mkv", 100, codec="mjpeg", options={})
    start, _ = packet_spans(path)[20]
    overwrite(path, start - 8, 40)
    for _ in range(2):
        frames = list(open_footage(path))
        assert len(frames) == 100 and frames[20].image is None and frames[-1].image is not None
        assert all(number_in(frame.image) in (frame.number, None) for frame in frames)
    assert "damaged" in caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_file_gives_its_first_frames_and_says_so(tmp_path, caplog, name):
    path = make_clip(tmp_path / name, **(CLIPS["mjpeg.avi"] if name == "a.avi" else {}))
    start, size = packet_spans(path)[30]
    path.write_bytes(path.read_bytes()[: start + size // 2])
    frames = list(open_footage(path))
    assert [number_in(frame.image) for frame in frames[:29]] == ALL[:29] and len(frames) < 40
    assert all(number_in(frame.image) in (frame.number, None) for frame in frames)
    assert "cut short" in caplog.text


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_rotation_tag_gives_the_upright_frame_however_it_is_read(tmp_path, degrees, mirrored):
    footage = open_footage(make_clip(tmp_path / "a.mp4", 3, rotation=degrees, mirrored=mirrored))
    upright = np.rot90(numbered(2), degrees // 90)[:, :: -1 if mirrored else 1]
    assert footage.frame_size == upright.shape[1::-1]
    assert np.abs(footage.image(2).astype(int) - upright).mean() < 3
    np.testing.assert_array_equal(footage.image(2), list(footage)[1].image)


@pytest.mark.parametrize("fps", [Fraction(24000, 1001), Fraction(1, 2), 7])
def test_odd_rates_and_sizes_keep_rate_and_coordinates(tmp_path, fps):
    footage = open_footage(make_clip(tmp_path / "a.mkv", 6, fps=fps, size=(641, 481)))
    assert (footage.fps, footage.frame_size) == (float(fps), (641, 481))
    write_video((frame.image for frame in footage), tmp_path / "b.mp4", footage.fps, footage.times)
    written = open_footage(tmp_path / "b.mp4")
    assert (written.fps, written.frame_size, len(written)) == (pytest.approx(float(fps)), (642, 482), 6)
    assert np.abs(written.image(4)[:100, :130].astype(int) - numbered(4, (130, 100))).mean() < 3


def interrupted(count):
    yield from map(numbered, range(1, count + 1))
    raise KeyboardInterrupt


def test_an_interrupted_video_is_whole_and_of_the_kind_that_browsers_play(tmp_path):
    path = tmp_path / "a.mp4"
    with pytest.raises(KeyboardInterrupt):
        write_video(interrupted(9), path, 25)
    assert [number_in(frame.image) for frame in open_footage(path)] == ALL[:9]
    with av.open(str(path)) as container:
        codec = container.streams.video[0].cctx
        assert (codec.name, codec.profile, codec.pix_fmt) == ("h264", "High", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_an_interrupted_video_does_not_replace_an_earlier_one(tmp_path):
    path = make_clip(tmp_path / "a.mp4")
    with pytest.raises(KeyboardInterrupt):
        write_video(interrupted(9), path, 25)
    assert len(open_footage(path)) == 40 and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("content", [b"", b"1,-1,10,10,20,20,0.9\n"])
def test_a_file_that_is_no_video_is_refused(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.mp4 cannot be read as a video"):
        open_footage(tmp_path / "a.mp4")


def test_images_are_in_the_order_of_their_numbers_and_a_bad_one_keeps_its_place(tmp_path, caplog):
    for number in range(1, 13):
        cv2.imwrite(str(tmp_path / f"frame {number}.PNG"), numbered(number))
    (tmp_path / "frame 3.PNG").write_bytes(b"")
    (tmp_path / "._frame 1.PNG").write_bytes(b"resource fork")
    footage = open_footage(tmp_path)
    assert [number_in(frame.image) for frame in footage] == [1, 2, None, *range(4, 13)]
    assert "frame 3" in caplog.text
    with pytest.raises(InputError, match="frames 1 to 12"):
        footage.image(0)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_tags_that_are_not_utf8_do_no_harm(tmp_path, name):
    footage = open_footage(make_clip_with_latin1_tags(tmp_path / name))
    assert [number_in(frame.image) for frame in footage] == ALL
