from dataclasses import replace

import numpy as np
import pytest
from footage import FPS, SIZE, busy_scene, frames_of, hota, run

import trackwright as tw
from trackwright.learning.events import Ledger
from trackwright.tracking.rewind import rewinder
from trackwright.tracking.rewind.odds import link_odds


def score(tracks, seconds=8.0):
    return tw.evaluate(busy_scene(seconds)[0].truth, tracks).combined


def test_hindsight_beats_tracking_online():
    online, rewound = (score(tw.track(busy_scene(30.0)[1], fps=FPS, online=mode), 30.0) for mode in (True, False))
    assert rewound["HOTA"] > online["HOTA"] + 1
    assert rewound["IDSW"] <= online["IDSW"]


def test_a_short_gap_is_filled_and_marked_and_the_first_frame_is_recovered():
    numbers = np.array([n for n in range(10, 80) if not 40 < n < 44])
    late = tw.Detections(frame=numbers, box=np.outer(numbers, [4, 0, 4, 0]) + np.array([0, 100, 50, 220]), score=0.9)
    tracks = tw.track(late)
    assert {10, 41, 42, 43} <= set(tracks.frame)
    assert (tracks.filled == ~np.isin(tracks.frame, numbers)).all()
    assert (tracks.detection_index[tracks.filled] == -1).all()
    assert tracks.box[tracks.frame == 42, 0] == pytest.approx(168, abs=3)


def test_short_windows_track_as_well_as_one_long_one(monkeypatch):
    detections = busy_scene(60.0)[1]
    whole = tw.track(detections, fps=FPS)
    monkeypatch.setattr(rewinder, "_BOXES_A_WINDOW", 100)
    pieced = tw.track(detections, fps=FPS)
    assert len(set(zip(pieced.frame, pieced.id, strict=True))) == len(pieced)
    assert not np.array_equal(pieced.box, whole.box)
    assert score(pieced, 60.0)["HOTA"] > score(whole, 60.0)["HOTA"] - 1.5


def test_a_delay_answers_late_and_better():
    tracker = tw.Tracker(FPS, SIZE, delay=1.0)
    assert not any(len(tracker.update(rows)) for rows in frames_of()[: tracker.lag])
    delayed = run(frames_of(), delay=1.0)
    assert len(delayed) == len(frames_of())
    assert hota(delayed) > hota(run(frames_of()))


def test_a_delayed_tracker_holds_a_bounded_number_of_frames():
    tracker, sizes = tw.Tracker(FPS, SIZE, delay=2.0), []
    for n, rows in enumerate(frames_of(60.0)):
        tracker.update(rows)
        if n % 300 == 299:
            sizes.append(len(tracker.__getstate__()[0]))
    assert max(sizes) < 1.15 * sizes[0]


def test_links_of_low_confidence_are_the_wrong_ones():
    scene, detections = busy_scene(60.0)
    sparse = detections[detections.frame % 12 == 0]
    tracks = tw.track(replace(sparse, frame=sparse.frame // 12), fps=FPS / 12)
    tracks = replace(tracks, frame=tracks.frame * 12)[~tracks.filled]
    order = np.lexsort((tracks.frame, tracks.id))
    objects, confidence = Ledger(scene.truth, tracks).identities[order], tracks.link_confidence[order]
    assert np.isnan(confidence).sum() == len(set(tracks.id))
    known = ~np.isnan(confidence[1:]) & (objects[1:] >= 0) & (objects[:-1] >= 0)
    right, confidence = (objects[1:] == objects[:-1])[known], confidence[1:][known]
    assert right.mean() == pytest.approx(confidence.mean(), abs=0.03)
    assert right[confidence > 0.99].mean() > 0.99
    assert 1 - confidence[~right].mean() > 3 * (1 - confidence[right].mean())


def test_link_odds_lists_the_links_made_and_their_rivals(monkeypatch):
    monkeypatch.setattr(rewinder, "_BOXES_A_WINDOW", 100)
    scene, detections = busy_scene(30.0)
    odds, objects = link_odds(detections, FPS, SIZE), Ledger(scene.truth, detections).identities
    assert (detections.frame[odds.previous] < detections.frame[odds.detection]).all()
    assert len(set(odds.detection[odds.chosen])) == odds.chosen.sum() > 0.8 * len(detections)
    assert (objects[odds.previous] == objects[odds.detection])[odds.chosen].mean() > 0.95
    assert odds.probability[~odds.chosen].mean() < 0.3
