"""How well the queue of doubts leads a scripted reviewer to the mistakes.

    python benchmarks/review_doubts.py DATA/boxes            report on every suite's val split
    python benchmarks/review_doubts.py DATA/boxes --fit      first fit the ranking again, on the train splits

Each sequence is tracked by the built-in tracker and by ByteTrack (pyxtrackers, from the `benchmark` extra).
"""

import argparse
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from pyxtrackers import BYTETracker
from review_reviewer import Reviewer
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

import trackwright as tw
from trackwright.io.sources import find_sources
from trackwright.io.tensors import write_arrays
from trackwright.review import suspects

TRACKERS = "built-in", "ByteTrack"


def bytetrack(source):
    detections = tw.read_detections(source.detections)
    if detections.score.max() > 1:
        detections.score = expit(detections.score)
    tracker = BYTETracker(frame_rate=round(source.fps))
    found = {
        frame.number: np.reshape(tracker.update(np.ascontiguousarray(frame.detections[:, :5])), (-1, 5))
        for frame in source.observations(detections)
    }
    rows = np.concatenate(list(found.values()))
    return tw.Tracks(frame=np.repeat(list(found), list(map(len, found.values()))), box=rows[:, :4], id=rows[:, 4])


def reviewers(suite, tracker):
    for source in find_sources(suite):
        tracks = tw.track(source.path) if tracker == "built-in" else bytetrack(source)
        with tempfile.TemporaryDirectory() as folder:
            yield Reviewer(source, tracks, Path(folder) / "benchmark.review")


def labels(reviewer, evidence, a, b):
    """Whether each place points at an error, and whether its fix is right for the two seconds on either side."""
    serials = evidence.rows["serial"]
    objects, steps = reviewer.objects[serials], np.linspace(0, 2 * evidence.fps, 9).astype(int)

    def shown(rows, side):
        seen = objects[(rows[:, None] + side * steps).clip(evidence.first[rows, None], evidence.last[rows, None])]
        votes = ((seen[:, :, None] == seen[:, None]) & (seen[:, None] >= 0)).sum(2)
        return seen[np.arange(len(rows)), votes.argmax(1)]

    before, after, frames = shown(a, -1), shown(b, 1), evidence.frame[b] - evidence.frame[a]
    goes_on = (evidence.last[a] - a > evidence.moment) & (shown(np.minimum(a + 1, evidence.last[a]), 1) == before)
    came_from = (b - evidence.first[b] > evidence.moment) & (shown(np.maximum(b - 1, evidence.first[b]), -1) == after)
    joins = evidence.id[a] != evidence.id[b]
    right = np.select(
        [~joins & (b <= a), ~joins, frames == 0],
        [
            before < 0,
            (before != after) & (before >= 0) & (after >= 0),
            (before == after) | (np.minimum(before, after) < 0),
        ],
        (before == after) & (before >= 0) & ~goes_on & ~came_from,
    )
    return np.column_stack([reviewer.pointed_at(serials[np.column_stack([a, b])], reviewer.errors()).any(1), right])


def examples(reviewer):
    source = reviewer.project.source
    evidence = suspects.gather(reviewer.rows, source.fps, source.frame_size)
    a, b = evidence.places()
    return evidence, a, b, evidence.features(a, b), labels(reviewer, evidence, a, b)


def fit(features, answers):
    mean, spread = features.mean(0), features.std(0) + 0.05
    network = MLPClassifier((48,), alpha=0.03, batch_size=512, learning_rate_init=0.002, max_iter=20, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # It is stopped early on purpose.
        network.fit((features - mean) / spread, answers)
    hidden = network.coefs_[0] / spread[:, None]
    weights = hidden, network.intercepts_[0] - mean @ hidden, network.coefs_[1], network.intercepts_[1]
    return dict(zip(("hidden", "hidden_bias", "output", "output_bias"), weights, strict=True))


def actions_to(goal, curve):
    return next((count for count, score in enumerate(curve, 1) if score >= goal), len(curve))


def errors_found(reviewer, doubts):
    """Each doubt is credited with one error at most."""
    pointing = csr_matrix(reviewer.pointed_at(doubts, reviewer.errors()))
    return (maximum_bipartite_matching(pointing) >= 0).sum()


def measure(reviewer, queue):
    errors, start = reviewer.errors(), reviewer.idf1()
    at_random = np.random.default_rng(0).choice(reviewer.rows["serial"], (len(errors), 1))
    found, chance = (errors_found(reviewer, doubts) for doubts in (queue["boxes"][: len(errors)], at_random))
    curve = reviewer.in_time_order()
    reviewer.undo()
    end = max([start, *curve[-1:]])
    totals = Counter(errors=len(errors), found=found, chance=chance, start=start, end=end, sequences=1)
    if end > start:
        goal = (start + end) / 2
        totals["by errors"] = actions_to(goal, curve)
        for name, order in ("by queue", queue), ("by doubts", queue[queue["frames"][:, 1].argsort(kind="stable")]):
            curve = reviewer.through_queue(order, goal)
            if reviewer.idf1() < goal:  # The doubts have run out.
                curve += reviewer.in_time_order()
            totals[name] = actions_to(goal, curve)
            reviewer.undo()
    return totals


def line(name, tracker, totals):
    start, end = (totals[key] / totals["sequences"] for key in ("start", "end"))
    shares = (totals[key] / max(totals["errors"], 1) for key in ("found", "chance"))
    ratios = (f"{totals[key]} ({totals['by queue'] / max(totals[key], 1):.2f})" for key in ("by doubts", "by errors"))
    cells = name, tracker, totals["errors"], "{:.0%} ({:.0%})".format(*shares), f"{start:.1f} to {end:.1f}"
    return "| " + " | ".join(map(str, (*cells, totals["by queue"], *ratios))) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", type=Path, help="a folder of suites, each with train/ and val/")
    parser.add_argument("--fit", action="store_true", help="rewrite the weights that the package ships")
    arguments = parser.parse_args()
    if arguments.fit:
        suites = sorted(arguments.suites.glob("*/train"))
        data = [examples(each)[3:] for suite in suites for tracker in TRACKERS for each in reviewers(suite, tracker)]
        weights = fit(*map(np.concatenate, zip(*data, strict=True)))
        write_arrays(suspects.WEIGHTS_FILE, suspects.WEIGHTS_KIND, suspects.WEIGHTS_VERSION, weights, {})

    print("| Suite | Tracker | N | Found (by chance) | IDF1 | Queue | Doubts by time | Errors by time |")
    print("|---" * 8 + "|")
    for tracker in TRACKERS:
        overall = Counter()
        for suite in sorted(arguments.suites.glob("*/val")):
            totals = Counter()
            for reviewer in reviewers(suite, tracker):
                source = reviewer.project.source
                tracks = list(reviewer.project.board.tracks.values())
                totals.update(measure(reviewer, suspects.find_suspects(tracks, source.fps, source.frame_size)))
            print(line(suite.parent.name, tracker, totals), flush=True)
            overall.update(totals)
        print(line("**All**", tracker, overall))


if __name__ == "__main__":
    main()
