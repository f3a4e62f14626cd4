"""Track raw video with default settings, beside the usual pipeline: the same detector through transformers on every
frame, then Roboflow's BoT-SORT. Models are loaded before the clock starts, and no detections are cached.

    TRACKWRIGHT_DATA=... python benchmarks/raw_video.py [--split val]
    TRACKWRIGHT_DATA=... python benchmarks/raw_video.py --every 1 2 4 8    # accuracy by the detector's interval
"""

import argparse
import math
import os
import platform
import re
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

import trackwright as tw
from trackwright.io.sources import find_sources
from trackwright.vision.detector import DEFAULT_DETECTOR, ModelDetector
from trackwright.vision.detector.hub import keep_private
from trackwright.vision.detector.network import INPUT_PIXELS

SCORE_POWER = 20
"""DETR's scores are raised to this for BoT-SORT, which gains over 10 HOTA by it."""


def usual_pipeline():
    keep_private()
    import supervision as sv
    import torch
    from trackers import BoTSORTTracker
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    model = AutoModelForObjectDetection.from_pretrained(DEFAULT_DETECTOR).eval()
    processor = AutoImageProcessor.from_pretrained(DEFAULT_DETECTOR)

    def track(source):
        tracker, tables, (width, height) = BoTSORTTracker(frame_rate=source.fps), [], source.frame_size
        scale = math.sqrt(INPUT_PIXELS / (width * height))  # Half the work of the processor's own size.
        size = {"height": round(height * scale), "width": round(width * scale)}
        for number, _, image in source.frames():
            with torch.inference_mode():
                outputs = model(**processor(images=image[..., ::-1].copy(), size=size, return_tensors="pt"))
            (found,) = processor.post_process_object_detection(outputs, 0.5, target_sizes=[(height, width)])
            people = sv.Detections.from_transformers(found)
            people = people[people.class_id == model.config.label2id["person"]]
            people.confidence = people.confidence**SCORE_POWER
            people = tracker.update(people, image)
            people = people[people.tracker_id >= 0]
            tables.append(tw.Tracks(frame=number, box=people.xyxy, id=people.tracker_id + 1))
        return tw.Tracks.concatenate(tables)

    return track


def ours(**options):
    return lambda source: tw.track(source.path, detector=DEFAULT_DETECTOR, **options)


def measure(name, track, folder):
    sources, start = find_sources(folder), time.perf_counter()
    tracks = {source.name: track(source) for source in sources}
    seconds, n_frames = time.perf_counter() - start, sum(source.length for source in sources)
    n_detected = sum(len(np.unique(table.frame[table.detection_index >= 0])) for table in tracks.values()) or n_frames
    scores = tw.evaluate(folder, tracks).combined
    figures = " | ".join(f"{scores[field]:.1f}" for field in ("HOTA", "MOTA", "IDF1"))
    print(f"| {name} | {n_detected} | {seconds:.0f} | {n_frames / seconds:.1f} | {figures} |", flush=True)
    return seconds


def processor_name():
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return named[1] if named else platform.processor()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--split", default="val")
    parser.add_argument("--every", type=int, nargs="+", help="These share cached detections, so ignore their times.")
    arguments = parser.parse_args()
    folder = Path(os.environ["TRACKWRIGHT_DATA"], "video", arguments.split)
    print(f"{processor_name()}, {os.cpu_count()} cores")
    print("| Pipeline | Frames detected in | Seconds | Frames a second | HOTA | MOTA | IDF1 |")
    if arguments.every:
        for every in arguments.every:
            measure(f"Every {every}", ours(detect_every=every), folder)
            measure(f"Every {every}, online", ours(detect_every=every, online=True), folder)
        measure("Default", ours(), folder)
        measure("Default, online", ours(online=True), folder)
        return
    assert ModelDetector(DEFAULT_DETECTOR).network
    tw.track(find_sources(folder)[-1].path)  # Compiles the tracker.
    with tempfile.TemporaryDirectory() as os.environ["TRACKWRIGHT_CACHE"]:
        seconds = measure("Trackwright", ours(), folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    usual_seconds = measure("The usual pipeline", usual_pipeline(), folder)
    print(f"{usual_seconds / seconds:.1f} times as fast, in {peak:.0f} MB")


if __name__ == "__main__":
    main()
