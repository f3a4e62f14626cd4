import cv2
import numpy as np
import pytest

from trackwright.vision.flow import Tiling, cut, follow_box, median_flow, moved

BOX = np.array([120.0, 70, 180, 170])


def texture(seed):
    noise = np.random.default_rng(seed).integers(0, 256, (40, 54, 3), np.uint8)
    return cv2.resize(noise, (320, 240), interpolation=cv2.INTER_CUBIC)


def warped(image, scale, shift):
    return cv2.warpAffine(image, np.array([[scale, 0, shift[0]], [0, scale, shift[1]]], float), (320, 240))


@pytest.mark.parametrize("seed", range(8))
def test_a_box_follows_a_shift_and_a_zoom(seed):
    rng = np.random.default_rng(seed)
    scale = rng.uniform(0.95, 1.05)
    shift = rng.uniform(-10, 10, 2) + (1 - scale) * np.array([150, 120])
    found = follow_box(texture(seed), BOX, warped(texture(seed), scale, shift))
    assert found == pytest.approx(BOX * scale + np.tile(shift, 2), abs=1)


def test_a_box_is_not_followed_into_another_scene_or_a_blank_one():
    blank = np.full((240, 320), 90, np.uint8)
    assert follow_box(texture(0), BOX, texture(1)) is None
    assert follow_box(blank, BOX, blank) is None


@pytest.mark.parametrize("box", [[900, 900, 950, 990], [10, 10, 10, 50], [np.nan, 10, 30, 50]])
def test_a_box_outside_the_image_or_without_size_is_not_followed(box):
    assert follow_box(texture(0), box, texture(0)) is None


def test_each_pair_of_a_long_batch_has_its_own_flow():
    tiling, image = Tiling((30, 60), (64, 96), (4, 6), 1), texture(0)[..., 0].copy()
    guesses = BOX + np.tile(np.random.default_rng(0).uniform(-4, 4, (150, 2)), 2)
    after = np.array([cut(image, guess, tiling) for guess in guesses])
    flows = median_flow(np.array([cut(image, BOX, tiling)] * 150), after, tiling)
    assert np.abs(moved(guesses, flows) - BOX).max() < 1
