"""Time evaluation, from files to scores, beside TrackEval and motrics.

    python benchmarks/evaluation.py SUITE...

A suite is a folder of MOTChallenge sequences with det/det.txt and gt/gt.txt. Its detections are tracked first.
"""

import argparse
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import motrics

import trackwright as tw
from trackwright.io.sources import find_sources

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reference_scores import trackeval_scores


def track(suite: Path, results: Path) -> None:
    for source in find_sources(suite):
        tracker = tw.Tracker(fps=source.fps, frame_size=source.frame_size)
        with (results / f"{source.name}.txt").open("w") as file:
            for frame in source.observations(tw.read_detections(source.detections)):
                for x1, y1, x2, y2, identity, *_ in tracker.update(frame.detections):
                    box = f"{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f}"
                    print(f"{frame.number},{identity:.0f},{box},1,-1,-1,-1", file=file)


def motrics_scores(suite: Path, results: Path) -> None:
    for result in results.iterdir():
        truth = motrics.load_motchallenge_gt(suite / result.stem / "gt/gt.txt")
        true_ids, true_boxes, ids, boxes = motrics.preprocess_motchallenge(truth, motrics.load_motchallenge(result))
        motrics.evaluate(motrics.Frames(ids=true_ids, boxes=true_boxes), motrics.Frames(ids=ids, boxes=boxes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts, so imports do not")
    parser.add_argument("--cpu", action="store_true", help="measure processor time, for a machine that is busy")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter

    print("| Suite | Trackwright | TrackEval | motrics |\n|---|---|---|---|")
    for suite in arguments.suites:
        with tempfile.TemporaryDirectory() as scratch:
            track(suite, Path(scratch))
            ours, *peers = (
                min(
                    timeit.repeat(partial(score, suite, Path(scratch)), timer=clock, repeat=arguments.repeats, number=1)
                )
                for score in (tw.evaluate, partial(trackeval_scores, protocol="MOT17"), motrics_scores)
            )
        others = " | ".join(f"{seconds:.3f} s ({seconds / ours:.1f}x)" for seconds in peers)
        print(f"| {suite.parent.name}/{suite.name} | {ours:.3f} s | {others} |")


if __name__ == "__main__":
    main()
