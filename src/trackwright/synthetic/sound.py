"""The sound of a generated event: knocks, calls and whistles, as microphones at different places hear them."""

from typing import NamedTuple

import numpy as np
from scipy.signal import oaconvolve, resample_poly

from trackwright.core.arrays import Floats
from trackwright.io.sound import Sound

_RATE = 16_000
_METRES_A_SECOND = 343.0
_ECHO_SECONDS = 0.25


class Noise(NamedTuple):
    time: float
    place: Floats
    """(3,), in metres."""
    samples: Floats
    """As heard from a metre away."""


def make_noises(rng: np.random.Generator, seconds: float, width: float, per_second: float = 3.0) -> list[Noise]:
    """Noises from a square of `width` metres about the origin."""
    noises = []
    for time in rng.uniform(0, seconds, round(per_second * seconds)):
        length = rng.uniform(0.08, 0.5)
        t = np.arange(round(length * _RATE)) / _RATE
        turns = rng.uniform(110, 320) * t * (1 + rng.normal(0, 0.15) * t / length)
        knock = np.convolve(rng.normal(size=len(t)), np.hanning(rng.integers(3, 12)), "same") * np.exp(-8 * t / length)
        call = sum(rng.random() / k * np.sin(2 * np.pi * k * turns) for k in range(1, 12)) * np.hanning(len(t)) ** 0.5
        whistle = np.sin(2 * np.pi * 8 * turns) * np.hanning(len(t))
        samples = (knock, call, whistle)[rng.choice(3, p=[0.45, 0.4, 0.15])]
        place = np.append(rng.uniform(-0.5, 0.5, 2) * width, 1.5)
        noises.append(Noise(float(time), place, samples / samples.std() * rng.lognormal(0, 0.5)))
    return noises


def record(
    rng: np.random.Generator,
    noises: list[Noise],
    place: Floats,
    start: float,
    seconds: float,
    rate: int = 44_100,
    hiss: float = 0.3,
) -> Sound:
    """What a microphone at `place` hears from `start` on: each noise late and faint by its distance, with echoes.

    `hiss` is the microphone's own noise, as a multiple of the amplitude of all the rest.
    """
    heard = np.zeros(round(seconds * _RATE))
    for noise in noises:
        distance = float(np.linalg.norm(noise.place - place))
        first = round((noise.time + distance / _METRES_A_SECOND - start) * _RATE)
        low, high = np.clip([first, first + len(noise.samples)], 0, len(heard))
        heard[low:high] += noise.samples[low - first : high - first] / max(distance, 1)
    decay = np.exp(-np.linspace(0, 6, round(_ECHO_SECONDS * _RATE)))
    echoes = rng.normal(size=len(decay)) * decay / np.linalg.norm(decay) / 2
    heard += oaconvolve(heard, echoes)[: len(heard)]
    heard += hiss * heard.std() * rng.normal(size=len(heard))
    return Sound(resample_poly(0.7 * heard / max(abs(heard).max(), 1e-9), rate, _RATE), rate)
