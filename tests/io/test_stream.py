import shutil
import ssl
import subprocess
import time
import traceback
from contextlib import closing
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from clips import make_clip, make_clip_with_latin1_tags, number_in
from hypothesis import given
from hypothesis import strategies as st
from streaming import PASSWORD, TOKEN, USER, Camera, file_answer, picture, serving, serving_rtsp

from trackwright import InputError
from trackwright.io import connections
from trackwright.io import stream as module
from trackwright.io.address import Address, is_stream
from trackwright.io.footage import open_footage
from trackwright.io.stream import Stream


def frames_of(source, **options):
    return closing(iter(Stream(Address(source), give_up_after=options.pop("give_up_after", 20), **options)))


def filmed_between(before, after):
    return (number_in(after.image) - number_in(before.image)) % 256


def assert_a_gap_counts_as_time(frames, interrupt, fps):
    seen = list(islice(frames, 10))
    interrupt()
    for frame in islice(frames, 200):
        seen.append(frame)
        if filmed_between(*seen[-2:]) > 1.4 * fps:
            break
    filmed = filmed_between(*seen[-2:])
    assert filmed > 1.4 * fps and seen[-1].time - seen[-2].time == pytest.approx(filmed / fps, abs=0.8)
    assert (np.diff([frame.number for frame in seen]) > 0).all()
    assert seen[-1].number - seen[-2].number > fps / 2


@pytest.mark.parametrize("kind", ["mpegts", "mpjpeg"])
def test_a_stream_that_stops_is_reconnected_and_the_gap_counts_as_time(kind):
    camera = Camera(kind=kind)
    with serving(camera.answer) as url, frames_of(url) as frames:
        assert_a_gap_counts_as_time(frames, lambda: camera.pause(1.5), camera.fps)
    assert camera.connections == 2


def test_a_silent_connection_is_replaced(monkeypatch):
    monkeypatch.setattr(connections, "_TIMEOUT_SECONDS", 1.5)
    first, second = Camera(), Camera()
    with (
        serving(lambda request: (second if first.is_silent else first).answer(request)) as url,
        frames_of(url) as frames,
    ):
        began = next(frames)
        first.is_silent = True
        *_, last = islice(frames, 40)
    assert second.sent and last.time - began.time > 39 / first.fps + 1
    first.is_on = False


@pytest.mark.parametrize("speed", [1, 3])
def test_gaps_count_and_their_errors_do_not_add_up(monkeypatch, speed):
    """Each connection lasts 4 s, holds back its first second, and is followed by a gap of 2 s."""
    now = [0.0]

    def pictures():
        began = now[0]
        for index in range(40):
            now[0] = began + max(index / 10, 1)
            yield connections.Picture(speed * index / 10, lambda filmed=began + index / 10: filmed)

    def connect(address):
        if now[0] > 120:
            raise InputError("Enough.")
        return SimpleNamespace(is_file=False, opening=b"", stated_fps=10, pictures=pictures, close=lambda: None)

    def offer(frame, _):
        seen.append((frame.time, frame.image()))
        stream._number += 1

    def retry(*_):
        now[0] += 2

    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(module, "connect", connect)
    stream, seen = Stream(Address(0), fps=10), []
    monkeypatch.setattr(stream._changed, "wait_for", retry)
    monkeypatch.setattr(stream, "_offer", offer)
    with pytest.raises(InputError, match="Enough"):
        list(stream)
    times, filmed = np.transpose(seen)
    assert len(times) > 800 and np.diff(times)[39::40].min() > 1.99
    assert speed > 1 or np.abs(times - filmed).max() < 1.01


def test_the_rate_of_a_stream_without_timestamps_is_measured():
    with serving(Camera(5, "mpjpeg").answer) as url:
        next(iter(stream := Stream(Address(url))))
    assert 3 < stream.fps < 15  # FFmpeg says 25.


@pytest.mark.parametrize("slow", ["reader", "decoder"])
def test_frames_are_dropped_rather_than_left_to_pile_up(slow, monkeypatch):
    if slow == "decoder":
        decode = connections._Network._decode
        monkeypatch.setattr(connections._Network, "_decode", lambda *given: time.sleep(0.15) or decode(*given))
    camera, seen = Camera(), []
    with serving(camera.answer) as url, frames_of(url) as frames:
        while camera.sent < 100:
            time.sleep(0.3 * (slow == "reader"))
            seen.append(next(frames))
        behind = camera.sent - filmed_between(seen[0], seen[-1])
    assert len(seen) < 50 and behind < 45
    assert seen[-1].number - seen[0].number == filmed_between(seen[0], seen[-1])


@pytest.mark.parametrize("name", ["a.mp4", "index-last.mov", "a.ts", "a.mkv"])
def test_a_file_is_read_once_and_whole_however_slow_the_reader(name, tmp_path):
    noisy = {"x264-params": "qp=0:keyint=1"}, (640, 96)
    data = make_clip(tmp_path / name, 100, options=noisy[0], size=noisy[1]).read_bytes()
    with serving(file_answer(data)) as url, frames_of(url) as frames:
        seen = [time.sleep(0.1 * (frame.number < 4)) or frame for frame in islice(frames, 300)]
    assert [(frame.number, number_in(frame.image)) for frame in seen] == [(n, n) for n in range(1, 101)]
    assert seen[-1].time == pytest.approx(99 / 25)


def test_a_file_of_unstated_length_is_not_replayed(tmp_path):
    with (
        serving(file_answer(make_clip(tmp_path / "a.ts", 150).read_bytes(), length=False)) as url,
        frames_of(url) as frames,
    ):
        numbers = [number_in(frame.image) for frame in islice(frames, 400)]
    assert numbers == sorted(set(numbers)) and numbers[-1] == 150


@pytest.mark.parametrize("name", ["a.ts", "a.mp4", "a.mkv"])
def test_a_download_that_breaks_off_is_an_error(name, tmp_path):
    data = make_clip(tmp_path / name, 200).read_bytes()
    answer = file_answer(data, cut=len(data) * 3 // 4)
    with serving(answer) as url, frames_of(url) as frames, pytest.raises(InputError, match="broke off after frame"):
        list(frames)


def test_a_playlist_that_has_an_end_is_a_file(tmp_path):
    make_clip(tmp_path / "list.m3u8", 120)

    def answer(request):
        file_answer((tmp_path / Path(request.path).name).read_bytes())(request)

    with serving(answer) as url, frames_of(url.replace(f"live?key={TOKEN}", "list.m3u8")) as frames:
        assert [number_in(frame.image) for frame in islice(frames, 300)] == list(range(1, 121))


def test_a_broadcast_that_ends_is_not_tracked_again_as_a_recording(tmp_path):
    make_clip(tmp_path / "list.m3u8", 50)
    ended = (tmp_path / "list.m3u8").read_bytes()
    playlists = iter([ended.replace(b"#EXT-X-ENDLIST", b"")])

    def answer(request):
        name = Path(request.path).name
        file_answer(next(playlists, ended) if name == "list.m3u8" else (tmp_path / name).read_bytes())(request)

    with serving(answer) as url, frames_of(url.replace(f"live?key={TOKEN}", "list.m3u8")) as frames:
        numbers = [number_in(frame.image) for frame in islice(frames, 300)]
    assert numbers == sorted(set(numbers)) and numbers[-1] == 50


def test_a_still_picture_in_place_of_a_camera_is_a_break_and_not_the_end():
    camera, still = Camera(kind="mpjpeg"), file_answer(cv2.imencode(".jpg", picture(255))[1].tobytes())
    with serving(lambda request: (camera.answer if camera.is_on else still)(request)) as url, frames_of(url) as frames:
        next(frames)
        camera.pause(1)
        numbers = [number_in(frame.image) for frame in islice(frames, 20)]
    assert len(numbers) == 20 and 255 not in numbers


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_rotated_file_is_upright_as_on_disk(tmp_path, mirrored):
    path = make_clip(tmp_path / "a.mp4", 3, rotation=90, mirrored=mirrored)
    with serving(file_answer(path.read_bytes())) as url, frames_of(url) as frames:
        np.testing.assert_array_equal(next(frames).image, open_footage(path).image(1))


@pytest.mark.parametrize("name", ["a.flv", "a.mkv"])
def test_tags_that_are_not_utf8_do_no_harm(tmp_path, name):
    data = make_clip_with_latin1_tags(tmp_path / name).read_bytes()
    with serving(file_answer(data)) as url, frames_of(url) as frames:
        assert [number_in(frame.image) for frame in frames] == list(range(1, 41))


def test_frames_past_the_limit_are_not_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "MAX_PIXELS", 100 * 90)
    answer = file_answer(make_clip(tmp_path / "a.ts", 10).read_bytes())
    with serving(answer) as url, frames_of(url) as frames, pytest.raises(InputError, match="Cannot read"):
        next(frames)


def test_a_stream_that_stays_away_can_be_given_up():
    camera = Camera()
    with serving(camera.answer) as url, frames_of(url, give_up_after=0.5) as frames:
        next(frames)
        camera.is_on = False
        with pytest.raises(InputError, match="has been gone"):
            list(frames)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda url: url.replace(USER, "nobody"), "401"),
        (lambda url: url.replace(TOKEN, TOKEN[:-1]), "404"),
        (lambda url: url, "Invalid data"),
        (lambda url: url.replace("http://", "htp://"), "Protocol not found"),
        (lambda url: url.replace("http://", ""), "does not start with rtsp://"),
        (lambda url: url.replace("http:", "http"), "does not start with rtsp://"),
        (lambda url: f" {url}", "does not start with rtsp://"),
    ],
)
def test_a_first_connection_that_fails_is_an_error_without_the_secrets(spoil, message):
    with serving(file_answer(b"no video" * 99)) as url, pytest.raises(InputError, match=message) as raised:
        list(Stream(Address(spoil(url))))
    told = "".join(traceback.format_exception(raised.value))
    assert PASSWORD not in told and TOKEN[:-1] not in told and raised.value.__context__ is None


@given(
    st.text("xyz@:/?#&=% \n", max_size=8),
    st.sampled_from(["rtsp://me:{}@cam:554/a", "RTSP:/me:{}@cam", "http://cam/{}", "https://cam?k={}", "me:{}@cam/a"]),
)
def test_no_part_of_a_secret_is_shown(secret, pattern):
    url = pattern.format(f"x{secret}z")
    if is_stream(url):
        assert not set("xyz") & set(f"{Address(url)} {Address(url).name}")
    else:
        assert "://" not in url


@pytest.mark.parametrize("password", ["p@ss#1", "pa/ss", "123?x"])
def test_a_password_that_would_pass_for_the_host_is_not_looked_up(password, monkeypatch):
    monkeypatch.setattr(connections, "_Network", lambda address: pytest.fail("It was opened."))
    with pytest.raises(InputError, match=r"rtsp://\.\.\.: its host is unclear"):
        list(Stream(Address(f"rtsp://admin:{password}@127.0.0.1/door")))


def test_an_at_sign_may_follow_an_ip_address(tmp_path):
    with serving(file_answer(make_clip(tmp_path / "a.ts", 10).read_bytes())) as url:
        address = Address(f"{url}&password=p@ss")
        assert len(list(Stream(address))) == 10 and str(address).startswith("http://127.0.0.1:")


def test_a_file_or_folder_of_that_name_is_no_camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2024").mkdir()
    (tmp_path / "12:30@door.mp4").touch()
    names = ["0", "/dev/video2", "2024", "12:30@door.mp4", "clip.mp4", "C:/clip.mp4"]
    assert [name for name in names if is_stream(name)] == ["0", "/dev/video2"]


def test_a_camera_that_is_unplugged_is_opened_again(monkeypatch):
    opened = []

    class Capture:
        def __init__(self, device):
            opened.append(device)
            self.left = 12

        def read(self):
            time.sleep(0.05)
            self.left -= 1
            return self.left >= 0, picture(len(opened))

        isOpened, get, release = (lambda self: len(opened) != 2), (lambda self, name: 20.0), (lambda self: None)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    with frames_of("3") as frames:
        back = next(frame for frame in frames if number_in(frame.image) == 3)
    assert opened == [3, 3, 3] and back.time > 1.2


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_must_be_trusted_before_the_password_is_sent(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), *more], check=True, capture_output=True)
    tls, camera = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Camera()
    tls.load_cert_chain(certificate, key)
    with serving(camera.answer, tls) as url:
        with frames_of(url) as frames, pytest.raises(InputError, match="certificate"):
            next(frames)
        assert not camera.connections
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with frames_of(url) as frames:
            assert next(frames).number >= 1


def test_rtsp_through_a_break_of_the_camera_and_a_restart_of_the_server(tmp_path):
    camera = Camera(kind="rtsp")
    with serving_rtsp(camera, tmp_path) as (url, restart), frames_of(url) as frames:
        assert_a_gap_counts_as_time(frames, lambda: camera.pause(1.5), camera.fps)
        assert_a_gap_counts_as_time(frames, lambda: restart(1.5), camera.fps)


def test_rtsp_refuses_a_wrong_password_without_repeating_it(tmp_path, capfd):
    with serving_rtsp(Camera(kind="rtsp"), tmp_path) as (url, _), pytest.raises(InputError, match="401") as raised:
        list(Stream(Address(url.replace(PASSWORD, PASSWORD * 2))))
    assert PASSWORD not in "".join([*traceback.format_exception(raised.value), *capfd.readouterr()])
