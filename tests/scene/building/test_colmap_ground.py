"""Reading COLMAP models, and finding the ground among their points."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from trackwright.core.camera import Camera
from trackwright.core.errors import InputError
from trackwright.scene.building.ground import above, find_ground, moved, people_in
from trackwright.scene.cameras.calibration import Pinhole, read_calibration
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.synthetic.settings import View

STREET = SceneSettings(seconds=4, fps=5, objects=8, view=View(tilt_degrees=1, field_degrees=65, width=10, speed=1.3))
LOOKING_DOWN = Rotation.from_euler("x", 120, degrees=True)


def similarity(rng):
    return np.column_stack([rng.uniform(0.05, 20) * Rotation.random(rng=rng).as_matrix(), rng.normal(0, 5, 3)])


@pytest.mark.parametrize("seed", range(6))
def test_the_ground_is_found_though_facades_and_a_ledge_hold_most_points(seed):
    rng, scene = np.random.default_rng(seed), generate_scene(seed, STREET)
    floor = rng.uniform([-5, -4, 0], [5, 12, 0], (60, 3))
    ledge = rng.uniform([4, -4, 0.8], [6, 12, 0.8], (150, 3))
    walls = rng.uniform([-6, -4, 0], [-6, 20, 8], (900, 3)), rng.uniform([-6, 20, 0], [6, 20, 8], (900, 3))
    points = np.concatenate([floor, ledge, *walls, rng.uniform([-6, -4, -2], [6, 20, 8], (100, 3))])
    change = similarity(rng)
    points = (points + rng.normal(0, 0.02, points.shape)) @ change[:, :3].T + change[:, 3]
    camera = moved(Pinhole(scene.camera, frames=np.arange(scene.length) + 1, frame_size=scene.frame_size), change)
    plane, unit = find_ground(points, camera.camera, [(camera, scene.truth)]), np.linalg.norm(change[0, :3])
    assert np.abs(above(plane[None], points[:60])).mean() / unit < 0.05
    assert people_in([(camera, scene.truth)]).height(plane) / unit == pytest.approx(1.75, rel=0.06)


def walk(rng, height, climb=0.0, tilt_degrees=90):
    """Along y, from `height` upwards."""
    y = np.linspace(0, 16, 20)
    position = np.column_stack([rng.normal(0, 0.1, 20), y, height + climb * y + rng.normal(0, 0.03, 20)])
    turns = Rotation.from_rotvec(rng.normal(0, 0.02, (20, 3))) * Rotation.from_euler("x", tilt_degrees, degrees=True)
    return Camera(np.tile(np.eye(3), (20, 1, 1)), turns.as_matrix(), position)


@pytest.mark.parametrize("seed", range(4))
def test_a_polished_floor_with_few_points_is_found_without_people(seed):
    rng = np.random.default_rng(seed)
    floor, lamps = rng.uniform([-5, 6, 0], [5, 22, 0], (15, 3)), rng.uniform([-5, 25, 6], [10, 45, 6], (15, 3))
    shops, hall = rng.uniform([-6, 15, 0], [-5, 35, 6], (200, 3)), rng.uniform([-5, 30, 3], [20, 70, 14], (600, 3))
    points, cameras = np.concatenate([floor, lamps, lamps * [1, 1, -1], shops, hall]), walk(rng, 1.5)
    plane = find_ground(points + rng.normal(0, 0.05, points.shape), cameras)
    assert above(plane[None], cameras.position)[0] == pytest.approx(cameras.position[:, 2], abs=0.15)


@pytest.mark.parametrize("climb", [0.02, 0.05, 0.5])
def test_a_climbing_camera_does_not_tilt_the_ground(climb):
    rng = np.random.default_rng(0)
    points = rng.uniform([-15, 5, 0], [15, 40, 0], (500, 3)) + rng.normal(0, 0.03, (500, 3))
    assert find_ground(points, walk(rng, 10, climb, 135)) == pytest.approx([0, 0, 1, 0], abs=0.02)


def write_model(folder, images, lens="SIMPLE_RADIAL 640 480 500 320 240 -0.1"):
    """`images` gives the x of each camera, which is 5 m above the ground."""
    pytest.importorskip("pycolmap")
    lines = [
        [number, *np.roll(LOOKING_DOWN.as_quat(), 1), *-LOOKING_DOWN.apply([x, 0, 5]), 7, name]
        for number, (name, x) in enumerate(images.items(), 3)
    ]
    (folder / "cameras.txt").write_text(f"7 {lens}\n")
    (folder / "images.txt").write_text("".join(" ".join(map(str, line)) + "\n\n" for line in lines))
    (folder / "points3D.txt").write_text("")
    return folder


@pytest.mark.parametrize(
    "lens",
    [
        "PINHOLE 640 480 500 510 322 238",
        "RADIAL 640 480 500 320 240 -0.1 0.02",
        "FULL_OPENCV 640 480 500 510 322 238 -0.1 0.02 0.001 -0.002 0.01 0.02 0 0.01",
        "OPENCV_FISHEYE 640 480 500 510 322 238 -0.1 0.02 0.001 0",
        "SIMPLE_RADIAL_FISHEYE 640 480 500 320 240 0.05",
    ],
)
def test_a_level_model_projects_as_colmap_does(tmp_path, lens):
    camera, point = read_calibration(write_model(tmp_path, {"view.jpg": 1}, lens)), np.array([[4.0, 7, 0]])
    pixel = pytest.importorskip("pycolmap").Reconstruction(tmp_path).image(3).project_point(point[0])
    assert camera.to_ground(pixel[None], np.array([99])) == pytest.approx(point[:, :2], abs=1e-3)


def test_poses_are_interpolated_between_keyframes_but_not_across_a_long_gap(tmp_path):
    images = {f"left/frame_{number:04}.png": number / 10 for number in (0, 5, 10, 15, 90)} | {"right/1.png": 0}
    camera = read_calibration(write_model(tmp_path, images), name="left")
    assert camera.frames.tolist() == [*range(1, 17), 91]
    assert camera.pose(8).position == pytest.approx([0.7, 0, 5])
    with pytest.raises(InputError, match="--name"):
        read_calibration(tmp_path)


def test_missing_empty_and_damaged_models_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no COLMAP model"):
        read_calibration(tmp_path)
    with pytest.raises(InputError, match="is empty"):
        read_calibration(write_model(tmp_path, {}))
    with pytest.raises(InputError, match="cannot be read as a COLMAP model"):
        read_calibration(write_model(tmp_path, {"a.jpg": 0}, "NO_SUCH_LENS 1 1"))
