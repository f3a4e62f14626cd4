from fractions import Fraction

import av
import numpy as np
import pytest
from clips import make_clip, numbered

from trackwright.core.errors import InputError
from trackwright.io.sound import Sound, read_sound
from trackwright.io.video import Video
from trackwright.io.video_writer import write_video


def beep_at(seconds, rate, length=2.0):
    time = np.arange(round(length * rate)) / rate
    return 0.5 * np.sin(2 * np.pi * 1000 * time) * (abs(time - seconds) < 0.05)


def time_of_beep(path):
    blocks = list(read_sound(path, 8000))
    times = np.concatenate([block.start + np.arange(len(block.samples)) / block.rate for block in blocks])
    return np.average(times, weights=np.concatenate([block.samples for block in blocks]) ** 4)


def mux(path, codec, pieces, picture_start=0, rate=48_000):
    """`pieces` are the start and the samples of each stretch of stereo sound."""
    with av.open(path, "w") as container:
        video, audio = container.add_stream("libx264", 10), container.add_stream(codec, rate, layout="stereo")
        video.cctx.width, video.cctx.height = 128, 96
        for index in range(20):
            frame = av.VideoFrame.from_ndarray(numbered(index), format="bgr24")
            frame.pts, frame.time_base = 10 * picture_start + index, Fraction(1, 10)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        for start, samples in pieces:
            for first in range(0, len(samples), 960):
                part = np.tile(samples[first : first + 960].astype(np.float32), (2, 1))
                frame = av.AudioFrame.from_ndarray(part, "fltp", "stereo")
                frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(start * rate) + first
                container.mux(audio.encode(frame))
        container.mux(audio.encode())
    return path


@pytest.mark.parametrize(("rate", "start"), [(8000, 0), (22_050, 0.7), (44_100, -0.4), (96_000, 0)])
def test_written_sound_is_read_at_its_time_in_the_picture(tmp_path, rate, start):
    write_video(map(numbered, range(20)), tmp_path / "a.mp4", 10, sound=Sound(beep_at(1, rate), rate, start))
    assert time_of_beep(tmp_path / "a.mp4") == pytest.approx(1 + start, abs=0.005)
    assert len(Video(tmp_path / "a.mp4")) == 20


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libopus"), ("a.ts", "mp2"), ("a.mov", "pcm_s16le")])
def test_sound_that_starts_before_the_picture_keeps_its_place(tmp_path, name, codec):
    path = mux(tmp_path / name, codec, [(2.5, beep_at(1, 48_000))], picture_start=3)
    assert time_of_beep(path) == pytest.approx(0.5, abs=0.015)


def test_a_gap_in_the_sound_does_not_shift_what_follows(tmp_path):
    path = mux(tmp_path / "a.mkv", "pcm_s16le", [(0, np.zeros(9600)), (1, beep_at(0.5, 48_000, 1))])
    assert time_of_beep(path) == pytest.approx(1.5, abs=0.005)


def test_long_sound_comes_in_short_blocks(tmp_path):
    write_video([numbered(1)], tmp_path / "a.mp4", 1, sound=Sound(np.zeros(35 * 8000), 8000))
    assert [round(len(block.samples) / 8000) for block in read_sound(tmp_path / "a.mp4", 8000)] == [10, 10, 10, 5]


def test_a_video_without_sound_gives_none_and_another_file_a_message(tmp_path):
    assert list(read_sound(make_clip(tmp_path / "a.mp4", 3), 8000)) == []
    (tmp_path / "b.mp4").write_text("no video")
    with pytest.raises(InputError, match=r"b\.mp4"):
        list(read_sound(tmp_path / "b.mp4", 8000))
