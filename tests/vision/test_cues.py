import cv2
import numpy as np
import pytest

from trackwright.vision.appearance import describe
from trackwright.vision.camera_motion import CameraMotion

NO_BOXES = np.empty((0, 6))
TEXTURE = cv2.resize(
    np.random.default_rng(0).integers(0, 255, (54, 96, 3), np.uint8), (1920, 1080), interpolation=cv2.INTER_CUBIC
)


def warp_between(first, second, boxes=NO_BOXES):
    camera = CameraMotion()
    assert camera.warp(first, boxes) is None
    return camera.warp(second, boxes)


def test_a_pan_and_a_zoom_are_measured():
    true = np.array([[1.01, 0, 14], [0, 1.01, -9]])
    found = warp_between(TEXTURE, cv2.warpAffine(TEXTURE, true, (1920, 1080), borderMode=cv2.BORDER_REFLECT))
    assert found @ (960, 540, 1) == pytest.approx(true @ (960, 540, 1), abs=1)
    assert found[0, 0] == pytest.approx(1.01, abs=0.002)


def test_a_still_camera_a_featureless_frame_and_a_change_of_size_are_no_motion():
    blank = np.full_like(TEXTURE, 128)
    assert warp_between(TEXTURE, TEXTURE) is None
    assert warp_between(blank, blank) is None
    assert warp_between(TEXTURE, TEXTURE[:500]) is None


def test_a_large_moving_object_is_not_taken_for_the_camera():
    moved = TEXTURE.copy()
    moved[:, :1200] = TEXTURE[:, 12:1212]
    assert warp_between(TEXTURE, moved, np.array([[0.0, 0, 1250, 1080, 1, 0]])) is None


def test_descriptors_tell_clothes_apart_and_ignore_what_is_outside_the_image():
    image = np.zeros((100, 300, 3), np.uint8)
    image[:50, :200], image[50:, :200] = (30, 30, 200), (200, 60, 20)
    image[:, 200:] = image[::-1, :100]
    boxes = np.array([[0, 0, 90, 100], [100, 4, 190, 100], [200, 0, 300, 100], [400, 0, 500, 90], [np.nan] * 4])
    first, alike, upside_down, outside, broken = describe(image, boxes)
    assert first @ first == pytest.approx(1, abs=1e-3)
    assert first @ alike > 0.9 > 0.3 > first @ upside_down
    assert not outside.any()
    assert not broken.any()
