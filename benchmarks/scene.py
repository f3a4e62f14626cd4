"""Measure lifting and counting: their accuracy on PETS09-S2L1, and their time on 1,000,000 boxes.

    python benchmarks/scene.py [DATA]

DATA holds mot15/PETS09-S2L1 and cameras/PETS2009/View_001.xml. Without it, only times are measured.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import trackwright as tw
from trackwright.core.boxes import paired_iou
from trackwright.io.sources import find_source
from trackwright.scene.cameras.opencv_file import write_opencv_calibration
from trackwright.scene.counting.count import count
from trackwright.scene.lift import lift

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from grounds import pixels_of, standing_at, view


def accuracy(data: Path) -> None:
    sequence, camera = data / "mot15/PETS09-S2L1", data / "cameras/PETS2009/View_001.xml"
    labels = find_source(sequence).truth
    truth, world = tw.read_truth(labels), np.loadtxt(labels, delimiter=",")[:, 7:9]
    gates = [[x, 576, x, 0] for x in range(100, 700, 50)] + [[0, y, 768, y] for y in range(200, 500, 50)]
    print("| Boxes | Median error | 90th percentile | Placed | Distance (frame to frame) | Crossings (every change) |")
    print("|---|---|---|---|---|---|")
    tracked = {"Tracked": tw.track(sequence), "Tracked online": tw.track(sequence, online=True)}
    for title, tracks in ({"True": truth} | tracked).items():
        tracks = tracks[np.lexsort((tracks.frame, tracks.id))]
        found, raw = (lift(tracks, camera, source=sequence, smooth_seconds=seconds) for seconds in (1, 0))
        ours, true = np.nonzero(tracks.frame[:, None] == truth.frame)
        overlap = paired_iou(tracks.box[ours], truth.box[true])
        best = np.zeros(len(tracks))
        np.maximum.at(best, ours, overlap)
        same = (overlap > 0.5) & (overlap == best[ours])
        errors = np.hypot(*(found.position[ours[same], :2] - world[true[same]]).T)
        goes_on = np.diff(tracks.id) == 0
        distance = sum(np.nanmax(found.distance[found.id == each], initial=0) for each in np.unique(found.id))
        steps = np.nansum(np.linalg.norm(np.diff(raw.position, axis=0), axis=1)[goes_on])
        crossings = sum(map(len, count(tracks, lines=gates, source=sequence).crossings.values()))
        x, y = tracks.box[:, ::2].mean(1), tracks.box[:, 3]
        changes = sum(np.diff(x > x1 if x1 == x2 else y > y1)[goes_on].sum() for x1, y1, x2, _ in gates)
        print(
            f"| {title} | {np.nanmedian(errors):.3f} m | {np.nanpercentile(errors, 90):.2f} m | "
            f"{found.placed.mean():.1%} | {distance:.0f} m ({steps:.0f} m) | {crossings} ({changes}) |"
        )


def crowd(boxes: int) -> tw.Tracks:
    """200 people at a time, each of whom walks straight for 500 frames, under two pixels of jitter."""
    random = np.random.default_rng(0)
    frame, place = np.divmod(np.arange(boxes), 200)
    identity = frame // 500 * 200 + place
    start, end = random.uniform([-6, 0], [6, 25], (2, identity.max() + 1, 2))[:, identity]
    feet = pixels_of(start + (end - start) * (frame[:, None] % 500 / 500)) + random.normal(0, 2, (boxes, 2))
    return standing_at(feet.round(2), identity + 1, frame + 1)


def speed(boxes: int, repeats: int, cpu: bool) -> None:
    tracks, camera = crowd(boxes), view([-0.1, 0.02, 0.001, 0.001, 0])
    clock = (lambda: sum(os.times()[:4])) if cpu else time.perf_counter

    def fastest(function: partial) -> str:
        return f"{min(timeit.repeat(function, timer=clock, repeat=repeats, number=1)):.2f} s"

    print(f"\n| {boxes:,} boxes | In memory | The command, file to file |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        tracks.save(Path(folder) / "tracks.txt")
        write_opencv_calibration(camera, Path(folder) / "camera.yml")
        cases = {
            "Lift": (partial(lift, tracks, camera), "scene lift --camera camera.yml"),
            "Count a line and a zone in pixels": (
                partial(count, tracks, lines=[[640, 700, 640, 0]], zones=[[500, 300, 800, 450]]),
                "count --line 640,700,640,0 --zone 500,300,800,450",
            ),
            "The same in metres": (
                partial(count, tracks, camera=camera, lines=[[0, 0, 0, 25]], zones=[[-3, 5, 3, 15]]),
                "count --line 0,0,0,25 --zone -3,5,3,15 --camera camera.yml",
            ),
        }
        for title, (function, arguments) in cases.items():
            command = [sys.executable, "-m", "trackwright", *arguments.split(), "tracks.txt", "--fps=25", "-o", "o.csv"]
            run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
            print(f"| {title} | {fastest(partial(function, fps=25))} | {fastest(run)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--boxes", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    parser.add_argument("--cpu", action="store_true", help="measure processor time, for a machine that is busy")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.data:
        accuracy(arguments.data)
    speed(arguments.boxes, arguments.repeats, arguments.cpu)


if __name__ == "__main__":
    main()
