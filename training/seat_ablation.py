"""SEAT's Tables 4 and 5, baseline against SEAT, and lending, trained on `video/train` and scored on `video/val`.

TRACKWRIGHT_DATA=... python training/seat_ablation.py RESULTS.json

Scores are saved as they come, and the same command goes on from them. The first seed's two SEAT models are written
beside them.
"""

import json
import os
import sys
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import torch

import trackwright as tw
from trackwright.learning.loss import PAPER_ALPHA, PAPER_BETA
from trackwright.learning.network_training import TRACKERS, new_network, train_heads, train_whole
from trackwright.learning.recording import Recording
from trackwright.learning.takes import Picture, takes_of
from trackwright.methods.lending import lend
from trackwright.methods.network_model import model_of
from trackwright.methods.sights import blind_sights
from trackwright.methods.variant import AFFINITIES, Variant
from trackwright.pipeline.labelled import read_recordings
from trackwright.pipeline.train_network import NetworkTraining
from trackwright.tracking.engine import Engine
from trackwright.tracking.model import as_model
from trackwright.tracking.recording import follow
from trackwright.vision.appearance import describe
from trackwright.vision.architecture import Architecture
from trackwright.vision.camera_motion import CameraMotion

SEEDS, SETTINGS = range(3), NetworkTraining()
DETECTORS, SDP = ("DPM", "FRCNN", "SDP", "ACF"), ("SDP",)
FIELDS = ("MOTA", "IDF1", "HOTA", "MT", "ML", "CLR_FP", "CLR_FN", "IDSW")
LENDINGS = ("lend:embedding", "lend:boxes", "lend:embedding,boxes")
NETWORKS = {
    # name: the tracker that is simulated, alpha, beta, and what is scored on which detections
    "baseline": (None, 0, 0, {f"{name}:{form}": DETECTORS for name in TRACKERS for form in ("baseline", "seat")}),
    "tracktor": (
        "tracktor",
        PAPER_ALPHA,
        PAPER_BETA,
        dict.fromkeys(("tracktor:seat", *LENDINGS), DETECTORS)
        | {f"tracktor:{word}": SDP for word in ("dhn", *AFFINITIES[:-1])},
    ),
    "motdt": ("motdt", PAPER_ALPHA, PAPER_BETA, {"motdt:seat": DETECTORS, "motdt:dhn": SDP}),
    "L_m": ("tracktor", 0, 0, {"tracktor:seat": SDP}),
    "L_m + L_fp": ("tracktor", PAPER_ALPHA, 0, {"tracktor:seat": SDP}),
    "L_m + L_fn": ("tracktor", 0, PAPER_BETA, {"tracktor:seat": SDP}),
}


@cache
def recordings(split):
    """Each sequence under each of its detectors, with the detector's name."""
    found = []
    for recording in read_recordings([Path(os.environ["TRACKWRIGHT_DATA"], "video", split)]):
        for path in sorted(recording.source.detections.parent.glob("*.txt")):
            name = path.stem[4:].upper() or ("SDP" if recording.name.startswith("MOT17") else "MOT15")
            found.append((name, Recording.of(recording.source, recording.truth, tw.read_detections(path))))
    return found


@cache
def takes():
    network = new_network(Architecture(), True, 0)
    return takes_of([recording for _, recording in recordings("train")], network, np.random.default_rng(0))


@cache
def footage():
    """By sequence, its pictures, and by detector, its frames with their colour descriptors and their sights."""
    network, sequences = new_network(Architecture(), True, 0), defaultdict(dict)
    for detector, recording in recordings("val"):
        if detector in DETECTORS:
            sequences[recording.name][detector] = recording, list(blind_sights(recording.observations()))
    prepared = {}
    for name, runs in sequences.items():
        camera, pictures, (recording, _) = CameraMotion(), [], list(runs.values())[-1]
        for place, (_, _, boxes, image, _) in enumerate(recording.observations(with_images=True)):
            fixed = [level.half() for level in network.fixed_features(network.scaled(image))]
            pictures.append(Picture(fixed, recording.frame_size, camera.warp(image, boxes)))
            for _, frames in runs.values():
                frame, sight = frames[place]
                frames[place] = frame._replace(embeddings=describe(image, frame.detections)), sight
        prepared[name] = pictures, runs
    return prepared


def built_in(recording, frames, pictures):
    """Online, with the camera's motion."""
    steps = [
        (frame.number, (frame.detections, frame.time, frame.embeddings, picture.warp))
        for frame, picture in zip(frames, pictures, strict=True)
    ]
    return follow(Engine(as_model(None).policy, recording.fps, recording.frame_size), steps, online=True)


def results_of(network, wanted, recording, frames, sights, pictures):
    lent = None
    for way in wanted:
        name, _, words = way.partition(":")
        if name in TRACKERS:
            tracker = TRACKERS[name](network, Variant.of(words), recording.fps)
            for sight in sights:
                tracker.step(sight)
            yield way, tracker.tracks(online=True)
            continue
        if words and not lent:
            lent = list(lend(network, zip(frames, sights, strict=True)))
        mixed = [
            own._replace(
                detections=(other if "boxes" in words else own).detections,
                embeddings=(other if "embedding" in words else own).embeddings,
            )
            for own, other in zip(frames, lent or frames, strict=True)
        ]
        yield way, built_in(recording, mixed, pictures)


@torch.no_grad()
def score(network, ways):
    """One pass of the backbone's last block serves every detector and way of tracking."""
    truths, results = {}, defaultdict(dict)
    for name, (pictures, runs) in footage().items():
        maps = None
        for detector, (recording, seen) in runs.items():
            if wanted := [way for way, detectors in ways.items() if detector in detectors]:
                frames, sights = zip(*seen, strict=True)
                if network:
                    maps = maps or [network.features(picture.pixels) for picture in pictures]
                    sights = [
                        replace(sight, maps=levels, warp=picture.warp, frame_size=picture.frame_size)
                        for sight, levels, picture in zip(sights, maps, pictures, strict=True)
                    ]
                truths[name] = recording.truth
                for way, tracks in results_of(network, wanted, recording, frames, sights, pictures):
                    results[way, detector][name] = tracks
    scores = {
        key: tw.evaluate({name: truths[name] for name in tracks}, tracks).combined for key, tracks in results.items()
    }
    return {" / ".join(key): {field: values[field] for field in FIELDS} for key, values in scores.items()}


@cache
def with_heads(seed):
    network = new_network(Architecture(), True, seed)
    train_heads(network, takes(), SETTINGS.head_steps, seed)
    return network


def trained(name, seed):
    network, (method, alpha, beta, _) = deepcopy(with_heads(seed)), NETWORKS[name]
    train_whole(network, takes(), SETTINGS.steps, seed, TRACKERS.get(method), alpha, beta)
    return network


def show(saved):
    """The mean over the seeds, and for the ratios the standard deviation."""
    print(f"| Network / tracker / detections | {' | '.join(FIELDS)} |")
    for name, seeds in saved.items():
        for key in next(iter(seeds.values())):
            values = np.array([[seed[key][field] for field in FIELDS] for seed in seeds.values()])
            ratios = [f"{column.mean():.1f} ± {column.std():.1f}" for column in values.T[:3]]
            print(f"| {name} / {key} | {' | '.join(ratios + [f'{column.mean():,.0f}' for column in values.T[3:]])} |")


def main(path):
    saved = json.loads(path.read_text()) if path.exists() else {"none": {"0": score(None, {"builtin": DETECTORS})}}
    for seed, name in product(SEEDS, NETWORKS):
        if str(seed) not in saved.setdefault(name, {}):
            network = trained(name, seed)
            if name in TRACKERS and seed == SEEDS[0]:
                model_of(network, name, Variant()).save(path.with_name(f"{name}.safetensors"))
            saved[name][str(seed)] = score(network, NETWORKS[name][-1])
            path.write_text(json.dumps(saved))
    show(saved)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
