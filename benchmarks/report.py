"""The time and size of the report, on generated boxes without footage.

python benchmarks/report.py
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import trackwright as tw
from trackwright.evaluation.report import write_report

CASES = (1, 10_000, 1), (1, 1_000_000, 1), (100, 10_000, 1), (100, 10_000, 3)
"""Sequences, boxes in each, and trackers."""
OBJECTS = 50


def truth_of(boxes):
    frame, identity = np.divmod(np.arange(boxes), OBJECTS)
    corner = np.column_stack([identity * 35 + 20 * np.sin(frame / 40 + identity), identity % 5 * 60])
    return tw.Tracks(frame=frame + 1, id=identity, box=np.hstack([corner, np.add(corner, [40, 100])]))


def spoiled(truth, rng):
    """With loose boxes, a tenth of them gone, and a new identity every 150 frames."""
    identity = truth.id + OBJECTS * ((truth.frame + 7 * truth.id) // 150)
    tracks = tw.Tracks(frame=truth.frame, id=identity, box=truth.box + rng.normal(0, 5, truth.box.shape))
    return tracks[rng.random(len(tracks)) > 0.1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cpu", action="store_true", help="measure processor time, for a machine that is busy")
    clock = time.process_time if parser.parse_args().cpu else time.perf_counter
    rng = np.random.default_rng(0)
    tw.evaluate(truth_of(100), truth_of(100))
    print("| Sequences | True boxes | Trackers | Scoring | Report | Page |\n|---|---|---|---|---|---|")
    for sequences, boxes, trackers in CASES:
        truth = {f"sequence {number}": truth_of(boxes) for number in range(sequences)}
        results = [{name: spoiled(table, rng) for name, table in truth.items()} for _ in range(trackers)]
        with tempfile.TemporaryDirectory() as scratch:
            page, start = Path(scratch, "report.html"), clock()
            scores = {f"tracker {number}": tw.evaluate(truth, tracks) for number, tracks in enumerate(results)}
            scored = clock()
            write_report(scores, page)
            figures = f"{scored - start:.2f} s | {clock() - scored:.2f} s | {page.stat().st_size / 1000:,.0f} KB"
        print(f"| {sequences} | {sequences * boxes:,} | {trackers} | {figures} |")


if __name__ == "__main__":
    main()
