"""The files that the manual's examples speak of, made from generated scenes, and a stand-in for the detector."""

import shutil
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from events import small_event

import trackwright as tw
from trackwright.io.footage import open_footage
from trackwright.io.formats import write_table
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cameras.opencv_file import write_opencv_calibration
from trackwright.scene.cloud import Cloud, write_ply
from trackwright.synthetic.event import GATHERING, Shot, generate_event
from trackwright.synthetic.sequence import write_sequence
from trackwright.synthetic.settings import View
from trackwright.vision.detector.network import Framing, Network

POINTS = "u,v,x,y\n100,340,0,0\n540,340,8,0\n480,140,8,10\n160,140,0,10\n"
_VIEW = View(tilt_degrees=35, field_degrees=60, width=11)
_SHOTS = {
    "walk": Shot(seconds=2.5, fps=10, view=replace(_VIEW, speed=1.6, pan=0.12, pan_seconds=2)),
    "balcony": Shot(seconds=2.5, fps=10, bearing_degrees=14, view=_VIEW),
}
_THUMBNAIL = Framing((32, 18))


class Files:
    """Makes each file once, in `store`, and copies it into the working folder when an example names it."""

    def __init__(self, store):
        self.store, self.thumbnails, self.boxes = store, [], []
        self.sequence = cache(self._sequence)
        self.detector = Network(self._recognise, _THUMBNAIL, dict(enumerate(["person", "car", "truck"])))

    def provide(self, example):
        words = set(example.replace('"', " ").replace("/ ", " ").split())
        for name, make in self._makers().items():
            if name in words and not Path(name).exists():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                make(name)

    def _makers(self):
        def copy(scene, part=""):
            return lambda name: (shutil.copy if part else shutil.copytree)(self.sequence(scene) / part, name)

        def tracks(name):
            write_table(tw.track(self.sequence("balcony") / "det/det.txt"), name, frame_size=(640, 360))

        def inside(name, make, folder):
            Path(folder).mkdir()
            make(f"{folder}/{name}")

        def labels(name):
            Path(name).write_text("0 0.5 0.5 0.1 0.3 0.9\n")

        videos = {"clip": "balcony", "late": "balcony"} | {name: name for name in ("walk", "balcony", "left", "right")}
        return {
            **{f"{name}.mp4": copy(scene, "video.mp4") for name, scene in videos.items()},
            **{f"{name}.yml": copy(name, "camera.yml") for name in ("left", "right")},
            **dict.fromkeys(["labelled", "sequence"], copy("balcony")),
            **dict.fromkeys(["detections.txt", "boxes.txt"], copy("balcony", "det/det.txt")),
            **dict.fromkeys(["tracks.txt", "tracks.csv", "tracks.xml", "mended.csv"], tracks),
            **dict.fromkeys(["results", "before", "after"], partial(inside, "plaza.txt", tracks)),
            "gt.txt": copy("balcony", "gt/gt.txt"),
            "MOT17/train": partial(inside, "plaza", copy("balcony")),
            "recordings": partial(inside, "gate.mp4", copy("balcony", "video.mp4")),
            "runs/labels": partial(inside, "clip_1.txt", labels),
            "points.csv": lambda name: Path(name).write_text(POINTS),
            "paths.csv": self._paths,
            "scan.ply": lambda name: write_ply(Path(name), Cloud(np.eye(3), np.zeros((3, 3), np.uint8))),
            "yolo.onnx": lambda name: Path(name).touch(),
        }

    def _paths(self, name):
        (self.store / "points.csv").write_text(POINTS)
        sequence = self.sequence("balcony")
        tw.lift(tw.track(sequence), self.store / "points.csv", source=sequence).save(name)

    def _sequence(self, name):
        if name in _SHOTS:
            event = generate_event(3, list(_SHOTS.values()), replace(GATHERING, frame_size=(640, 360), objects=8))
            _, scene, sound = event[list(_SHOTS).index(name)]
        else:
            _, scene, sound = small_event()[["left", "right"].index(name)]
        folder = write_sequence(scene, self.store / name, sound=sound)
        write_opencv_calibration(Pinhole(scene.camera[0], frame_size=scene.frame_size), folder / "camera.yml")
        for number, _, image in open_footage(folder / "video.mp4"):
            boxes = scene.truth.box[scene.truth.frame == number] / np.tile(scene.frame_size, 2)
            self.thumbnails.append(_THUMBNAIL.pixels(image))
            self.boxes.append(np.column_stack([boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes))]))
        return folder

    def _recognise(self, pixels):
        """The true boxes of the generated frame that looks most like each picture."""
        return [self.boxes[np.argmin([cv2.norm(known - each) for known in self.thumbnails])] for each in pixels]
