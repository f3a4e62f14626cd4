"""What is usual in this footage. Features are measured against it, which is why no setting depends on the detector."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import fast
from trackwright.tracking.geometry import contrast, rough_log, sizes, toward
from trackwright.tracking.lanes import BLOCK, Quad, block, quad, store
from trackwright.tracking.state import HEIGHT, SCENE, SCORE_BINS, SCORE_EXTREMES, SCORE_SAMPLES, WIDTH, record

_MOST_SAMPLES_A_FRAME = 64
_USUAL_PERSISTENCE = 0.7
LARGEST_LOGIT = 25
"""Scores on both sides of zero are taken for logits, unless they reach this."""
_LONGEST_INTERVAL = 0.5
ODD_STEP = 300
"""So many nominal frames between two calls suggest another frame rate or another unit, and not a gap."""
_MEMORY_LINKS = 600
SAMPLE = record(score="f8", fit="f8", fits_before="f8")


def new_scene(fps: float, frame_size: tuple[int, int] | None) -> Records:
    """Guesses that err on the wide side, and give way within a few frames."""
    scene = np.zeros(1, SCENE)
    scene["width"], scene["height"] = frame_size or (0, 0)
    scene["last_step"] = 1 / fps
    scene["error"], scene["speed"] = (0.3, 0.3, 0.1, 0.1), (1.5, 1.0, 0.2, 0.2)
    scene["slow_error"] = scene["quick_error"] = 0.2
    scene["miss_rate"] = scene["return_rate"] = 0.05
    scene["scores"]["lowest"] = scene["scores"]["highest"] = -np.inf
    return scene


@fast
def advance_clock(scene: Record, time: float) -> None:
    """A time lapse is sped up to the slowest rate that the networks know: only motion between frames matters."""
    step = max(time - scene.given_time, 1e-6) if scene.n_frames else scene.last_step
    if scene.n_frames == 1 and step > ODD_STEP * scene.last_step:
        scene.last_step = step
    interval = min(step, scene.last_step)  # One long step is a gap; two are the frame rate.
    scene.interval = min(interval, _LONGEST_INTERVAL)
    scene.time += step * scene.interval / interval
    scene.given_time, scene.last_step = time, step
    scene.n_frames += 1


@fast
def judge_scores(scene: Record, sightings: Records, samples: Records) -> None:
    """Give each sighting the rank, level, strength and persistence of its score. `samples` is scratch."""
    scores = scene.scores
    for sighting in sightings:
        _insert(scores.highest, sighting.score)
        _insert(scores.lowest, -sighting.score)
    scores.n_seen += len(sightings)
    if scores.n_sampled == 0:
        _sample(scores, sightings, False)
    if scores.n_sampled - scores.n_ranked > min(scores.n_ranked // 2, SCORE_SAMPLES):
        _tabulate(scores, samples)
    outliers = min(scores.n_seen // 30, SCORE_EXTREMES - 1)
    low, high = -scores.lowest[outliers], scores.highest[outliers]
    logits = low < 0 < high < LARGEST_LOGIT
    low, high = _as_chance(low, logits), _as_chance(high, logits)
    for sighting in sightings:
        above = -1 << SCORE_BINS
        for first in range(0, SCORE_BINS, BLOCK):
            above |= (sighting.score < block(scores.quantiles[first:])) << first
        below = trailing_zeros(above)
        quality, chance = sighting.quality, min(max(_as_chance(sighting.score, logits), low), high)
        quality.rank, quality.persistence = below / SCORE_BINS, scores.persistence[below]
        quality.level = (chance - low) / (high - low) if high > low else 1.0
        quality.strength = chance / high if 0 <= low < high else quality.level


@fast
def _insert(largest: Floats, value: float) -> None:
    if value > largest[-1]:
        for place in range(len(largest)):
            largest[place], value = max(largest[place], value), min(largest[place], value)


@fast
def _as_chance(score: float, logits: bool) -> float:
    return 1 / (1 + math.exp(-score)) if logits else score


@fast
def remember_scores(scene: Record, sightings: Records) -> None:
    """Note how well each score's box followed on. Once the sample is full, a few frames a second are enough."""
    if scene.n_frames > 1 and (scene.scores.n_sampled < SCORE_SAMPLES or scene.n_frames % 5 == 0):
        _sample(scene.scores, sightings, True)


@fast
def _sample(scores: Record, sightings: Records, linked: bool) -> None:
    for place in range(0, len(sightings), len(sightings) // _MOST_SAMPLES_A_FRAME + 1):
        slot = scores.n_sampled % SCORE_SAMPLES
        scores.samples[slot] = sightings[place].score
        scores.fits[slot] = sightings[place].fit if linked else _USUAL_PERSISTENCE
        scores.n_sampled += 1


@fast
def _tabulate(scores: Record, samples: Records) -> None:
    n = min(scores.n_sampled, SCORE_SAMPLES)
    for place in range(n):
        samples[place].score, samples[place].fit = scores.samples[place], scores.fits[place]
    for gap in (132, 57, 23, 10, 4, 1):  # Shell's sort: NumPy's takes Numba seconds to compile.
        for place in range(gap, n):
            score, fit, slot = samples[place].score, samples[place].fit, place
            while slot >= gap and samples[slot - gap].score > score:
                samples[slot].score, samples[slot].fit = samples[slot - gap].score, samples[slot - gap].fit
                slot -= gap
            samples[slot].score, samples[slot].fit = score, fit
    total = samples[0].fits_before = 0.0
    for place in range(n):
        total = samples[place + 1].fits_before = total + samples[place].fit
    scores.mean_persistence = (total + 2 * _USUAL_PERSISTENCE) / (n + 2)
    for place in range(SCORE_BINS):
        scores.quantiles[place] = samples[(2 * place + 1) * n // (2 * SCORE_BINS)].score
    for place in range(SCORE_BINS + 1):
        first, last = max(place - 3, 0) * n // SCORE_BINS, min(place + 3, SCORE_BINS) * n // SCORE_BINS
        fits = samples[last].fits_before - samples[first].fits_before
        scores.persistence[place] = (fits + 4 * scores.mean_persistence) / (last - first + 4)
    scores.n_ranked = scores.n_sampled


@fast
def remember_link(scene: Record, track: Record, wobble: float) -> None:
    """Learn from a track that has just been followed from one frame to the next."""
    scene.n_links += 1
    rate = max(1 / (scene.n_links + 2), 1 / _MEMORY_LINKS)
    shape = quad(track.last_shape)
    store(scene.error, toward(quad(scene.error), abs(quad(track.innovation)), rate))
    store(scene.speed, toward(quad(scene.speed), abs(quad(track.quick.velocity)) / sizes(shape), rate))
    scene.slow_error = toward(scene.slow_error, track.slow.error, rate)
    scene.quick_error = toward(scene.quick_error, track.quick.error, rate)
    first = rate if scene.size else 1.0
    scene.wobble = toward(scene.wobble, wobble, rate)
    scene.size = toward(scene.size, shape[HEIGHT], first)
    scene.aspect = toward(scene.aspect, shape[WIDTH] / shape[HEIGHT], first)


@fast
def remember_outcome(scene: Record, track: Record) -> None:
    """Learn how often established tracks are missed, and how often they come back."""
    if track.hits >= 5 and (track.misses == 0 or track.sighting >= 0):
        rate = max(1 / (scene.n_links + 30), 0.5 / _MEMORY_LINKS)
        scene.miss_rate = toward(scene.miss_rate, 1.0 * (track.sighting < 0), rate)
        scene.return_rate = toward(scene.return_rate, 1.0 * (track.misses > 0), rate)


@fast
def proportions(shape: Quad, scene: Record) -> tuple[float, float]:
    """A box's height and aspect ratio against the usual ones."""
    if not scene.size:
        return 0.0, 0.0
    return contrast(shape[HEIGHT], scene.size), 2 * contrast(shape[WIDTH] / shape[HEIGHT], scene.aspect)


@fast
def turnover(scene: Record) -> float:
    """The log of the identities given in a second. Where few objects are ever new, a box is likely an old one."""
    return rough_log((scene.n_identities + 0.5) / (scene.n_frames * scene.interval + 1)) / 2


@fast
def look_distance(a: Floats, b: Floats) -> float:
    """The log of the squared distance between two descriptors, or NaN if either is all zeros, and so unknown."""
    total = size_a = size_b = np.float32(0)
    for place in range(len(a)):
        total += (a[place] - b[place]) * (a[place] - b[place])
        size_a, size_b = size_a + abs(a[place]), size_b + abs(b[place])
    return math.log(total + 1e-6) if size_a and size_b else math.nan


@fast
def remember_looks(looks: Record, same: float, other: float) -> None:
    if math.isnan(same + other):
        return
    looks.n += 1
    rate = max(1 / looks.n, 1 / _MEMORY_LINKS)
    looks.same, looks.other = toward(looks.same, same, rate), toward(looks.other, other, rate)
    looks.same_spread = toward(looks.same_spread, abs(same - looks.same), rate)
    looks.other_spread = toward(looks.other_spread, abs(other - looks.other), rate)


@fast
def look_worth(looks: Record) -> float:
    """From 0, where appearance has not told objects apart in this footage, toward 1."""
    apart = max(looks.other - looks.same, 0.0) / (looks.same_spread + looks.other_spread + 1e-3)
    return float(apart**2 / (1 + apart**2) * looks.n / (looks.n + 20))


@fast
def likeness(looks: Record, distance: float) -> float:
    """About +1 for a look as near as an object's own and -1 for one as far as another's, times its worth."""
    place = (distance - looks.same) / max(looks.other - looks.same, 1e-3)
    return 0.0 if math.isnan(place) else look_worth(looks) * min(max(1 - 2 * place, -3.0), 3.0)
