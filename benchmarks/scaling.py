"""Time and memory of `trackwright track` on generated detections, from a small file to an hour's worth.

python benchmarks/scaling.py
python benchmarks/scaling.py endurance    # a million frames through `Tracker.update`
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import trackwright as tw
from trackwright.core.observations import observations
from trackwright.synthetic.detector import simulate_detections
from trackwright.synthetic.scene import SceneSettings, generate_scene

FPS, PIECE_SECONDS = 30, 20


def generate_detections(seconds):
    """Eight scenes of about 30 boxes a frame, in turn."""
    pieces = []
    for seed in range(8):
        scene = generate_scene(seed, SceneSettings(seconds=PIECE_SECONDS, fps=FPS, objects=37))
        rng = np.random.default_rng(seed)
        pieces.append(simulate_detections(scene.truth, scene.frame_size, FPS, rng, visibility=scene.visibility))
    chosen = [pieces[index % len(pieces)] for index in range(-(-seconds // PIECE_SECONDS))]
    table = tw.Detections.concatenate(chosen)
    table.frame += np.repeat(np.arange(len(chosen)) * PIECE_SECONDS * FPS, [len(piece) for piece in chosen])
    table.box = table.box.round(2)
    return table[table.frame <= seconds * FPS]


def write_detections(path, seconds):
    table = generate_detections(seconds)
    table.save(path)
    print(len(table))


def endurance(n_frames=1_000_000, n_parts=10):
    """Time and memory as one tracker goes through the eight scenes again and again."""
    frames = [seen.detections for seen in observations(generate_detections(8 * PIECE_SECONDS), FPS)]
    tracker, stream = tw.Tracker(FPS), cycle(frames)
    print("| Frames | Microseconds of CPU a frame | Peak memory | Boxes shown |")
    for part in range(1, n_parts + 1):
        start = time.process_time()
        shown = sum(len(tracker.update(rows)) for rows in islice(stream, n_frames // n_parts))
        microseconds = (time.process_time() - start) / (n_frames // n_parts) * 1e6
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| {part * n_frames // n_parts:,} | {microseconds:.1f} | {megabytes:.1f} MB | {shown:,} |", flush=True)


def measure(*arguments, **environment):
    """Seconds and peak megabytes of one command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "trackwright", *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(command, env=os.environ | environment, **quiet).pid, 0)
    assert status == 0, command
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main():
    with tempfile.TemporaryDirectory() as folder:
        given, output = Path(folder, "detections.txt"), Path(folder, "tracks.txt")
        print("--help:", measure("--help"))
        print("| Footage | Boxes | Online | Rewound |")
        for seconds in (10, 360, 930, 3600):
            # In another process, or the commands would inherit this one's peak memory.
            boxes = int(subprocess.check_output([sys.executable, __file__, given, str(seconds)]))
            if seconds == 10:
                print("First run:", measure("track", given, "-o", output, TRACKWRIGHT_CACHE=f"{folder}/cache"))
                measure("track", given, "-o", output)
            figures = (measure("track", given, "-o", output, *options) for options in (["--online"], []))
            print(f"| {seconds} s | {boxes:,} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            main()
        case ["endurance"]:
            endurance()
        case [path, seconds]:
            write_detections(path, int(seconds))
        case _:
            sys.exit(__doc__)
