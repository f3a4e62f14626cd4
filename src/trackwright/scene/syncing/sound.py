"""The offset between two videos, from their sound.

Each sound is reduced, as it is decoded, to how the level of each of 32 bands changes a hundred times a second. That
is 12 MB an hour, and does not depend on the microphone's gain or tone. Two such prints are cross-correlated.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import uniform_filter1d

from trackwright.core.arrays import Floats
from trackwright.io.sound import Sound
from trackwright.scene.syncing.offsets import Match, highest_peaks

SAMPLE_RATE = 8000
_STEPS_A_SECOND = 100
_HOP, _WINDOW = SAMPLE_RATE // _STEPS_A_SECOND, 256
_BAND_EDGES = np.rint(np.geomspace(4 + 24, 120 + 24, 33) - 24).astype(int)
"""In bins of the spectrum: 125 to 3750 Hz, wider towards the top."""
_STEPS_AVERAGED, _STEPS_COMPARED = 5, 6
_MAX_DECIBELS = 4
_SILENCE = 1e-8
"""A band's power below this is that of 16-bit rounding."""
_MAX_STEPS = 24 * 3600 * _STEPS_A_SECOND

_MIN_OVERLAP_STEPS = 2 * _STEPS_A_SECOND
_MOMENT_STEPS = 30
_MOMENTS_IGNORED = 2
"""Any two recordings have a bang in common, so a match must stand without its best moments."""
_MIN_DEVIATIONS = 6.0
_MIN_LEAD = 1.5
"""Over the next best offset. Beats and loops match at many."""


class SoundPrint(NamedTuple):
    changes: NDArray[np.int8]
    """(bands, steps), from the video's first frame on. 0 where there is no sound."""

    @property
    def silent(self) -> bool:
        return not self.changes.any()


def sound_print(blocks: Iterable[Sound]) -> SoundPrint:
    """Of sound at `SAMPLE_RATE`."""
    parts = []
    for samples, _, start in blocks:
        first = max(0, int(np.ceil(start * _STEPS_A_SECOND)))
        samples = samples[round((first / _STEPS_A_SECOND - start) * SAMPLE_RATE) :]
        if len(samples) >= _WINDOW + _STEPS_COMPARED * _HOP and first < _MAX_STEPS:
            parts.append((first, _changes(samples)))
    length = max((first + part.shape[1] for first, part in parts), default=0)
    changes = np.zeros((len(_BAND_EDGES) - 1, length), np.int8)
    for first, part in parts:
        changes[:, first : first + part.shape[1]] = part
    return SoundPrint(changes)


def match_sounds(a: SoundPrint, b: SoundPrint) -> Match | None:
    """How long after `a` the video of `b` starts, or None unless one offset stands out from all others.

    Loudness, which carries knocks, and tone, which carries voices, music and hubbub, are judged apart: a bump
    against one microphone drowns the first and leaves the second.
    """
    if a.silent or b.silent:
        return None
    found = [match for part in (_loudness, _tone) if (match := _match(part, a, b))]
    agreed = found and abs(found[0].seconds - found[-1].seconds) < _MOMENT_STEPS / _STEPS_A_SECOND
    return max(found, key=lambda match: match.lead) if agreed else None


def _changes(samples: Floats) -> NDArray[np.int8]:
    windows = sliding_window_view(samples, _WINDOW)[::_HOP] * np.hanning(_WINDOW).astype(np.float32)
    power = np.add.reduceat(abs(fft.rfft(windows)) ** 2, _BAND_EDGES, axis=1)[:, :-1]
    level = 10 * np.log10(np.maximum(uniform_filter1d(power, _STEPS_AVERAGED, axis=0), _SILENCE))
    change = (level[_STEPS_COMPARED:] - level[:-_STEPS_COMPARED]) / _MAX_DECIBELS
    return np.asarray(np.rint(127 * np.tanh(change)).T, np.int8)


def _loudness(sound: SoundPrint) -> Iterator[Floats]:
    yield sound.changes.mean(0, dtype=np.float32)


def _tone(sound: SoundPrint) -> Iterator[Floats]:
    loudness = next(_loudness(sound))
    return (band - loudness for band in sound.changes)


def _match(part: Callable[[SoundPrint], Iterator[Floats]], a: SoundPrint, b: SoundPrint) -> Match | None:
    length_a, length_b = a.changes.shape[1], b.changes.shape[1]
    lags = np.arange(1 - length_b, length_a)
    size = fft.next_fast_len(len(lags), real=True)

    def correlate(xs: Iterable[Floats], ys: Iterable[Floats]) -> Floats:
        spectrum = sum(fft.rfft(x, size) * fft.rfft(y, size).conj() for x, y in zip(xs, ys, strict=True))
        return np.asarray(fft.irfft(spectrum, size)[lags])

    overlap = correlate([a.changes.any(0).astype(float)], [b.changes.any(0).astype(float)])
    usable = overlap >= min(_MIN_OVERLAP_STEPS, overlap.max() / 2)
    scale = usable / np.sqrt(overlap + _MIN_OVERLAP_STEPS)
    score = correlate(part(a), part(b)) * scale
    best, *others = highest_peaks(score, 2, _MOMENT_STEPS)
    if not others or score[best] <= 0:
        return None

    lag = int(lags[best])
    first, last = max(lag, 0), min(length_a, length_b + lag)
    products = sum(x[first:last] * y[first - lag : last - lag] for x, y in zip(part(a), part(b), strict=True))
    moments = np.convolve(np.asarray(products), np.ones(_MOMENT_STEPS))
    ignored = moments[highest_peaks(moments, _MOMENTS_IGNORED, _MOMENT_STEPS)].sum()
    evidence = score[best] - ignored * scale[best]
    deviation = 1.48 * np.median(abs(score[usable]))
    lead = evidence / max(score[others[0]], deviation, 1e-9)
    if evidence < _MIN_DEVIATIONS * deviation or lead < _MIN_LEAD:
        return None
    return Match(lag / _STEPS_A_SECOND, float(lead))
