import numpy as np

from trackwright.core.camera import Camera

INTRINSICS = np.array([[100.0, 0, 50], [0, 100, 40], [0, 0, 1]])
LEVEL = Camera(INTRINSICS, np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), np.array([0, 0, 2.0]))


def test_a_point_to_the_right_and_below_appears_right_of_and_below_the_centre():
    pixel, depth = LEVEL.project(np.array([1.0, 10, 0]))
    assert pixel.tolist() == [60, 60]
    assert depth == 10


def test_a_point_behind_the_camera_has_negative_depth():
    assert LEVEL.project(np.array([0.0, -3, 0]))[1] == -3


def test_pixels_go_back_to_the_ground_only_below_the_horizon():
    ground = LEVEL.to_ground(np.array([[60.0, 60], [60, 40], [60, 10]]))
    np.testing.assert_allclose(ground, [[1, 10], [np.nan] * 2, [np.nan] * 2])


def test_a_batch_of_views_broadcasts_against_points():
    path = Camera(np.stack([INTRINSICS] * 2), np.stack([LEVEL.rotation] * 2), np.array([[0, 0, 2.0], [0, 5, 2]]))
    points = np.array([[1.0, 10, 0], [-2, 20, 0], [0, 7, 0]])
    pixels, _ = path[:, None].project(points)
    np.testing.assert_allclose(pixels[0], LEVEL.project(points)[0])
    np.testing.assert_allclose(path[1].to_ground(pixels[1]), points[:, :2], atol=1e-12)
