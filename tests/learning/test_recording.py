from pathlib import Path

import numpy as np

import trackwright as tw
from trackwright.io.sources import Source
from trackwright.learning.recording import Recording

SOURCE = Source("scene", Path("scene"), given_fps=10)


def table(frames):
    return tw.Tracks(frame=frames, id=1, box=np.tile([0, 0, 9, 9], (len(frames), 1)))


def test_ordinary_gaps_keep_their_frames():
    recording = Recording.of(SOURCE, table([5, 150]), table([3, 160]))
    assert (recording.length, recording.source_frames) == (160, None)
    assert (np.flatnonzero(recording.complete).tolist(), recording.boxes.frame.tolist()) == ([5, 150], [3, 160])


def test_a_stray_frame_number_does_not_make_a_recording_long():
    detections = table([1, 2, 50_000_000, 99_999_999])
    recording = Recording.of(SOURCE, table([1, 2, 50_000_000]), detections)
    assert recording.length < 500
    assert recording.source_frames[recording.boxes.frame].tolist() == detections.frame.tolist()
    assert recording.source_frames[recording.complete].tolist() == [1, 2, 50_000_000]
    assert np.diff(recording.truth.frame)[-1] > 20 * recording.fps
