from dataclasses import replace

import numpy as np
import pytest

from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.synthetic.settings import Motion, View


def random_scene(seed):
    settings = SceneSettings.random(np.random.default_rng(seed))
    return settings, generate_scene(seed, settings)


def test_the_seed_decides_the_scene():
    first, again, other = (generate_scene(seed).truth.box for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first[:10], other[:10])


@pytest.mark.parametrize("seed", range(40))
def test_any_random_scene_is_sound_ground_truth(seed):
    settings, scene = random_scene(seed)
    truth = scene.truth
    assert (truth.box[:, 2:] > truth.box[:, :2]).all()
    assert (truth.box[:, 2:] > 0).all() and (truth.box[:, :2] < scene.frame_size).all()
    assert not settings.clip_boxes or ((truth.box >= 0) & (truth.box <= scene.frame_size * 2)).all()
    assert (np.diff(truth.frame) >= 0).all() and 1 <= truth.frame[0] <= truth.frame[-1] <= scene.length
    assert len(np.unique(np.column_stack([truth.frame, truth.id]), axis=0)) == len(truth)
    assert ((scene.visibility >= 0) & (scene.visibility <= 1)).all()


@pytest.mark.parametrize("seed", range(5))
def test_an_identity_never_jumps_across_the_arena(seed):
    scene = generate_scene(seed, SceneSettings(seconds=60))
    order = np.lexsort((scene.truth.frame, scene.truth.id))
    same = np.diff(scene.truth.id[order]) == 0
    metres = np.linalg.norm(np.diff(scene.ground[order], axis=0), axis=1)[same]
    assert (metres / np.diff(scene.truth.frame[order])[same] * scene.fps).max() < 4


def test_random_scenes_hold_about_as_many_objects_as_asked():
    ratios = [len(scene.truth) / scene.length / settings.objects for settings, scene in map(random_scene, range(40))]
    assert 0.8 < np.median(ratios) < 1.25


def test_objects_enter_leave_and_hide():
    scene = generate_scene(0)
    truth = scene.truth
    at_start, at_end = set(truth.id[truth.frame == 1]), set(truth.id[truth.frame == scene.length])
    assert at_start - at_end and at_end - at_start and at_start & at_end
    assert scene.visibility.min() == 0 and np.median(scene.visibility) > 0.8


def test_the_nearest_object_is_never_hidden_by_another():
    scene = generate_scene(0, SceneSettings(occluders=0, clip_boxes=True, view=View(tilt_degrees=0)))
    frames = [scene.truth.frame == number for number in range(1, scene.length + 1)]
    assert all(scene.visibility[rows][scene.ground[rows, 1].argmin()] == 1 for rows in frames)
    assert scene.visibility.min() < 0.2


def test_confined_objects_stay_for_the_whole_scene():
    settings = SceneSettings(seconds=60, objects=8, motion=Motion(confined=True))
    free = replace(settings, motion=Motion())
    assert generate_scene(0, settings).truth.id.max() <= 10 < generate_scene(0, free).truth.id.max()


def test_the_camera_lifts_the_boxes_to_the_ground_positions():
    scene = generate_scene(0, SceneSettings(view=View(pan=0.1, zoom=0.1, speed=1)))
    box = scene.truth.box
    feet = np.column_stack([(box[:, 0] + box[:, 2]) / 2, box[:, 3]])
    lifted = scene.camera[scene.truth.frame - 1].to_ground(feet)
    assert np.median(np.linalg.norm(lifted - scene.ground, axis=1)) < 0.1
