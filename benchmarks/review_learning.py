"""What the Learn button adds on the part of a recording that nobody reviewed.

    python benchmarks/review_learning.py DATA/boxes/*/val

In each sequence a scripted reviewer makes the first third agree with the ground truth, marks it as reviewed and
presses Learn. The other two thirds are scored.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import trackwright as tw
from trackwright.evaluation.protocols import on_distractors, split_truth
from trackwright.io.sources import find_sources
from trackwright.review import learning
from trackwright.review.board import Change
from trackwright.review.opening import open_project
from trackwright.review.rows import from_table


def review(project, truth, last):
    """Boxes on distractors stay, since the ground truth does not say that they are wrong."""
    rows, (counted, _) = project.board.rows(), split_truth(truth)
    tracks = tw.Detections(frame=rows["frame"], box=rows["box"])
    right = from_table(counted[counted.frame <= last])
    right["id"] += project.board.next_id
    right["class_id"] = rows["class_id"][0]
    wrong = rows[(rows["frame"] <= last) & ~on_distractors(truth, tracks)]
    project.commit(Change("Review", wrong, right, {"reviewed": [[1, last]]}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--method")
    arguments = parser.parse_args()
    print("| Suite | New models kept | HOTA | IDF1 | CPU seconds a press |\n|---|---|---|---|---|")
    for suite in arguments.suites:
        truths, before, after, kept, seconds = {}, {}, {}, 0, []
        for source in find_sources(suite):
            with tempfile.TemporaryDirectory() as folder:
                project = open_project(source.path, path=Path(folder) / "benchmark.review", method=arguments.method)
                truth, last = tw.read_truth(source.truth), project.length // 3
                review(project, truth, last)
                truths[source.name], before[source.name] = (
                    each[each.frame > last] for each in (truth, project.tracks())
                )
                start = time.process_time()
                if change := learning.learn(project)[1]:
                    project.commit(change)
                    kept += 1
                seconds.append(time.process_time() - start)
                after[source.name] = (tracks := project.tracks())[tracks.frame > last]
        old, new = (tw.evaluate(truths, tracks).combined for tracks in (before, after))
        gains = " | ".join(f"{old[name]:.1f} to {new[name]:.1f}" for name in ("HOTA", "IDF1"))
        print(f"| {suite.parent.name} | {kept} of {len(seconds)} | {gains} | {np.median(seconds):.0f} |", flush=True)


if __name__ == "__main__":
    main()
