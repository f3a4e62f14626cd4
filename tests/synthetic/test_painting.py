from dataclasses import replace

import numpy as np
import pytest

from trackwright.synthetic.painting import paint_frames
from trackwright.synthetic.scene import SceneSettings, generate_scene

SHORT = SceneSettings(seconds=0.12, frame_size=(641, 361))


def test_a_scene_is_painted_the_same_every_time_at_its_size_and_length():
    scene = generate_scene(0, SHORT)
    frames = np.array(list(paint_frames(scene)))
    assert frames.shape == (3, 361, 641, 3) and frames.dtype == np.uint8
    assert np.array_equal(frames, list(paint_frames(scene)))
    assert not np.array_equal(frames[0], frames[1])


def test_figures_fill_their_boxes_from_head_to_foot():
    scene = generate_scene(11, replace(SHORT, occluders=0))
    empty = replace(
        scene, truth=scene.truth[:0], ground=scene.ground[:0], heading=scene.heading[:0], size=scene.size[:0]
    )
    changed = abs(next(paint_frames(scene)).astype(int) - next(paint_frames(empty))).max(2) > 25
    boxes = scene.truth.box[(scene.truth.frame == 1) & (scene.visibility == 1)].round().astype(int)
    assert len(boxes) > 3
    for x1, y1, x2, y2 in boxes:
        assert changed[y1:y2, x1:x2].any(1).mean() > 0.9
        assert 0.3 < changed[y1:y2, x1:x2].mean() < 0.9


@pytest.mark.parametrize("seed", range(4))
def test_any_camera_can_be_painted(seed):
    settings = replace(SceneSettings.random(np.random.default_rng(seed)), seconds=0.2, frame_size=(160, 120))
    frames = list(paint_frames(generate_scene(seed, settings)))
    assert len(frames) == settings.length
    assert all(frame.std() > 5 for frame in frames)
