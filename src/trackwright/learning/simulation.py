"""SEAT's simulation tracker: the real tracker, rolled out on a clip and marked against the ground truth."""

import numpy as np

from trackwright.core.arrays import Records
from trackwright.learning.clips import generated_clip, usual_clip, varied_clip
from trackwright.learning.lessons import Lesson, Marker, join, take
from trackwright.learning.recording import Recording
from trackwright.tracking.engine import Engine
from trackwright.tracking.rewind.window import Window
from trackwright.tracking.sweep import sweep


def lessons_of_random_clip(
    recording: Recording | None, rng: np.random.Generator, *, policy: Records, varied: bool, hindsight: bool
) -> dict[str, Lesson]:
    """Roll out on a clip of the recording, or without one on a generated scene."""
    if recording is None:
        clip = generated_clip(rng)
    else:
        clip = (varied_clip if varied or recording.detections is None else usual_clip)(recording, rng)
    return (roll_out_rewind if hindsight else roll_out)(clip, policy)


def roll_out(clip: Recording, policy: Records) -> dict[str, Lesson]:
    """A lesson for each network of the online tracker."""
    done = sweep(Engine(policy, clip.fps, clip.frame_size), clip.frames())
    marker, previous = Marker(clip), done.previous(len(clip.boxes))
    boxes = marker.boxes(done.verdicts, done.verdict_frames + 1, previous)
    seen = boxes.pop("seen")
    return {"link": marker.links(done.contests, previous), "seen": take(boxes, seen), "hidden": take(boxes, ~seen)}


def roll_out_rewind(clip: Recording, policy: Records) -> dict[str, Lesson]:
    """A lesson for each network of rewind."""
    window = Window(clip.frames(), Engine(policy, clip.fps, clip.frame_size))
    spots, _, verdicts = window.judge(0, clip.length, recorded=True)
    marker = Marker(clip)
    boxes = marker.boxes(verdicts, spots["frame"] + 1, np.ascontiguousarray(window.nodes["previous"]), hindsight=True)
    seen = boxes.pop("seen")
    joins = join([marker.joins(weighed.joins, weighed.previous) for weighed in window.rounds])
    return {"join": joins, "shown": take(boxes, seen), "filled": take(boxes, ~seen)}
