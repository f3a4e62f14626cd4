"""CPU time to write and read a table of tracks in each format, scaled to 1,000,000 boxes."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import trackwright as tw
from trackwright.io.formats import FORMATS, read_table, write_table

CLIP = {"frame_size": (1920, 1080), "fps": 25}
BOXES_A_FRAME, FRAMES_A_TRACK = 20, 200


def make_tracks(count):
    rng, rows = np.random.default_rng(0), np.arange(count)
    frames, corners = rows // BOXES_A_FRAME, rng.uniform(0, 900, (count, 2)).round(2)
    return tw.Tracks(
        frame=frames + 1,
        id=rows % BOXES_A_FRAME + frames // FRAMES_A_TRACK * BOXES_A_FRAME + 1,
        box=np.hstack([corners, corners + rng.uniform(10, 180, (count, 2)).round(1)]),
        score=rng.uniform(0.1, 1, count).round(3),
        class_names={0: "car"},
    )


def write_yolo(tracks, folder):
    folder.mkdir(exist_ok=True)
    sizes = tracks.box[:, 2:] - tracks.box[:, :2]
    boxes = np.hstack([tracks.box[:, :2] + sizes / 2, sizes]) / np.tile(CLIP["frame_size"], 2)
    rows = np.column_stack([tracks.class_id, boxes, tracks.score])
    for frame, start in enumerate(range(0, len(rows), BOXES_A_FRAME), 1):
        np.savetxt(folder / f"{frame}.txt", rows[start : start + BOXES_A_FRAME], "%g")


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments, **CLIP)
    return time.process_time() - start


def measure(tracks, folder):
    """Each format's name, and its seconds to write and to read."""
    for name, entry in FORMATS.items():
        path = folder / f"{name}{entry.extension}"
        written = seconds(write_table, tracks, path, name) if entry.writer else write_yolo(tracks, path)
        yield f"`{name}`", written, seconds(read_table, path)
    (folder / "commas.txt").write_text((folder / "mot.txt").read_text().replace(",", ";").replace(".", ","))
    yield "`mot` with decimal commas", None, seconds(read_table, folder / "commas.txt")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    count = parser.parse_args().rows
    print("| Format | Write | Read |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        list(measure(make_tracks(10), Path(scratch)))  # Imports are not timed.
        for name, *times in measure(make_tracks(count), Path(scratch)):
            cells = ["" if each is None else f"{each * 1e6 / count:.1f}" for each in times]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
