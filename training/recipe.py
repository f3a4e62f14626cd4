"""What the built-in model is trained on. TRACKWRIGHT_DATA names the folder of benchmarks."""

import os
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from trackwright.io.formats import read_detections
from trackwright.learning.recording import Recording
from trackwright.learning.training import Schedule
from trackwright.pipeline.labelled import read_recordings
from trackwright.pipeline.train import train_event_aware
from trackwright.tracking.model import Model

DATA = Path(os.environ["TRACKWRIGHT_DATA"])

SHARES = {
    "boxes/dancetrack/train": 0.10,
    "boxes/kitti-car/train": 0.06,
    "boxes/mot15-frcnn/train": 0.05,
    "boxes/mot17-dpm/train": 0.05,
    "boxes/mot17-frcnn/train": 0.05,
    "boxes/mot17-sdp/train": 0.05,
    "boxes/mot17-yolox/train": 0.05,
    "video/train": 0.06,
    "trajectories/basketball": 0.06,
    "trajectories/bees": 0.04,
    "trajectories/driving": 0.05,
    "trajectories/drone-traffic": 0.04,
    "trajectories/generic": 0.09,
}
"""Each folder's share of the clips. Generated scenes make up the rest."""

DOMAINS = {
    "street": ["boxes/mot1*", "video/*", "trajectories/generic/person-3", "trajectories/driving/*"],
    "dancers": ["boxes/dancetrack/*"],
    "cars": [
        "boxes/kitti-car/*",
        "trajectories/driving/*",
        "trajectories/drone-traffic/*",
        "trajectories/generic/car-3",
    ],
}
"""Everything that goes when a domain is left out."""

FULL = Schedule(online_rounds=45, rewind_rounds=20, clips_a_round=150, steps_a_round=220)
SHORT = Schedule()


def in_domain(path, domain):
    return any(fnmatch(path, pattern) for pattern in DOMAINS.get(domain, ()))


def suites(split, domain=None):
    """The suites that have this split, by name: all of them, or those of one domain."""
    folders = sorted(folder.relative_to(DATA) for folder in DATA.glob(f"boxes/*/{split}"))
    chosen = [folder for folder in folders if domain is None or in_domain(folder.as_posix(), domain)]
    return {folder.parent.name: read_recordings([DATA / folder]) for folder in chosen}


def under_each_detector(recording):
    """Some sequences have other detectors' boxes beside `det.txt`."""
    source = recording.source
    others = sorted(source.path.glob("det/det-*.txt"))
    return [recording, *(Recording.of(source, recording.truth, read_detections(path)) for path in others)]


def training_set(left_out=None):
    """The recordings, and each one's chance of giving a clip."""
    recordings, weights = [], []
    for folder, share in SHARES.items():
        kept = [each for each in read_recordings([DATA / folder]) if not in_domain(f"{folder}/{each.name}", left_out)]
        kept = [variant for recording in kept for variant in under_each_detector(recording)]
        lengths = np.sqrt([recording.length for recording in kept])
        recordings += [recording.with_cues() for recording in kept]
        weights += (share * lengths / max(lengths.sum(), 1)).tolist()
    return recordings, weights


def train(training, schedule, checkpoint=None, executor=None):
    recordings, weights = training
    return train_event_aware(
        Model.untrained(), recordings, schedule, weights=weights, checkpoint=checkpoint, executor=executor
    )
