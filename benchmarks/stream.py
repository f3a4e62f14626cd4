"""Tracks an H.264 stream on loopback that breaks every half minute, and accounts for its frames and the memory.

python benchmarks/stream.py [MINUTES]
"""

import json
import logging
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from trackwright import InputError
from trackwright.pipeline.live import open_stream, record
from trackwright.pipeline.settings import Settings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from clips import BITS, find_square, number_in
from streaming import Camera, serving

FPS, PERIOD_SECONDS = 10, 30


def disturb(camera, minutes, megabytes):
    """In turn: a short break, a break of 5 s, and a silence that outlasts the reader's timeout."""
    for period in range(round(minutes * 60 / PERIOD_SECONDS)):
        ends = time.monotonic() + PERIOD_SECONDS
        if period % 3 == 1:
            camera.pause(5)
        elif period % 3 == 2:
            camera.is_silent = True
            time.sleep(11)
            camera.pause(0.6)
            time.sleep(0.3)  # Or the camera would send one more frame into the connections that are closing.
            camera.is_silent = False
        elif period:
            camera.pause(0.3)
        time.sleep(ends - time.monotonic())
        megabytes.append(psutil.Process().memory_info().rss / 1e6)
    camera.is_on = False


def main(minutes):
    logging.disable()
    camera, megabytes, filmed, delays = Camera(FPS), [], [], []
    disturber = threading.Thread(target=disturb, args=(camera, minutes, megabytes), daemon=True)

    def detector(image):
        if not filmed:
            disturber.start()
        now = time.monotonic() - camera.began
        delays.append((now * FPS - number_in(image)) % 2**BITS / FPS)
        filmed.append(now - delays[-1])
        return find_square(image)

    with tempfile.TemporaryDirectory() as folder, serving(camera.answer) as url:
        stream, output = open_stream(url, None, give_up_after=15), Path(folder, "tracks.jsonl")
        with suppress(InputError):
            record(stream, Settings(detector=detector), output)
        lines = [json.loads(line) for line in output.read_text().splitlines()]
    assert len(filmed) == len(lines) and all(line["tracks"] for line in lines[-FPS:])
    errors = np.abs([line["time"] - (at - filmed[0]) for line, at in zip(lines, filmed, strict=True)])
    sizes = [f"{megabytes[round(share * (len(megabytes) - 1))]:.1f}" for share in (0, 0.25, 0.5, 0.75, 1)]
    print(f"| Length | {lines[-1]['time'] / 60:.1f} minutes, with {len(megabytes) - 1} interruptions |")
    print(f"| Frames sent, and dropped to keep up | {camera.sent:,} and {stream.dropped:,} |")
    print(f"| Frames detected in, and written | {len(filmed):,} and {len(lines):,} |")
    print(f"| Error of `time`: median and most | {np.median(errors):.2f} s and {errors.max():.2f} s |")
    print(f"| Delay: median and 99th percentile | {np.median(delays):.2f} s and {np.percentile(delays, 99):.2f} s |")
    print(f"| Megabytes at the start and after each quarter | {', '.join(sizes)} |")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1.5)
