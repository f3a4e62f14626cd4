"""The experiments of Rewind to Track, on the data under TRACKWRIGHT_DATA.

    python benchmarks/rewind_paper.py table     the validation table, and the convergence plot in docs/
    python benchmarks/rewind_paper.py builtin   only the table's rows for the built-in tracker
    python benchmarks/rewind_paper.py speed     frames a second of `mdp` at 640 x 480, decoding included
    python benchmarks/rewind_paper.py weights   rebuild the default weights of `mdp`

Times are processor time, on one thread.
"""

import argparse
import os
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import trackwright as tw
from trackwright.io.sources import find_source
from trackwright.learning.apprenticeship import Progress, train_mdp
from trackwright.learning.recording import Recording
from trackwright.methods import track_frames
from trackwright.methods.mdp.policies import DEFAULT_FILE
from trackwright.methods.mdp.tracker import GROUP_LENGTH, track_mdp
from trackwright.vision.appearance import describe

PLOT = Path(__file__).parents[1] / "docs" / "mdp-convergence.png"
STADTMITTE, RUNDLE_6 = "video/train/TUD-Stadtmitte/det/det-acf.txt", "mot15/ADL-Rundle-6/det/det.txt"
CAMPUS, SUNNYDAY = "video/val/TUD-Campus/det/det-acf.txt", "video/val/ETH-Sunnyday/det/det-acf.txt"
TRAINED_ON = {
    CAMPUS: STADTMITTE,
    SUNNYDAY: STADTMITTE,
    "mot15/ADL-Rundle-8/det/det.txt": RUNDLE_6,
    "mot15/Venice-2/det/det.txt": RUNDLE_6,
    "mot15/KITTI-17/det/det.txt": "mot15/KITTI-13/det/det.txt",
}
ROWS = "Online MDP", "LP2D", "Polling, re-identification", "Parallel online", "Parallel mixed"
TRAINING = (True, False, 0), None, (True, True, 0), (False, True, 0), (False, True, GROUP_LENGTH)
"""For each row: polling, re-identification, and the length of a group."""
FIELDS = "MOTA", "MOTP", "MT", "PT", "ML", "IDSW"
PAPER = {
    "TUD-Campus": "51.5 72.0 1 7 0 13, 32.0 72.5 0 6 2 10, 54.9 72.7 3 5 0 6, 55.7 72.4 3 4 1 11, 57.6 71.6 3 5 0 5",
    "ETH-Sunnyday": "35.8 77.4 5 13 12 59, 32.1 77.0 2 13 15 34, 47.7 76.7 8 12 10 33, 49.1 76.3 5 13 13 17, "
    "51.1 76.7 8 12 10 16",
    "ADL-Rundle-8": "19.5 72.7 6 13 9 28, 1.8 73.1 2 17 9 194, 14.8 72.6 5 14 9 44, 15.2 72.1 6 14 8 114, "
    "16.0 72.8 6 13 9 42",
    "Venice-2": "32.2 74.2 6 15 5 50, 4.3 74.2 2 19 5 493, 31.2 74.6 4 17 5 38, 33.2 74.1 6 14 6 40, "
    "34.9 74.4 7 15 4 37",
    "KITTI-17": "62.2 72.0 1 8 0 2, 33.1 73.2 0 4 5 9, 62.9 71.7 1 8 0 3, 62.9 71.8 1 8 0 3, 63.9 72.8 2 6 0 1",
}
"""The paper's `FIELDS` for each of the `ROWS`."""

DEFAULT_WITH_PIXELS = (
    STADTMITTE,
    "video/train/PETS09-S2L1-a/det/det.txt",
    "video/train/MOT17-09-a/det/det.txt",
    "video/train/MOT17-11-a/det/det-dpm.txt",
)
DEFAULT_WITHOUT_PIXELS = (
    "boxes/dancetrack/train/dancetrack0004/det/det.txt",
    "boxes/kitti-car/train/KITTI-0005/det/det.txt",
    "boxes/mot15-frcnn/train/ETH-Bahnhof/det/det.txt",
    "boxes/mot17-frcnn/train/MOT17-13-a/det/det.txt",
)
DEFAULT_FRAMES = 200


@cache
def recording(detections: str) -> Recording:
    path = Path(os.environ["TRACKWRIGHT_DATA"], detections)
    source = find_source(path.parents[1])
    return Recording.of(source, tw.read_truth(source.truth), tw.read_detections(path))


@cache
def trained(detections: str, polling: bool, reidentify: bool, length: int) -> tuple[tw.Model, list[Progress], list]:
    """The model, and the progress and the time at each of its reports."""
    lesson = recording(detections)
    if not reidentify and not lesson.source.footage:
        return trained(detections, polling, True, length)
    history, seconds, start = [], [], time.process_time()

    def report(progress: Progress) -> None:
        history.append(progress)
        seconds.append(time.process_time() - start)

    model = train_mdp([lesson], polling=polling, reidentify=reidentify, group_length=length, report=report)
    return model, history, seconds


def print_row(test: Recording, method: str, tracks: tw.Tracks, paper: str = "") -> None:
    scores = tw.evaluate(test.truth, tracks, "MOT15").combined
    cells = [f"{scores[field]:.{int(field.startswith('MOT'))}f}" for field in FIELDS]
    if paper:
        cells = [f"{ours} ({theirs})" for ours, theirs in zip(cells, paper.split(), strict=True)]
    print(f"| {test.name}", method, *cells, f"{scores['HOTA']:.1f} |", sep=" | ", flush=True)


def print_rows(papers_methods: bool) -> None:
    print("| Sequence | Method |", *(f"{field} |" for field in FIELDS), "HOTA |\n" + "|---" * 9 + "|")
    for name, training in TRAINED_ON.items():
        test = recording(name)
        frames, about = list(test.observations(with_images=True)), {"fps": test.fps, "frame_size": test.frame_size}
        rows = zip(ROWS, TRAINING, PAPER[test.name].split(","), strict=True) if papers_methods else ()
        for row, how, paper in rows:
            if how is None:
                tracks = track_frames(frames, **about, method="lp2d")
            else:
                tracks = track_mdp(frames, **about, model=trained(training, *how)[0], group_length=how[2])
            print_row(test, row, tracks, paper)
        if not papers_methods:
            print_row(test, "Built-in", track_frames(frames, **about))


def plot_convergence() -> None:
    """Polling is drawn to the end of its first pass."""
    from matplotlib.figure import Figure

    figure = Figure((8, 5), layout="constrained")
    print("\n| Training sequence | Form | Followed to the end | Refits | Agent steps | Seconds |\n" + "|---" * 6 + "|")
    for name, panels in zip((STADTMITTE, RUNDLE_6), figure.subplots(2, 2, sharey=True), strict=True):
        for form, polling in (("Parallel", False), ("Polling", True)):
            _, history, seconds = trained(name, polling, True, 0)
            refits, steps, finished = np.transpose(history)
            end = np.argmax(np.diff(finished, append=-1) < 0)
            figures = f"{finished[end]:.0%}", f"{refits[end]:.0f}", f"{steps[end]:,.0f}", f"{seconds[end]:.1f} |"
            print(f"| {recording(name).name}", form, *figures, sep=" | ")
            for panel, along, label in zip(panels, (refits, seconds), ("Refits", "Seconds"), strict=True):
                panel.step([0, *along[: end + 1]], [0, *finished[: end + 1]], where="post", label=form)
                panel.set(xlabel=label, title=recording(name).name, ylim=(0, 1.05))
        panels[0].set_ylabel("Identities followed to the end")
    panels[1].legend(loc="lower right")
    figure.savefig(PLOT, dpi=100, metadata={"Software": None})


def table() -> None:
    train_mdp([recording(STADTMITTE).part(np.arange(1, 21))])  # So that no timing includes imports or compiling.
    print_rows(papers_methods=True)
    plot_convergence()


def speed() -> None:
    print("| Sequence | Online | Mixed |\n|---|---|---|")
    for test in map(recording, (CAMPUS, SUNNYDAY)):
        tw.track(test.source.path, test.boxes[:20], method="mdp", online=True)
        rates = []
        for online in (True, False):
            start = time.process_time()
            tw.track(test.source.path, test.boxes, method="mdp", online=online)
            rates.append(test.length / (time.process_time() - start))
        print(f"| {test.name} | {rates[0]:.0f} | {rates[1]:.0f} |")


def weights() -> None:
    """Recordings with pixels are shown twice more, as looks and as boxes alone, to train every kind of evidence."""
    lessons = []
    for name in DEFAULT_WITH_PIXELS + DEFAULT_WITHOUT_PIXELS:
        whole = recording(name)
        part = whole.part(np.arange(1, min(whole.length, DEFAULT_FRAMES) + 1))
        lessons.append(part)
        if name in DEFAULT_WITH_PIXELS:
            looks = np.concatenate(
                [describe(frame.image, frame.detections) for frame in part.observations(with_images=True)]
            )
            lessons += [replace(part, source=None, looks=looks), replace(part, source=None)]
    train_mdp(lessons).save(DEFAULT_FILE)


if __name__ == "__main__":
    jobs = {"table": table, "builtin": lambda: print_rows(papers_methods=False), "speed": speed, "weights": weights}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    cv2.setNumThreads(1)
    jobs[parser.parse_args().job]()
