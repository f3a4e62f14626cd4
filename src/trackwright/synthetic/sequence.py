"""Save a generated scene as real data comes: a MOTChallenge sequence folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from trackwright.core.tables import Detections
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.io.formats import write_table
from trackwright.io.progress import progress
from trackwright.io.sound import Sound
from trackwright.io.video_writer import write_video
from trackwright.synthetic.detector import simulate_detections
from trackwright.synthetic.painting import paint_frames
from trackwright.synthetic.scene import Scene

SEQUENCE_FILES = INFO, TRUTH, DETECTIONS, VIDEO = "seqinfo.ini", "gt/gt.txt", "det/det.txt", "video.mp4"


def write_sequence(
    scene: Scene, folder: PathLike, detections: Detections | None = None, video: bool = True, sound: Sound | None = None
) -> Path:
    """Write `SEQUENCE_FILES` into `folder`, and return it. `detections` default to the simulated detector's."""
    folder, (width, height) = Path(folder), scene.frame_size
    if detections is None:
        rng = np.random.default_rng(0)
        detections = simulate_detections(scene.truth, scene.frame_size, scene.fps, rng, visibility=scene.visibility)
    info = {
        "name": folder.resolve().name,
        "frameRate": f"{scene.fps:g}",
        "seqLength": scene.length,
        "imWidth": width,
        "imHeight": height,
    }
    with atomic_path(folder / INFO) as temporary:
        temporary.write_text("[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in info.items()), "utf-8")
    for name, table in ((TRUTH, scene.truth), (DETECTIONS, detections)):
        write_table(replace(table, box=table.box.round(2), score=table.score.round(4)), folder / name)
    if video:
        write_video(progress(paint_frames(scene), "Painting", scene.length), folder / VIDEO, scene.fps, sound=sound)
    return folder
