"""Time `Tracker.update` beside other trackers, on real detections tiled to size.

    TRACKWRIGHT_DATA=... python benchmarks/update_speed.py [--suite mot17-sdp]

Each tracker is called from Python with input already in its own form, and the best of several runs counts.
"""

import argparse
import math
import os
import platform
import time
from pathlib import Path

import numpy as np

import trackwright as tw
from trackwright.core.observations import Observation
from trackwright.io.sources import find_sources
from trackwright.tracking.recording import track_recording

N_FRAMES, FPS, TILE = 260, 30, np.array([1920, 1080])


def tiled_frames(tables, boxes_a_frame):
    """Sequences side by side, the last one cut off at the side so that the mean count is met."""
    side = math.ceil(math.sqrt(boxes_a_frame / 12))
    tiles, total = [], 0
    while total < boxes_a_frame * N_FRAMES:
        table = tables[len(tiles) % len(tables)]
        table = table[np.argsort(table.box[:, 0])[: boxes_a_frame * N_FRAMES - total]]
        table.box += np.tile(TILE * divmod(len(tiles), side)[::-1], 2)
        tiles.append(table)
        total += len(table)
    table = tw.Detections.concatenate(tiles).by_frame()
    rows = np.column_stack([table.box, table.score])
    size = tuple(TILE * (min(len(tiles), side), math.ceil(len(tiles) / side)))
    return np.split(rows, table.edges(np.arange(2, N_FRAMES + 1))[:-1]), size


def trackwright(frames, size):
    return tw.Tracker(FPS, size).update, frames


def pyxtrackers_bytetrack(frames, size):
    import pyxtrackers

    return pyxtrackers.BYTETracker().update, frames


def trackforge_bytetrack(frames, size):
    import trackforge

    rows = [[([x, y, right - x, low - y], score, 0) for x, y, right, low, score in frame.tolist()] for frame in frames]
    return trackforge.BYTETRACK().update, rows


def roboflow_botsort(frames, size):
    import supervision
    from trackers import BoTSORTTracker

    given = [supervision.Detections(frame[:, :4], confidence=frame[:, 4]) for frame in frames]
    return BoTSORTTracker(frame_rate=FPS, enable_cmc=False).update, given


def microseconds_a_frame(make, frames, size, seconds=2.0):
    """A slow tracker is timed on the frames that it gets through in the time allowed."""
    update, given = make(frames, size)
    start = time.perf_counter()
    for done, frame in enumerate(given, 1):
        update(frame)
        if done % 16 == 0 and time.perf_counter() - start > seconds:
            break
    return (time.perf_counter() - start) / done * 1e6


def rewinding(frames, size, repeats):
    """The time of rewinding the frames as a recording, and of tracking that online, in microseconds a frame."""
    seen = [Observation(n + 1, n / FPS, rows) for n, rows in enumerate(frames)]

    def run(online):
        start = time.perf_counter()
        track_recording(seen, fps=FPS, frame_size=size, model=None, online=online)
        return (time.perf_counter() - start) / len(seen) * 1e6

    return np.min([(run(False), run(True)) for _ in range(repeats)], axis=0)


def pixel_cues(folder):
    """What giving `update` a 1080p frame adds."""
    source = next(source for source in find_sources(folder)[::-1] if source.frame_size == tuple(TILE))
    seen = [
        frame for frame, _ in zip(source.observations(tw.read_detections(source.detections)), range(150), strict=False)
    ]

    def run(with_images):
        tracker, start = tw.Tracker(source.fps), time.perf_counter()
        for frame in seen:
            tracker.update(frame.detections, frame.image if with_images else None)
        return (time.perf_counter() - start) / len(seen) * 1e3

    return min(run(True) for _ in range(3)) - run(False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="mot17-sdp")
    data = Path(os.environ["TRACKWRIGHT_DATA"])
    sources = find_sources(data / "boxes" / parser.parse_args().suite / "val")
    tables = [tw.read_detections(source.detections) for source in sources if source.frame_size == tuple(TILE)]
    tables = [table[table.frame <= N_FRAMES] for table in tables]
    trackers = (trackwright, pyxtrackers_bytetrack, trackforge_bytetrack, roboflow_botsort)
    print(f"Microseconds a frame, {platform.machine()}, {os.cpu_count()} cores")
    names = " | ".join(make.__name__ for make in trackers)
    print(f"| Boxes | {names} | Lead over the faster compiled one | Rewound | Against the online recording |")
    for boxes_a_frame, repeats in ((14, 50), (200, 5), (2000, 2)):
        frames, size = tiled_frames(tables, boxes_a_frame)
        microseconds_a_frame(trackwright, frames, size)
        runs = [[microseconds_a_frame(make, frames, size) for make in trackers[:3]] for _ in range(repeats)]
        times = [*np.min(runs, axis=0), microseconds_a_frame(roboflow_botsort, frames, size)]
        figures = " | ".join(f"{value:,.{int(value < 100)}f}" for value in times)
        lead, (rewound, online) = min(times[1:3]) / times[0], rewinding(frames, size, repeats)
        print(f"| {boxes_a_frame} | {figures} | {lead:.1f}x | {rewound:,.0f} | {rewound / online:.1f}x |")
    print(f"Camera motion and appearance add {pixel_cues(data / 'video' / 'val'):.2f} ms to a 1080p frame")


if __name__ == "__main__":
    main()
