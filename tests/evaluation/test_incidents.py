import numpy as np
import pytest

import trackwright as tw
from trackwright.evaluation.incidents import worst_incidents


def followed_by(*tracks, false_frames=()):
    """The matches of one still object with each frame's track, where 0 is none."""
    frames, tracks = np.arange(1, len(tracks) + 1), np.array(tracks)
    boxes = np.tile([0, 0, 10, 10], (len(frames), 1))
    found = tw.Tracks(frame=frames, id=tracks, box=boxes)[tracks > 0]
    false = tw.Tracks(frame=list(false_frames), id=99, box=boxes[: len(false_frames)] + 50)
    truth = tw.Tracks(frame=frames, id=1, box=boxes)
    return tw.evaluate(truth, tw.Tracks.concatenate([found, false])).matches["sequence"]


def brief(incidents):
    return [(incident.kind, incident.damage, [view.frame for view in incident.views]) for incident in incidents]


def test_a_run_of_errors_is_one_incident_seen_in_its_middle():
    incidents = worst_incidents(followed_by(1, 0, 1, 0, 0, 0, 1, false_frames=[1, 2]), 9)
    assert brief(incidents) == [("miss", 3, [5]), ("false_positive", 2, [2]), ("miss", 1, [2])]
    assert (incidents[0].first_frame, incidents[0].last_frame) == (4, 6)


@pytest.mark.parametrize(
    ("tracks", "expected"),
    [
        ((1, 1, 1, 2, 2), [("switch", 2, [3, 4])]),
        ((1, 1, 2, 2, 2), [("switch", 2, [2, 3])]),
        ((1, 1, 1, 1, 2, 2, 1, 1, 1), [("switch", 2, [4, 5]), ("switch", 1, [6, 7])]),
        ((1, 1, 1, 1, 2, 3, 3, 3), [("switch", 3, [5, 6]), ("switch", 1, [4, 5])]),
    ],
)
def test_a_switch_costs_the_boxes_that_it_parts_from_the_main_track(tracks, expected):
    assert brief(worst_incidents(followed_by(*tracks), 9)) == expected


def test_long_misses_do_not_hide_a_switch():
    incidents = worst_incidents(followed_by(0, 0, 0, 1, 0, 0, 2), 2)
    assert brief(incidents) == [("miss", 3, [2]), ("switch", 1, [4, 7])]


@pytest.mark.parametrize("seed", range(5))
def test_the_incidents_account_for_every_error(seed):
    rng = np.random.default_rng(seed)
    frames, objects = np.divmod(np.arange(4, 200), 4)
    truth = tw.Tracks(frame=frames, id=objects, box=np.outer(objects, [20, 0, 20, 0]) + np.array([0, 0, 10, 10]))
    ids = objects + 4 * (rng.random(len(truth)) < 0.2)
    tracks = tw.Tracks(frame=frames, id=ids, box=truth.box + rng.normal(0, 1.5, truth.box.shape))
    scores = tw.evaluate(truth, tracks[rng.random(len(tracks)) < 0.8])
    incidents = worst_incidents(scores.matches["sequence"], 1000)
    for kind, field in (("miss", "CLR_FN"), ("false_positive", "CLR_FP")):
        assert sum(incident.damage for incident in incidents if incident.kind == kind) == scores.combined[field]
    assert sum(incident.kind == "switch" for incident in incidents) == scores.combined["IDSW"]
