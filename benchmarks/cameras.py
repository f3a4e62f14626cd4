"""Synchronisation and fusion: on generated events, on sound alone, and on views 1 and 6 of PETS09-S2L1.

python benchmarks/cameras.py [events] [sound] [hour] [pets] [--view6 TRACKS]

`pets` needs TRACKWRIGHT_DATA. It runs the default detector on view 6, for a minute or two, unless given its tracks.
"""

import argparse
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import trackwright as tw
from trackwright.io.sound import Sound
from trackwright.io.video_writer import write_video
from trackwright.scene.cameras.calibration import Pinhole, read_calibration
from trackwright.scene.demo import position_errors, true_offsets
from trackwright.scene.syncing.fusion import fuse
from trackwright.scene.syncing.paths import match_paths
from trackwright.scene.syncing.sightings import witness
from trackwright.scene.syncing.sound import SAMPLE_RATE, match_sounds, sound_print
from trackwright.scene.syncing.sync import synchronise
from trackwright.synthetic.detector import simulate_detections
from trackwright.synthetic.event import GATHERING, generate_event
from trackwright.synthetic.settings import Motion
from trackwright.synthetic.sound import make_noises, record

BLACK = np.zeros((16, 16, 3), np.uint8)
PETS_HALVES = {"video/train/PETS09-S2L1-a": 0, "video/val/PETS09-S2L1-b": 398}
"""Each half of view 1, and the frames before it."""
PETS_FPS, PETS_SIZE = 7, (768, 576)


def idf1(truth, tracks):
    return tw.evaluate(truth, tracks).combined["IDF1"]


def events(count=12):
    """Three cameras each. In every other event people stay on the plaza, and in the rest they cross it."""
    errors, metres, scores, firsts = {"sound": [], "trajectories": []}, [], [], []
    for seed in range(200, 200 + count):
        event = generate_event(seed, settings=GATHERING if seed % 2 else replace(GATHERING, motion=Motion()))
        seen, rng = [], np.random.default_rng(seed)
        for _, scene, _ in event:
            boxes = simulate_detections(scene.truth, scene.frame_size, scene.fps, rng, visibility=scene.visibility)
            camera = Pinhole(scene.camera[0], frame_size=scene.frame_size)
            seen.append(witness(tw.track(boxes, fps=scene.fps), camera, scene.fps))
        with TemporaryDirectory() as folder:
            for number, (shot, scene, sound) in enumerate(event):
                write_video([BLACK] * scene.length, f"{folder}/{number}.mp4", shot.fps, sound=sound)
            heard = np.array([view.offset for view in synchronise(folder, f"{folder}/synced").views], float)
        matches = [match_paths(seen[0].sightings, other.sightings) for other in seen[1:]]
        errors["sound"] += list((heard - true_offsets(event))[1:])
        errors["trajectories"] += list([m.seconds if m else np.nan for m in matches] - true_offsets(event)[1:])
        tracks, trajectories = fuse([view.later(start) for view, start in zip(seen, heard, strict=True)], 20)
        metres += list(position_errors(event[0].scene, trajectories))
        for filmed, alone, fused in zip(event, seen, tracks, strict=True):
            scores.append([idf1(filmed.scene.truth, table) for table in (alone.tracks, fused)])
        firsts.append(seen[0].sightings)
    for basis, seconds in errors.items():
        millis = 1000 * np.abs(seconds)
        print(
            f"By {basis}: {np.isfinite(millis).sum()} of {len(millis)} placed, "
            f"median error {np.nanmedian(millis):.0f} ms, largest {np.nanmax(millis):.0f} ms"
        )
    print("Position error: median {:.3f} m, 90% under {:.3f} m".format(*np.quantile(metres, [0.5, 0.9])))
    print("Mean IDF1 of a view: {:.1f} alone, {:.1f} fused".format(*np.mean(scores, 0)))
    wrong = [match_paths(a, b) is not None for a, b in combinations(firsts, 2)]
    print(f"Unrelated trajectories given an offset: {sum(wrong)} of {len(wrong)} pairs")


def sound(count=10):
    """Recordings of 25 s that overlap by 15 s, from microphones equally far from the noises."""

    def listen(rng, noises, place, start, seconds, hiss):
        return sound_print([record(rng, noises, np.array(place), start, seconds, SAMPLE_RATE, hiss)])

    print("| Signal to noise, dB | Placed | Wrong |")
    rng = np.random.default_rng(200)
    for decibels in (10, 0, -10, -15):
        found = []
        for _ in range(count):
            noises, hiss = make_noises(rng, 36, 9), 10 ** (-decibels / 20)
            a, b = listen(rng, noises, (0, -25, 12), 0, 25, hiss), listen(rng, noises, (25, 0, 12), 10.37, 25, hiss)
            found += [match.seconds for match in [match_sounds(a, b)] if match]
        print(f"| {decibels} | {len(found)} of {count} | {sum(abs(seconds - 10.37) > 0.04 for seconds in found)} |")
    kinds = zip(rng.uniform(2, 15, 80), rng.choice([0.2, 0.5, 1, 3], 80), rng.choice([0, 0.03, 0.3], 80), strict=True)
    strangers = [listen(rng, make_noises(rng, s, 9, often), (0, -25, 12), 0, s, hiss) for s, often, hiss in kinds]
    wrong = [match_sounds(a, b) is not None for a, b in combinations(strangers, 2)]
    print(f"Unrelated sounds given an offset: {sum(wrong)} of {len(wrong)} pairs")


def hour():
    """Two videos of an hour that overlap by ten minutes. Each step gets its own process, for its peak of memory."""
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(_write_hours, folder).result()
        print("Two hours: offset {} s (3000), in {:.0f} s and {:.0f} MB".format(*pool.submit(_timed, folder).result()))


def _write_hours(folder, rate=16_000):
    rng = np.random.default_rng(0)
    hubbub = rng.standard_normal(6600 * rate, np.float32) * rng.random(66_000, np.float32).repeat(rate // 10)
    for name, start in (("a", 0), ("b", 3000)):
        samples = hubbub[start * rate :][: 3600 * rate] + 0.5 * rng.standard_normal(3600 * rate, np.float32)
        write_video([BLACK] * 3600, f"{folder}/{name}.mp4", 1, sound=Sound(0.1 * samples, rate))


def _timed(folder):
    start = time.perf_counter()
    offset = synchronise(folder, f"{folder}/synced").views[1].offset
    return offset, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def pets(view6):
    data = Path(os.environ["TRACKWRIGHT_DATA"])
    folder = data / "cameras/PETS2009"
    video, cameras = folder / "View_006.mp4", [folder / "View_001.xml", folder / "View_006.xml"]
    six, halves = tw.read_tracks(view6) if view6 else tw.track(video, fps=PETS_FPS), []
    for name, before in PETS_HALVES.items():
        half, one = data / name, tw.track(data / name)
        with TemporaryDirectory() as output:
            views = synchronise(
                [half, video], output, cameras=cameras, tracks=[one, six], rescaled=True, fps=PETS_FPS
            ).views
            fused = tw.read_tracks(views[0].tracks)
        print(f"{name}: view 6 starts {views[1].offset * PETS_FPS + before:.2f} frames after view 1")
        print(f"  IDF1 in view 1: {idf1(half, one):.1f} alone, {idf1(half, fused):.1f} with view 6")
        scores = (idf1(half, renamed_on_return(table)) for table in (one, fused))
        print("  With a new identity for whoever leaves the picture: {:.1f} alone, {:.1f} with view 6".format(*scores))
        halves.append(replace(one, frame=one.frame + before, id=one.id + 1000 * before))

    calibrations = [read_calibration(camera, PETS_SIZE, rescaled=True) for camera in cameras]

    def offset(*tables):
        seen = (witness(table, camera, PETS_FPS).sightings for table, camera in zip(tables, calibrations, strict=True))
        return match.seconds * PETS_FPS if (match := match_paths(*seen)) else np.nan

    def trimmed(table, k):
        return replace(table, frame=table.frame - k)[table.frame > k]

    one, trims = tw.Tracks.concatenate(halves), np.arange(1, 700, 3)
    print(f"Whole videos: view 6 starts {(whole := offset(one, six)):.2f} frames after view 1")
    stretches = [offset(one[(one.frame > k) & (one.frame <= k + 100)], six) for k in range(0, 800, 100)]
    print("By each 100 frames of view 1:", *(f"{frames:.1f}" for frames in stretches))
    for name, found in {
        "start of view 1": [offset(trimmed(one, k), six) + k for k in trims],
        "start of view 6": [offset(one, trimmed(six, k)) - k for k in trims],
        "end of view 6": [offset(one, six[six.frame <= 795 - k]) for k in trims],
    }.items():
        errors = abs(np.array(found) - whole)
        print(
            f"Trimming the {name}: {np.isfinite(errors).sum()} of {len(trims)} placed, within a frame up to "
            f"{trims[np.logical_and.accumulate(errors <= 1)].max()} frames, largest error {np.nanmax(errors):.2f}"
        )
    early, late = six[six.frame < 390], six[six.frame > 410]
    print(f"Halves that do not overlap: offsets {offset(halves[0], late)} and {offset(halves[1], early)}")


def renamed_on_return(tracks):
    """As in the ground truth, where someone who is gone for a second from the picture's edge is someone else."""
    tracks = tracks[np.lexsort((tracks.frame, tracks.id))]
    margin = np.minimum(tracks.box[:, :2], PETS_SIZE - tracks.box[:, 2:]).min(1)
    left = (margin < tracks.box[:, 2] - tracks.box[:, 0])[:-1] & (np.diff(tracks.frame) > PETS_FPS)
    return replace(tracks, id=np.append(1, left | (np.diff(tracks.id) != 0)).cumsum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["events", "sound"])
    parser.add_argument("--view6", type=Path)
    options = parser.parse_args()
    for part in options.parts:
        {"events": events, "sound": sound, "hour": hour, "pets": lambda: pets(options.view6)}[part]()
