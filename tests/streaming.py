"""A camera, and HTTP and RTSP servers on loopback."""

import base64
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import pytest
from clips import BITS

USER, PASSWORD, TOKEN = "admin", "hunter2secret", "tok3nvalue"


def until(condition):
    deadline = time.monotonic() + 300  # A first run compiles, and the machine may be busy.
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def picture(number):
    """The low bits of `number` along the top, and a red square that swings from side to side."""
    image = np.full((96, 128, 3), 90, np.uint8)
    for bit in range(BITS):
        image[:16, 16 * bit : 16 * bit + 16] = 255 * (number >> bit & 1)
    left = round(54 + 40 * np.sin(number / 60))
    image[40:70, left : left + 20] = (0, 0, 255)
    return image


class Camera:
    """Films all the time, whether or not anyone is watching."""

    def __init__(self, fps=20, kind="mpegts"):
        self.fps, self.kind, self.sent, self.connections = fps, kind, 0, 0
        self.is_on, self.is_silent = True, False
        self.began = time.monotonic()

    def film(self, target, **options):
        """Send frames until the camera is switched off. Each connection's timestamps start from 0."""
        self.connections += 1
        with av.open(target, "w", self.kind, options={"flush_packets": "1", **options}) as container:
            is_jpeg = self.kind == "mpjpeg"
            settings = {} if is_jpeg else {"tune": "zerolatency", "preset": "ultrafast", "g": "10", "threads": "1"}
            stream = container.add_stream("mjpeg" if is_jpeg else "libx264", self.fps, options=settings)
            stream.cctx.width, stream.cctx.height = 128, 96
            stream.cctx.pix_fmt = "yuvj420p" if is_jpeg else "yuv420p"
            number = first = int((time.monotonic() - self.began) * self.fps) + 1
            while self.is_on:
                time.sleep(max(0, self.began + number / self.fps - time.monotonic()))
                if not self.is_silent:
                    frame = av.VideoFrame.from_ndarray(picture(number), format="bgr24")
                    frame.pts, frame.time_base = number - first, Fraction(1, self.fps)
                    container.mux(stream.encode(frame))
                    self.sent += 1
                number += 1

    def pause(self, seconds):
        self.is_on = False
        threading.Timer(seconds, setattr, (self, "is_on", True)).start()

    def answer(self, request):
        if not self.is_on:
            return request.send_error(503)
        request.send_response(200)
        is_jpeg = self.kind == "mpjpeg"
        request.send_header("Content-Type", "multipart/x-mixed-replace;boundary=ffmpeg" if is_jpeg else "video/mp2t")
        request.end_headers()
        self.film(request.wfile)


@contextmanager
def serving(answer, tls=None):
    """The URL, with a password and a token, of a server that calls `answer` with each request that has both."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                return self.end_headers()
            with suppress(OSError, av.FFmpegError):
                answer(self) if TOKEN in self.path else self.send_error(404)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' * bool(tls)}://{USER}:{PASSWORD}@127.0.0.1:{server.server_port}/{TOKEN}/live?key={TOKEN}"
        finally:
            server.shutdown()


@contextmanager
def serving_rtsp(camera, folder):
    """The URL at which MediaMTX relays `camera`, and a function that kills the server and starts it seconds later."""
    if not shutil.which("mediamtx"):
        pytest.skip("needs the RTSP server mediamtx")
    psutil = pytest.importorskip("psutil")
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = f"127.0.0.1:{free.getsockname()[1]}"
    permissions = "[{action: publish}, {action: read}]"
    (folder / "server.yml").write_text(
        f"rtspAddress: {place}\nrtspTransports: [tcp]\nrtmp: no\nhls: no\nwebrtc: no\nsrt: no\npaths: {{door: {{}}}}\n"
        f"authInternalUsers: [{{user: {USER}, pass: '@{PASSWORD}#', permissions: {permissions}}}]\n"
    )
    url, done = f"rtsp://{USER}:%40{PASSWORD}%23@{place}/door", threading.Event()

    def publish():
        while not done.wait(0.1):
            with suppress(av.FFmpegError):
                camera.is_on and camera.film(url, rtsp_transport="tcp")

    def restart(seconds):
        nonlocal server
        server.kill()
        server.wait()
        camera.pause(seconds)  # FFmpeg would go on sending into the closed connection.
        time.sleep(seconds)
        server = subprocess.Popen(server.args, cwd=folder)

    server = subprocess.Popen(["mediamtx", "server.yml"], cwd=folder)
    try:
        threading.Thread(target=publish, daemon=True).start()
        until(lambda: camera.sent >= 3 or server.poll() is not None)
        assert {at.laddr.ip for at in psutil.Process(server.pid).net_connections("inet")} == {"127.0.0.1"}
        yield url, restart
    finally:
        done.set()
        camera.is_on = False
        server.kill()
        server.wait()


def file_answer(data, *, length=True, cut=None):
    def answer(request):
        request.send_response(200)
        if length:
            request.send_header("Content-Length", str(len(data)))
        request.end_headers()
        request.wfile.write(data[:cut])

    return answer
