import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from grounds import CORNERS, SIZE, pixels_of, points_text, view

from trackwright import InputError
from trackwright.core.camera import Camera
from trackwright.scene.cameras.calibration import read_calibration
from trackwright.scene.cameras.ground_points import fit_homography
from trackwright.scene.cameras.opencv_file import write_opencv_calibration
from trackwright.scene.marks import Marks, read_marks

GROUND = np.random.default_rng(0).uniform([-5, -2], [5, 20], (50, 2))
LENS = -0.3, 0.1, 0.002, -0.003, -0.01
HOMOGRAPHY = np.linalg.inv(view().camera.matrix[:, [0, 1, 3]])


@pytest.fixture
def read(tmp_path):
    def read(text, name="camera.txt", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return read_calibration(tmp_path / name, **options)

    return read


def agrees(calibration, true=None):
    return np.allclose(calibration.to_ground(pixels_of(GROUND, true)), GROUND, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "lens"),
    [("opencv", LENS), ("opencv", (*LENS, 0.1, 0.02, 0.01, 0.001, 0.002, -0.001, 0.001)), ("fisheye", LENS[1:])],
)
def test_lenses_bend_as_in_opencv_and_are_undone(model, lens):
    calibration = view(lens, lens_model=model)
    camera, points = calibration.camera, np.column_stack([GROUND, np.zeros(50)])[None]
    pose = cv2.Rodrigues(camera.rotation)[0], -camera.rotation @ camera.position
    project = cv2.fisheye.projectPoints if model == "fisheye" else cv2.projectPoints
    expected = project(points, *pose, camera.intrinsics, np.array(lens))[0].reshape(-1, 2)
    assert np.allclose(pixels_of(GROUND, calibration), expected, rtol=0, atol=0.01)
    assert agrees(calibration, calibration)


def test_nothing_is_placed_near_the_horizon_behind_the_camera_or_where_the_lens_folds_back():
    for calibration in view(), fit_homography(pixels_of(CORNERS), CORNERS):
        assert np.isnan(calibration.to_ground(np.array([[640, 50], [640, 110], [640, 120]]))[:, 0]).tolist() == [
            1,
            1,
            0,
        ]
        assert np.isnan(pixels_of(np.array([[0, -30]]), calibration)).all()
    assert np.isnan(pixels_of(np.array([[30, 0]]), view([-0.3]))).all()


def test_a_moving_camera_places_only_the_frames_that_have_a_pose():
    fixed = view().camera
    moving = Camera(fixed.intrinsics, np.stack([fixed.rotation] * 2), fixed.position + np.array([[0, 0, 0], [2, 0, 0]]))
    calibration = replace(view(), camera=moving, frames=np.array([3, 7]))
    found = calibration.to_ground(pixels_of(np.ones((4, 2))), np.array([3, 5, 7, 9]))
    assert np.allclose(found[:, 0], [1, np.nan, 3, np.nan], equal_nan=True)
    assert (calibration.pose(7).position[0], calibration.pose(5)) == (2, None)


@pytest.mark.parametrize("name", ["a.yml", "a.xml", "a.json"])
@pytest.mark.parametrize("true", [view(LENS), view(LENS[1:], lens_model="fisheye")])
def test_opencv_files_survive_the_round_trip(tmp_path, name, true):
    write_opencv_calibration(true, tmp_path / name)
    calibration = read_calibration(tmp_path / name)
    assert agrees(calibration, true)
    assert calibration.frame_size == SIZE


def test_opencv_calibrations_as_people_write_them(read):
    camera = view().camera
    shift = (-camera.rotation @ camera.position).tolist()
    entries = {"K": camera.intrinsics.tolist(), "distCoeffs": [LENS], "R": camera.rotation.tolist(), "t": shift}
    assert agrees(read(json.dumps(entries)), view(LENS))
    ros = f"camera_matrix:\n  rows: 3\n  cols: 3\n  data: {camera.intrinsics.ravel().tolist()}\n"
    with pytest.raises(InputError, match="not where the camera stands"):
        read(ros, "ros.yaml")
    assert agrees(read(f"{ros}rvec: {cv2.Rodrigues(camera.rotation)[0].ravel().tolist()}\ntvec: {shift}", "ros.yaml"))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_homography_of_either_sign_in_any_form(read, tmp_path, sign):
    matrix = sign * HOMOGRAPHY
    np.savetxt(tmp_path / "h.txt", matrix)
    np.save(tmp_path / "h.npy", matrix)
    assert all(agrees(read_calibration(tmp_path / name)) for name in ("h.txt", "h.npy"))
    assert agrees(read((tmp_path / "h.txt").read_text().replace(" -", " \u2212")))
    assert agrees(read(json.dumps(matrix.tolist(), indent=1)))
    assert agrees(read(str(matrix)))
    assert agrees(read(json.dumps({"homography": matrix.tolist()}), frame_size=SIZE))


def test_ground_points_are_read_by_their_header(read):
    assert all(agrees(read(points_text(header=header))) for header in ("", "px,py,wx,wy\n", "cols,rows,x,y\n"))
    assert agrees(read(points_text().replace("\n", "\r")))
    assert agrees(read("Car park\n\n" + points_text(header="x (px),y (px),X (m),Y (m)\n").replace(",", "\t")))
    assert agrees(read(points_text(pixels_of(CORNERS), "world_x,world_y,image_x,image_y\n", pixels=CORNERS)))


def test_ground_points_of_a_larger_image_are_noticed(read, caplog):
    read(points_text(), frame_size=SIZE)
    assert not caplog.text
    read(points_text(), frame_size=(640, 360))
    assert "outside the frames of 640x360" in caplog.text


def test_a_petri_dish_is_not_taken_for_degrees():
    found = fit_homography(pixels_of(CORNERS), CORNERS / 1000 + 0.1).to_ground(pixels_of(GROUND))
    assert np.allclose(found, GROUND / 1000 + 0.1, rtol=0, atol=1e-6)


def test_ground_points_on_a_map_grid_keep_their_precision():
    origin = np.array([500_000.25, 5_400_000.5])
    found = fit_homography(pixels_of(CORNERS), CORNERS + origin).to_ground(pixels_of(GROUND))
    assert np.allclose(found - origin, GROUND, rtol=0, atol=1e-3)


def test_a_long_narrow_road_is_not_taken_for_a_line():
    road = np.array([[0, 0], [3.5, 0], [3.5, 150], [0, 150]])
    assert agrees(fit_homography(pixels_of(road), road))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (points_text(CORNERS[:3]), "four ground points"),
        (points_text(np.outer(range(5), [1, 2])), "collinear: they lie on one line on the ground"),
        (points_text(pixels=np.outer(range(4), [50, 20])), "one line in the image"),
        (points_text(np.array([[0, 0], [1, 0], [2, 0], [1, 3]])), "but one are collinear"),
        (points_text(CORNERS[[0, 1, 2, 2]]), "two coincide"),
        (points_text(CORNERS[[0, 1, 3, 2]], pixels=pixels_of(CORNERS)), "exchanged"),
        (points_text() + points_text(np.array([[2, 4]]), "", pixels_of(np.array([[0, 4]]))), "disagree"),
        (points_text() + "5,,1,1\n", "point 5 lacks a number"),
        (points_text(header="u,v,x (cm),y (cm)\n"), "in metres"),
        (points_text(CORNERS * 1e-5 + [8.54, 47.38], pixels=pixels_of(CORNERS)), "longitude and latitude"),
        (json.dumps(([[1e-5, 0, -0.12], [0, 1e-5, 51.5], [0, 0, 1]] @ HOMOGRAPHY).tolist()), "longitude and latitude"),
        (points_text() + "5,5,1e30,1\n", "point 5 .* above"),
        (json.dumps({"H": HOMOGRAPHY.tolist(), "image_width": 1e30, "image_height": 9}), "more than the limit"),
        (json.dumps({"H": HOMOGRAPHY.tolist(), "image_size": [0, 9]}), "at least a pixel"),
        (points_text(pixels=pixels_of(CORNERS) / SIZE), "must be pixels"),
        ('{"K": [1e30,0,0,0,1,0,0,0,1], "rvec": [0,0,0], "tvec": [0,0,5]}', "must be at most"),
        ('{"D": {"rows": 5, "cols": 1, "data": [0, 0, 0, 0]}}', "5 rows and 1 columns, but holds 4"),
        ("<s><D><rows>5</rows><cols>1</cols><data>0 0 0 0</data></D></s>", "5 rows and 1 columns, but holds 4"),
        ("%YAML:1.0\nD:\n  rows: 5\n  cols: 1\n  data: [0, 0, 0, 0]", "5 rows and 1 columns, but holds 4"),
        (points_text(header="x,y,X,Y\n"), "must name u and v"),
        (json.dumps(np.linalg.inv(HOMOGRAPHY).tolist()), "seems to map the ground to pixels"),
        (json.dumps({"H": np.linalg.inv(HOMOGRAPHY).tolist(), "image_size": SIZE}), "seems to map the ground to"),
        ("50 0 20\n0 -50 700\n0 0 1\n", "seems to map the ground to pixels"),
        ("1 2 3\n2 4 6\n0 0 1\n", "singular"),
        ("1 2 3\n2 4 7\n", "three rows of three"),
        ('{"K": [1,0,0,0,1,0,0,0,1], "rvec": [0,0,0], "tvec": [0,0,0]}', "lies in the ground"),
        ('{"colour": 3}', "holds no camera"),
        ("%YAML:1.0\na: [1, {", "OpenCV cannot read it"),
        ("<Camera><Geometry width='7'/></Camera>", "lacks 'focal'"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
        ("", "empty"),
    ],
)
def test_what_gives_no_camera_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=f"camera.txt.*{cause}"):
        read(text)


@pytest.mark.parametrize(
    "matrix", [np.eye(3), np.diag([0.5, -0.5, 1]), [[30, 0, 500_000], [0, 30, 5_000_000], [0, 0, 1]] @ HOMOGRAPHY]
)
def test_a_coarse_view_is_not_taken_for_an_inverse(read, matrix):
    assert np.allclose(abs(read(json.dumps(matrix.tolist()), frame_size=SIZE).matrix), abs(matrix))


def test_another_image_size_needs_to_be_declared_as_rescaled():
    with pytest.raises(InputError, match=r"1280x720, but the footage is 640x480.*--rescaled"):
        view().for_size((640, 480))
    with pytest.raises(InputError, match="--source"):
        view().for_size(None, rescaled=True)
    plane = replace(fit_homography(pixels_of(CORNERS), CORNERS), frame_size=SIZE)
    for calibration in view(LENS), plane:
        small = calibration.for_size((640, 480), rescaled=True)
        assert np.allclose(small.to_ground(pixels_of(GROUND, calibration) * [1 / 2, 2 / 3]), GROUND, atol=1e-3)


def test_marks_of_version_1_open_and_are_saved_as_they_were(tmp_path, request):
    stored = request.path.parents[1] / "version1.marks.json"
    calibration = read_calibration(stored)
    assert (agrees(calibration), calibration.frame_size, calibration.fps) == (True, SIZE, 25)
    read_marks(stored).save(tmp_path / "again.json")
    assert read_marks(tmp_path / "again.json") == read_marks(stored) != Marks()


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"frame_size": [10**9, 10**9]}, "more than the limit"),
        ({"unit": "feet"}, "'pixels' or 'metres'"),
        ({"lines": [{"name": "a", "points": [[0, 0], [0, 0]]}]}, "two different ends"),
        ({"zones": [{"name": "a", "points": [[0, 0], [1, 1]]}] * 2}, "same name"),
        ({"points": [{"pixel": [1, "x"]}]}, "points 1 pixel 2"),
    ],
)
def test_bad_marks_are_refused(tmp_path, document, cause):
    (tmp_path / "marks.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=cause):
        read_marks(tmp_path / "marks.json")


@pytest.mark.parametrize(("written", "unit"), [("Pixels", "pixels"), ("meters", "metres"), ("M", "metres")])
def test_the_unit_of_marks_in_any_spelling(tmp_path, written, unit):
    (tmp_path / "marks.json").write_text(json.dumps({"unit": written}))
    assert read_marks(tmp_path / "marks.json").unit == unit


def test_a_tsai_file_gives_the_published_camera(data):
    calibration = read_calibration(data / "cameras/PETS2009/View_001.xml")
    assert calibration.pose().position[2] == pytest.approx(7.066, abs=1e-3)
    assert calibration.to_ground(np.array([[513.015, 231.67]]))[0] == pytest.approx([-4.127, -7.346], abs=1e-3)
