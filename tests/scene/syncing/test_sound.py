import numpy as np
import pytest

from trackwright.io.sound import Sound
from trackwright.scene.syncing.sound import SAMPLE_RATE, match_sounds, sound_print
from trackwright.synthetic.sound import make_noises, record

HERE, THERE = np.array([0, -25, 12]), np.array([25, 0, 12])


def match(a, b):
    return match_sounds(*(sound_print([Sound(samples, SAMPLE_RATE)]) for samples in (a, b)))


def hear(rng, noises, place, start, seconds, hiss=0.3):
    return record(rng, noises, place, start, seconds, SAMPLE_RATE, hiss).samples


def clicks(rng, times, seconds):
    samples = rng.normal(0, 0.003, seconds * SAMPLE_RATE)
    samples[np.rint(np.multiply(times, SAMPLE_RATE)).astype(int)] += 1
    return samples


@pytest.mark.parametrize("seed", range(6))
def test_any_offset_is_found_under_noise_as_loud_as_the_sound(seed):
    rng = np.random.default_rng(seed)
    noises, offset = make_noises(rng, 40, 9), rng.uniform(-10, 10)
    a, b = hear(rng, noises, HERE, 10, 20, hiss=1), 0.02 * hear(rng, noises, THERE, 10 + offset, 20, hiss=1)
    assert match(a, b).seconds == pytest.approx(offset, abs=0.02)


def test_a_short_clip_is_found_in_a_long_one_whose_microphone_is_knocked():
    rng = np.random.default_rng(0)
    hubbub = rng.normal(0, 0.002, 120 * SAMPLE_RATE)
    knocked = hubbub + clicks(rng, rng.uniform(0, 119, 200), 120) / 3
    assert match(knocked, hubbub[77 * SAMPLE_RATE :][: 8 * SAMPLE_RATE]).seconds == pytest.approx(77, abs=0.02)


def test_a_run_of_claps_is_enough():
    rng = np.random.default_rng(0)
    times = rng.uniform(3, 10, 10)
    assert match(clicks(rng, times, 12), clicks(rng, times - 2.5, 12)).seconds == pytest.approx(2.5, abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_unrelated_sounds_get_no_offset(seed):
    rng = np.random.default_rng(seed)
    assert match(*(hear(rng, make_noises(rng, 10, 9, 0.5 + seed), HERE, 0, 10, 0.1) for _ in range(2))) is None
    assert match(*(clicks(rng, rng.uniform(0, 9, 1 + seed), 10) for _ in range(2))) is None


def test_a_beat_and_a_hum_get_no_offset():
    rng = np.random.default_rng(0)
    assert match(*(clicks(rng, np.arange(first, 19, 0.5), 20) for first in (0.1, 0.3))) is None
    hum = 0.3 * np.sin(2 * np.pi * 150 * np.arange(10 * SAMPLE_RATE) / SAMPLE_RATE)
    assert match(hum, hum[1234:]) is None


@pytest.mark.parametrize("samples", [np.zeros(20_000), np.zeros(0), np.ones(300)])
def test_silence_gets_no_offset(samples):
    assert sound_print([Sound(samples, SAMPLE_RATE)]).silent
    assert match(samples, samples) is None
