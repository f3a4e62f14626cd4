"""`trackwright track` on a folder of long detections files: two workers against one, and a second run.

python benchmarks/archive.py [FILES] [SECONDS_OF_FOOTAGE]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from scaling import FPS, write_detections


def measure(*arguments):
    """Seconds on the clock, and of processor time in all the command's processes."""
    start, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, "-m", "trackwright", "track", *arguments], check=True, capture_output=True)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, used


def main(files=8, seconds=600):
    with tempfile.TemporaryDirectory() as folder:
        given = Path(folder, "archive")
        print(f"{files} files of {seconds * FPS} frames. Boxes in each: ", end="")
        write_detections(given / "0.txt", seconds)
        for index in range(1, files):
            shutil.copy(given / "0.txt", given / f"{index}.txt")
        with (given / "0.txt").open() as whole:
            (short := Path(folder, "short.txt")).write_text("".join(islice(whole, 3000)))
        measure(short, "-o", f"{folder}/warm.txt")  # Compiles.
        runs = {"One worker": "1", "Two workers": "2", "Second run": "2"}
        times = {name: measure(given, "-o", f"{folder}/out{jobs}", "--jobs", jobs) for name, jobs in runs.items()}
        for file in Path(folder, "out1").iterdir():
            assert file.read_bytes() == Path(folder, "out2", file.name).read_bytes()
    print("| Run | Seconds | CPU seconds | Speed |\n|---|---|---|---|")
    for name, (passed, used) in times.items():
        print(f"| {name} | {passed:.1f} | {used:.1f} | {times['One worker'][0] / passed:.2f}x |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
