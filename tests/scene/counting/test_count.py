import json
from dataclasses import replace

import numpy as np
import pytest
from grounds import CORNERS, pixels_of, standing_at, view, walking
from hypothesis import given
from hypothesis import strategies as st

import trackwright as tw
from trackwright.scene.cameras.ground_points import fit_homography
from trackwright.scene.counting.count import count
from trackwright.scene.lift import lift

LINE = {"gate": [500, 600, 500, 200]}
ZONE = {"yard": [400, 300, 600, 500]}


def moving(xs, y=400, **more):
    return standing_at(np.column_stack(np.broadcast_arrays(xs, y)), **more)


def crossings(tracks, lines=LINE, **options):
    [figures] = count(tracks, lines=lines, **options).lines.values()
    return figures["forward"], figures["backward"]


def test_classes_of_one_name_are_counted_together():
    parts = [moving(np.arange(303, 700, 10), identity=n, class_id=n, class_names={1: "car", 2: "car"}) for n in (1, 2)]
    classes = count(tw.Tracks.concatenate(parts), lines=LINE).lines["gate"]["classes"]
    assert classes == {"car": {"forward": 2, "backward": 0}}


def test_crossings_have_a_direction_a_class_and_a_frame():
    across = np.arange(303, 700, 10)
    names = {"class_names": {0: "person", 2: "car"}}
    tracks = tw.Tracks.concatenate([moving(across, **names), moving(across[::-1], identity=2, class_id=2)])
    counts = count(tracks, lines=LINE)
    assert counts.lines["gate"] == {
        "forward": 1,
        "backward": 1,
        "forward_is": "right",
        "classes": {"person": {"forward": 1, "backward": 0}, "car": {"forward": 0, "backward": 1}},
    }
    assert counts.crossings["gate"].tolist() == [(21, 1, 0, True), (21, 2, 2, False)]


@pytest.mark.parametrize("fps", [1, 7, 30, None])
@pytest.mark.parametrize("frame", [0, 1, 10, 18, 19])
def test_a_flicker_of_one_frame_is_no_crossing_and_no_visit(frame, fps):
    xs = np.full(20, 380.0)
    xs[frame] = 550
    counts = count(moving(xs), lines=LINE, zones=ZONE, fps=fps)
    assert (len(counts.crossings["gate"]), len(counts.visits["yard"])) == (0, 0)


def test_a_flicker_is_no_crossing_on_the_ground_either():
    ground = np.tile([-0.1, 5], (40, 1))
    ground[20, 0] = 3
    assert crossings(walking(ground), [[0, 0, 0, 9]], camera=view(), fps=7) == (0, 0)


def test_passing_beyond_the_end_is_no_crossing():
    assert crossings(moving(np.arange(300, 700, 10), y=190)) == (0, 0)
    there, back = np.arange(300, 700, 10), np.arange(700, 300, -10)
    assert crossings(moving(np.r_[there, back], y=np.repeat([400, 150], 40))) == (1, 0)


@pytest.mark.parametrize("jitter", [1, 4, 15])
def test_lingering_on_the_line_counts_once(jitter):
    xs = np.r_[np.arange(300, 500, 5), np.full(2000, 500), np.arange(500, 700, 5)]
    tracks = moving(xs + np.random.default_rng(0).normal(0, jitter, len(xs)))
    assert crossings(tracks, fps=30) == (1, 0)
    assert count(tracks, zones=[[500, 0, 900, 700]], fps=30).zones["zone 1"]["visits"] == 1
    assert crossings(tracks, fps=30, margin=0) != (1, 0)


def test_fast_objects_gaps_and_narrow_zones_are_counted():
    assert crossings(moving([300, 700])) == crossings(moving([0, 200, 400, 600])) == (1, 0)
    assert crossings(moving([300, 310, 320, 700, 710, 720], frames=[1, 2, 3, 50, 51, 52])) == (1, 0)
    assert crossings(moving(np.r_[300:700:10, 700:300:-10]), fps=30) == (1, 1)
    assert count(moving(np.arange(301, 700, 3)), zones=[[500, 0, 506, 700]], fps=30).zones["zone 1"]["visits"] == 1


def test_one_track_does_not_run_on_into_the_next():
    assert crossings(tw.Tracks.concatenate([moving([300] * 9), moving([700] * 9, identity=2)])) == (0, 0)


def test_occupancy_and_dwell_time():
    passing, staying = moving(np.arange(305, 700, 10)), moving([500] * 10, identity=2, frames=np.r_[21:26, 46:51])
    counts = count(tw.Tracks.concatenate([passing, staying]), zones=ZONE, fps=10)
    assert counts.occupancy("yard").tolist() == [0] * 10 + [1] * 10 + [2] * 10 + [1] * 20
    expected = {"visits": 2, "objects": 2, "peak_occupancy": 2, "mean_occupancy": 1, "mean_dwell_seconds": 2.5}
    assert expected.items() <= counts.zones["yard"].items()
    unknown = count(passing, zones=ZONE).zones["yard"]
    assert (unknown["max_dwell_seconds"], unknown["max_dwell_frames"]) == (None, 20)


def test_a_hollow_in_a_zone_is_outside_it():
    horseshoe = [[300, 300], [400, 300], [400, 450], [600, 450], [600, 300], [700, 300], [700, 500], [300, 500]]
    visits = count(moving(np.arange(205, 800, 10)), zones=[horseshoe]).visits["zone 1"]
    assert visits[["frame", "last_frame"]].tolist() == [(11, 20), (41, 50)]


@given(st.lists(st.integers(300, 700), max_size=40))
def test_crossings_of_a_long_line_alternate_and_add_up_to_the_change_of_side(xs):
    forward = count(moving([100] * 9 + xs + [900] * 9), lines=LINE, fps=10).crossings["gate"]["forward"].tolist()
    assert forward == [True, False] * (len(forward) // 2) + [True]


def test_metres_from_a_camera_or_from_trajectories(tmp_path):
    tracks = walking(np.linspace([-5, 4], [5, 4], 200), jitter=2)
    lift(tracks, view(), fps=20).save(tmp_path / "out.csv")
    shapes = {"lines": [[0, 0, 0, 8]], "zones": [[-1, 0, 1, 8]]}
    for counts in count(tracks, camera=view(), fps=20, **shapes), count(tmp_path / "out.csv", **shapes):
        assert (counts.unit, counts.lines["line 1"]["forward"], counts.forward_is["line 1"]) == ("metres", 1, "+x")
        assert counts.zones["zone 1"]["mean_dwell_seconds"] == pytest.approx(2, abs=0.1)


def test_marks_count_alike_in_pixels_and_on_any_map(request):
    marks = request.path.parents[1] / "version1.marks.json"
    tracks = walking(np.linspace([-5, 4], [5, 4], 250))
    mirrored = fit_homography(pixels_of(CORNERS), CORNERS * [1, -1])
    lifted = replace(lift(tracks, marks), time=np.nan)
    for given_, camera in (tracks, None), (tracks, marks), (tracks, mirrored), (lifted, None):
        counts = count(given_, marks=marks, camera=camera)
        assert (counts.lines["gate"]["forward"], counts.lines["gate"]["backward"]) == (1, 0)
        assert counts.zones["yard"]["mean_dwell_seconds"] == pytest.approx(6, abs=0.05)


@pytest.mark.parametrize(
    ("document", "camera", "cause"),
    [
        ({"unit": "metres"}, None, "Give --camera"),
        ({"frame_size": [640, 360]}, view(), "--rescaled"),
        ({}, view(), "reaches the horizon"),
        ({}, view(frames=np.array([1])), "camera moves"),
    ],
)
def test_marks_that_do_not_fit_are_refused(tmp_path, document, camera, cause):
    (tmp_path / "m.json").write_text(json.dumps(document | {"lines": [{"name": "a", "points": [[9, 9], [9, 300]]}]}))
    with pytest.raises(tw.InputError, match=cause):
        count(moving([300]), marks=tmp_path / "m.json", camera=camera)


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({}, "nothing to count"),
        ({"lines": [[1, 2, 3]]}, "pairs of numbers"),
        ({"lines": [[1, 2, 1, 2]]}, "two different ends"),
        ({"lines": [[1, 2, 1, np.nan]]}, "not finite"),
        ({"zones": [[0, 0, 1, 1, 2, 2]]}, "no area"),
        ({"zones": [[1, 1]]}, "no area"),
        ({"zones": [[0, 0, 9, 0, 0, 9, 9, 9]]}, "crosses itself"),
    ],
)
def test_degenerate_shapes_are_refused(shapes, cause):
    with pytest.raises(tw.InputError, match=cause):
        count(moving([300]), **shapes)


def test_no_tracks_count_as_nothing():
    counts = count(moving([]), lines=LINE, zones=ZONE, fps=5)
    assert counts.lines["gate"]["forward"] == counts.zones["yard"]["mean_dwell_seconds"] == 0
