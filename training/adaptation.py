"""What seconds of adaptation add, on one minute of a suite's `train` split, scored on its `val` split.

    TRACKWRIGHT_DATA=... python training/adaptation.py no-street.safetensors no-dancers.safetensors no-cars.safetensors

Each model, from `build.py --leave-out`, is adapted to the suites of the domain that it has never seen. Then the
built-in model is adapted to detectors with faults that its training never showed. Last, each model
teaches itself, without labels.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import recipe

import trackwright as tw
from trackwright.learning.validation import scores_of
from trackwright.pipeline.train import learn, teach_itself
from trackwright.tracking.model import as_model

FAULTY_SUITES = ("dancetrack", "kitti-car", "mot17-sdp")


def one_minute(recordings):
    """An equal share from the start of each recording, the longer ones making up for the short."""
    parts, left = [], 60.0
    for done, recording in enumerate(sorted(recordings, key=lambda each: each.length / each.fps)):
        frames = min(int(left / (len(recordings) - done) * recording.fps), recording.length)
        parts.append(recording.part(np.arange(1, frames + 1)))
        left -= frames / recording.fps
    return parts


def too_narrow(recording):
    boxes = recording.boxes
    margins = np.outer(boxes.box[:, 2] - boxes.box[:, 0], [0.15, 0, -0.15, 0])
    return replace(recording, detections=replace(boxes, box=boxes.box + margins))


def lasting_false_boxes(recording):
    """A still false box for every three true ones, each with a true one's size and score, at a random place."""
    boxes, rng = recording.boxes, np.random.default_rng(len(recording.boxes))
    frames, false = np.arange(1, recording.length + 1), []
    good = np.flatnonzero(boxes.score >= np.median(boxes.score))
    for row in rng.choice(good, max(len(recording.counted_truth()) // recording.length // 3, 1)):
        size = boxes.box[row, 2:] - boxes.box[row, :2]
        corner = rng.random(2) * (recording.frame_size - size)
        box = np.append(corner, corner + size) + np.tile(size, 2) * rng.normal(0, 0.01, (len(frames), 4))
        false.append(tw.Detections(frame=frames, box=box, score=boxes.score[row]))
    return replace(recording, detections=tw.Detections.concatenate([boxes, *false]).by_frame())


def hota(recordings, model):
    return scores_of([(recording, as_model(model)) for recording in recordings], online=False)["HOTA"]


def row(name, model, train, val, reference):
    start = time.perf_counter()
    outcome = learn(one_minute(train), model)
    seconds = time.perf_counter() - start
    after = f"{hota(val, outcome.model):.1f}" if outcome.improved else "old model kept"
    print(f"| {name} | {hota(val, model):.1f} | {after} | {reference:.1f} | {seconds:.0f} |", flush=True)


def main():
    train, val = recipe.suites("train"), recipe.suites("val")
    print("| Suite | Before | After | Built-in model on sound boxes | Seconds |")
    for domain, path in zip(recipe.DOMAINS, sys.argv[1:], strict=False):
        for suite in recipe.suites("train", domain):
            row(suite, path, train[suite], val[suite], hota(val[suite], None))
    for fault in (too_narrow, lasting_false_boxes):
        for suite in FAULTY_SUITES:
            name = f"{suite}, {fault.__name__.replace('_', ' ')}"
            row(name, None, list(map(fault, train[suite])), list(map(fault, val[suite])), hota(val[suite], None))
    print("\n| Suite | Before | Taught by the unlabelled `val` footage |")
    for domain, path in zip(recipe.DOMAINS, sys.argv[1:], strict=False):
        for suite, recordings in recipe.suites("val", domain).items():
            taught = teach_itself(recordings, as_model(path))
            print(f"| {suite} | {hota(recordings, path):.1f} | {hota(recordings, taught):.1f} |")


if __name__ == "__main__":
    main()
