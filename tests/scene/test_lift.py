import numpy as np
import pytest
from grounds import pixels_of, standing_at, view, walking

import trackwright as tw
from trackwright.core.boxes import paired_iou
from trackwright.scene.lift import lift
from trackwright.scene.trajectories import Trajectories, Unplaced, read_trajectories

STROLL = np.linspace([-5, 0], [5, 10], 251)
"""14.14 m in 10 s at 25 frames a second."""


def test_steady_motion_is_kept_exactly_also_through_gaps_and_in_any_order_of_rows():
    other = walking(STROLL[::-1], identity=2)
    tracks = tw.Tracks.concatenate([walking(STROLL)[np.r_[:80, 120:251]], other])
    order = np.random.default_rng(0).permutation(len(tracks))
    found = lift(tracks[order], view(), fps=25)[order.argsort()]
    assert np.allclose(found.position[:, :2], np.vstack([STROLL[:80], STROLL[120:], STROLL[::-1]]), atol=1e-3)
    assert np.allclose(found.speed, 2**0.5, atol=0.01)
    assert np.allclose(found.distance, 2**0.5 * found.time, atol=0.01)


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_jitter_adds_no_distance(fps):
    turn = np.linspace(0, 2 * np.pi, 20 * fps)
    circle = np.column_stack([4 * np.cos(turn), 5 + 4 * np.sin(turn)])
    assert lift(walking(circle, jitter=3), view(), fps=fps).distance[-1] == pytest.approx(8 * np.pi, rel=0.03)
    still = lift(walking(np.tile([0, 5], (60 * fps, 1)), jitter=3), view(), fps=fps)
    assert still.distance[-1] < 1
    assert np.median(still.speed) < 0.02


def test_a_slow_walk_is_not_taken_for_jitter():
    found = lift(walking(np.linspace([-3, 5], [3, 5], 1500), jitter=3), view(), fps=25)
    assert found.distance[-1] == pytest.approx(6, rel=0.05)


def test_one_wrong_box_does_not_bend_the_path():
    tracks = walking(STROLL)
    tracks.box[100, 3] -= 60
    assert np.abs(lift(tracks, view(), fps=25).position[:, :2] - STROLL).max() < 0.05


def test_cut_off_feet_and_the_horizon_are_marked_and_not_guessed():
    tracks = standing_at([[600, 500], [600, 720], [600, 108], [20, 500], [-30, 500], [600, 500]])
    found = lift(tracks, view(), fps=25)
    assert found.unplaced.tolist() == [0, Unplaced.EDGE, Unplaced.HORIZON, Unplaced.EDGE, Unplaced.EDGE, 0]
    assert np.isnan(np.column_stack([found.position, found.speed, found.distance])[1:5]).all()
    assert found.distance[-1] == pytest.approx(0)


def test_from_overhead_the_centre_stands_for_the_object():
    found = lift(standing_at(pixels_of(STROLL) + np.array([0, 50])), view(), fps=25, overhead=True)
    assert np.allclose(found.position[:, :2], STROLL, atol=1e-3)


def test_an_unknown_rate_gives_no_speed(caplog):
    found = lift(walking(STROLL), view())
    assert np.isnan([found.time, found.speed]).all()
    assert found.distance[-1] == pytest.approx(14.14, abs=0.01)
    assert "--fps" in caplog.text


def test_uneven_times_give_the_true_speed():
    times = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.08, 100))
    assert np.allclose(lift(walking(np.outer(times, [0, 2])), view(), times=times).speed, 2, atol=0.02)


def test_boxes_of_larger_footage_betray_the_wrong_calibration():
    with pytest.raises(tw.InputError, match=r"1280x720.*--rescaled"):
        lift(standing_at(pixels_of(STROLL) * 2), view())


@pytest.mark.parametrize("rows", range(5))
def test_tracks_of_few_boxes_or_none(rows, tmp_path):
    lift(walking(STROLL)[:rows], view(), fps=25).save(tmp_path / "out.csv")
    assert np.allclose(read_trajectories(tmp_path / "out.csv").position[:, :2], STROLL[:rows], atol=1e-3)


def test_trajectories_survive_their_file(tmp_path):
    tracks = standing_at([[600, 500], [600, 720], [610, 500]], class_id=3, class_names={3: '=1+1, "é"'})
    (found := lift(tracks, view(), fps=25)).save(tmp_path / "out.csv")
    header, _, cut_off, _ = (tmp_path / "out.csv").read_text().splitlines()
    assert header.startswith("frame,id,x,y,z,")
    assert cut_off.startswith("2,1,,,,0.04,,,3,\"'=1")
    again = read_trajectories(tmp_path / "out.csv")
    assert all(
        np.allclose(again.columns()[key], one, atol=1e-5, equal_nan=True) for key, one in found.columns().items()
    )
    assert Trajectories.concatenate([again, again[0]]).class_names == tracks.class_names


def test_trajectories_from_elsewhere_need_four_columns_and_boxes_are_not_taken_for_them(tmp_path):
    (path := tmp_path / "a.csv").write_text("Frame;Track ID;X (m);Y (m)\n1;7;0,5;2\n")
    assert read_trajectories(path).position.tolist() == [[0.5, 2, 0]]
    path.write_text("frame,id,x,y,class_name\n1,7,\u22122,1,a\n2,7,\u22121.286,1,a\n", "utf-8")
    assert read_trajectories(path).x.tolist() == [-2, -1.286]
    path.write_text("frame,id,x,y,w,h\n1,7,5,2,3,3\n")
    with pytest.raises(tw.InputError, match="scene lift"):
        read_trajectories(path)
    path.write_text("frame,id,x,y\n1,7,5,2\n1,7,5,3\n")
    with pytest.raises(tw.InputError, match="line 2 and line 3"):
        read_trajectories(path)


@pytest.mark.parametrize("header", ["frame_id,tracker_id,x_m,y_m", "frame,object id,World X [metres],World Y [metres]"])
def test_trajectories_under_other_names(tmp_path, header):
    (path := tmp_path / "a.csv").write_text(f"{header}\r1,7,0.5,2\r")
    assert read_trajectories(path).position.tolist() == [[0.5, 2, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,id,x (cm),y (cm)\n1,7,5,2", r"'x \(cm\)' has another unit"),
        ("frame,id,x_px,y_px\n1,7,5,2", "another unit"),
        ("frame,id,x,y,time [ms]\n1,7,5,2,40", "another unit"),
        ("frame,id,lon,lat\n1,7,8.54,47.38", "not in degrees"),
        ("frame,id,x,y\n1,7,5,2\n2,7,inf,2", "line 3: x is infinite"),
    ],
)
def test_trajectories_that_are_not_in_metres_and_seconds_are_refused(tmp_path, text, cause):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(tw.InputError, match=cause):
        tw.count(path, lines=[[0, 0, 1, 1]])


def test_a_sequences_own_truth_knows_its_rate_in_any_letter_case(tmp_path):
    (tmp_path / "GT").mkdir()
    (tmp_path / "SeqInfo.INI").write_text("frameRate=25\nimWidth=1280\nimHeight=720\n")
    walking(STROLL).save(tmp_path / "GT/GT.txt")
    assert np.allclose(lift(tmp_path / "GT/GT.txt", view()).speed, 2**0.5, atol=0.01)


def test_pets_lies_near_its_world_coordinates(data):
    sequence, camera = data / "mot15/PETS09-S2L1", data / "cameras/PETS2009/View_001.xml"
    truth, world = tw.read_truth(sequence / "gt/gt.txt"), np.loadtxt(sequence / "gt/gt.txt", delimiter=",")[:, 7:9]
    found = lift(sequence / "gt/gt.txt", camera)
    assert found.placed.mean() > 0.98
    assert np.nanmedian(np.hypot(*(found.position[:, :2] - world).T)) < 0.15

    tracks = tw.track(sequence)
    ours, true = np.nonzero(tracks.frame[:, None] == truth.frame)
    same = paired_iou(tracks.box[ours], truth.box[true]) > 0.5
    errors = lift(tracks, camera, source=sequence).position[ours[same], :2] - world[true[same]]
    assert len(np.unique(true[same])) > 0.8 * len(truth)
    assert np.nanmedian(np.hypot(*errors.T)) < 0.3
