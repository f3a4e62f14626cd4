"""Frames a second of `tracktor` and `motdt` on 1080p, as baseline and as SEAT, and by the size of the crowd.

    TRACKWRIGHT_DATA=... python benchmarks/seat_speed.py [--processor-time]

The network has the default backbone and untrained heads, which do the same work and believe every detection.
The video's time includes decoding it. The crowds are generated, and painted beforehand.
"""

import argparse
import os
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from raw_video import processor_name

from trackwright.core.observations import observations
from trackwright.learning.network_training import TRACKERS, new_network
from trackwright.methods.sights import sights_of
from trackwright.methods.variant import Variant
from trackwright.pipeline.labelled import read_recordings
from trackwright.synthetic.painting import paint_frames
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.vision.architecture import Architecture

WAYS = ("tracktor:baseline", "tracktor:seat", "tracktor:dhn", "motdt:baseline", "motdt:seat")
CROWDS, FPS = (8, 30, 70, 200), 30
WARM_UP_FRAMES, TIMED_FRAMES = 4, 24


def crowd(objects):
    seconds = (WARM_UP_FRAMES + TIMED_FRAMES) / FPS
    scene = generate_scene(0, SceneSettings(seconds=seconds, fps=FPS, frame_size=(1920, 1080), objects=objects))
    pairs = zip(observations(scene.truth, FPS), paint_frames(scene), strict=False)
    return [frame._replace(image=image) for frame, image in pairs].copy


def frames_a_second(way, network, frames, clock):
    name, _, words = way.partition(":")
    tracker, ticks = TRACKERS[name](network, Variant.of(words), FPS), []
    for _, sight in sights_of(islice(frames, WARM_UP_FRAMES + TIMED_FRAMES), network):
        tracker.step(sight)
        ticks.append(clock())
    return 1 / np.diff(ticks[WARM_UP_FRAMES - 1 :]).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--processor-time", action="store_true", help="count the time of all threads, not the clock's")
    clock = time.process_time if parser.parse_args().processor_time else time.perf_counter
    network = new_network(Architecture(), pretrained=True, seed=0)
    (video,) = read_recordings([Path(os.environ["TRACKWRIGHT_DATA"], "video/val/MOT17-11-b")])

    def row(name, frames):
        speeds = [f"{frames_a_second(way, network, frames(), clock):.1f}" for way in WAYS]
        print(f"| {name} | {' | '.join(speeds)} |", flush=True)

    print(f"Frames a second, {processor_name()}, {torch.get_num_threads()} threads\n| | {' | '.join(WAYS)} |")
    row("MOT17-11, with decoding", partial(video.observations, with_images=True))
    for objects in CROWDS:
        frames = crowd(objects)
        row(f"{np.mean([len(frame.detections) for frame in frames()]):.0f} people", frames)


if __name__ == "__main__":
    main()
