from dataclasses import replace

import numpy as np
from events import small_event

from trackwright.synthetic.event import Shot, generate_event
from trackwright.synthetic.figures import pose_figures
from trackwright.synthetic.sound import Noise, record


def test_cameras_see_one_person_at_one_place_in_the_same_clothes():
    def people(filmed, time):
        shot, scene, _ = filmed
        colours = pose_figures(np.random.default_rng(0), scene).colour
        rows = np.flatnonzero(scene.truth.frame == round((time - shot.start) * shot.fps) + 1)
        return {scene.truth.id[row]: (scene.ground[row].tolist(), colours[row].tolist()) for row in rows}

    first, second = (people(filmed, 5.0) for filmed in small_event()[:2])
    assert len(first.keys() & second.keys()) > 5
    assert all(first[identity] == second[identity] for identity in first.keys() & second.keys())


def test_the_same_seed_gives_the_same_event():
    shots = [Shot(seconds=1, sample_rate=8000)]
    shots.append(replace(shots[0], bearing_degrees=90))
    a, b, other = (generate_event(seed, shots)[1] for seed in (0, 0, 1))
    assert np.array_equal(a.scene.truth.box, b.scene.truth.box)
    assert np.array_equal(a.sound.samples, b.sound.samples)
    assert not np.array_equal(a.sound.samples, other.sound.samples)


def test_sound_takes_time_to_travel():
    click = Noise(1.0, np.zeros(3), np.ones(1))
    sound = record(np.random.default_rng(0), [click], np.array([34.3, 0, 0]), 0.5, 1, 16_000, hiss=0)
    assert sound.samples.argmax() == 0.6 * 16_000
