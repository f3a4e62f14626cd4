"""Where a track is expected: a slow and a quick constant-velocity filter, and the camera's own motion."""

import math

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import fast, lean
from trackwright.tracking.geometry import difference, moved, sizes, squared, toward
from trackwright.tracking.lanes import Quad, four, quad, root, store
from trackwright.tracking.state import HEIGHT, WIDTH, X, Y

# Variances, in units of a detection's own.
SLOW_ACCELERATION, QUICK_ACCELERATION = 2.0, 600.0
_FIRST_VELOCITY_VARIANCE = 400.0
_SLOW_COAST_SECONDS, _QUICK_COAST_SECONDS = 8.0, 1.0
_LEAST_SPREAD = 0.02


@fast
def start_filter(kalman: Record, shape: Quad) -> None:
    store(kalman.shape, shape)
    store(kalman.velocity, four(0, 0, 0, 0))
    kalman.shape_variance, kalman.covariance, kalman.velocity_variance = 1.0, 0.0, _FIRST_VELOCITY_VARIANCE


@fast
def extrapolate(kalman: Record, seconds: float) -> Quad:
    """Sizes change ever more slowly: their trends seldom last."""
    return moved(quad(kalman.shape), quad(kalman.velocity) * seconds / (1 + abs(seconds) * four(0, 0, 2, 2)))


@fast
def correct(kalman: Record, shape: Quad, seconds: float, acceleration: float, noise: float) -> None:
    """Advance the filter by `seconds` and show it a detection whose variance is `noise`."""
    drift = acceleration * seconds
    covariance = kalman.covariance + seconds * (kalman.velocity_variance + drift / 2)
    variance = kalman.shape_variance + seconds * (kalman.covariance + covariance - seconds * drift / 6)
    gain, velocity_gain = variance / (variance + noise), covariance / (variance + noise)
    expected = extrapolate(kalman, seconds)
    store(kalman.shape, toward(expected, shape, gain))
    store(kalman.velocity, quad(kalman.velocity) + velocity_gain * four(1, 1, 0.5, 0.5) * (shape - expected))
    kalman.velocity_variance += drift - velocity_gain * covariance
    kalman.shape_variance, kalman.covariance = variance * (1 - gain), covariance * (1 - gain)


@fast
def forecasts(track: Record, scene: Record) -> tuple[Quad, Quad]:
    """The slow and the quick filter's boxes now. An unseen object is trusted less and less to keep its speed."""
    seen = min(scene.time - track.last_time, scene.interval)
    unseen = scene.time - track.last_time - seen
    return (
        extrapolate(track.slow, seen + unseen / (1 + unseen / _SLOW_COAST_SECONDS)),
        extrapolate(track.quick, seen + unseen / (1 + unseen / _QUICK_COAST_SECONDS)),
    )


@fast
def predict(track: Record, scene: Record) -> None:
    """Blend the filters by how well each has done."""
    unseen = max(scene.time - track.last_time - scene.interval, 0.0)
    slow, quick = forecasts(track, scene)
    slow_error = (track.slow.error + scene.slow_error) ** 2
    quick_error = (track.quick.error + scene.quick_error) ** 2 * (1 + 4 * unseen)
    share = (quick_error + 1e-9) ** 2 / ((quick_error + 1e-9) ** 2 + slow_error**2)
    store(track.predicted, toward(quick, slow, share))


@fast
def expect_error(track: Record, scene: Record) -> None:
    """Say how far off the prediction may be."""
    shape, elapsed = quad(track.predicted), scene.time - track.last_time
    unseen = max(elapsed - scene.interval, 0.0)
    youth = elapsed**2 / float(track.hits) ** 3
    wander = unseen**2 / (1 + unseen)
    error, speed = toward(quad(track.error), quad(scene.error), 0.4) + _LEAST_SPREAD, quad(scene.speed)
    doubt = (speed + abs(quad(track.slow.velocity)) / sizes(shape)) / 4 + four(0.3, 0.2, 0.05, 0.05)
    store(track.spread, root(error * error + youth * speed * speed + wander * doubt * doubt))


@fast
def follow(track: Record, shape: Quad, scene: Record) -> None:
    """Show both filters the track's new detection."""
    elapsed = scene.time - track.last_time
    if track.misses == 0 and track.proof:
        slow, quick = forecasts(track, scene)
        rate = max(1 / (track.hits + 2), 0.1)
        track.slow.error = toward(track.slow.error, math.sqrt(squared(difference(shape, slow))), rate)
        track.quick.error = toward(track.quick.error, math.sqrt(squared(difference(shape, quick))), rate)
    # A box of an unusual size is probably cut short or merged with another, and says less about the object.
    surprise = quad(track.innovation) / quad(track.spread)
    noise = 0.75 + min(surprise[WIDTH] ** 2 + surprise[HEIGHT] ** 2, 40.0) / 8
    correct(track.slow, shape, elapsed, SLOW_ACCELERATION, noise)
    correct(track.quick, shape, elapsed, QUICK_ACCELERATION, math.sqrt(noise))
    store(track.last_shape, shape)


@fast
def shift_track(track: Record, across: float, down: float) -> None:
    shift = four(across, down, 0, 0)
    store(track.slow.shape, quad(track.slow.shape) + shift)
    store(track.quick.shape, quad(track.quick.shape) + shift)
    store(track.last_shape, quad(track.last_shape) + shift)
    store(track.predicted, quad(track.predicted) + shift)


@lean
def move_camera(scenes: Records, tracks: Records, warp: Floats) -> None:
    """Carry every track along with the image, by a (2, 3) similarity from the last frame to this one."""
    zoom = math.hypot(warp[0, 0], warp[1, 0])
    for track in tracks[: scenes[0].n_tracks]:
        for shape in (track.slow.shape, track.quick.shape, track.last_shape):
            x, y, width, height = shape[X], shape[Y], shape[WIDTH], shape[HEIGHT]
            across, down = warp[0, 0] * x + warp[0, 1] * y, warp[1, 0] * x + warp[1, 1] * y
            store(shape, four(across + warp[0, 2], down + warp[1, 2], width * zoom, height * zoom))


@fast
def common_shift(tracks: Records, sightings: Records) -> tuple[float, float]:
    """How far the scene has moved as a whole: a robust mean of the likeliest pairs' errors, if it is clearly not 0.

    It stands in for camera motion where there are no pixels.
    """
    shift = weights = scatter = four(0, 0, 0, 0)  # Only the lanes of x and y matter.
    n = 0
    for sweep in range(3):
        sums = weights = scatter = four(0, 0, 0, 0)
        n = 0
        for track in tracks:
            if track.misses or track.best_sighting < 0 or sightings[track.best_sighting].best > track.best:
                continue
            shape = quad(sightings[track.best_sighting].shape)
            error, spread = shape - quad(track.predicted), quad(track.spread) * sizes(shape)
            trust = 1 / (spread * spread)
            off = (error - shift) * (error - shift) * trust
            weight = 1 / (1 + (off[X] + off[Y]) / (4 if sweep else 50))
            sums, weights, scatter = sums + weight * trust * error, weights + weight * trust, scatter + weight * off
            n += 1
        shift = sums / weights
        if n < 3 or shift[X] ** 2 * weights[X] + shift[Y] ** 2 * weights[Y] < 0.1 * n:
            return 0.0, 0.0
    variance = (scatter + 1) / (n - 1) / weights
    return _shrunk(shift[X], variance[X]), _shrunk(shift[Y], variance[Y])


@fast
def _shrunk(mean: float, variance: float) -> float:
    return mean * (1 - 4 * variance / mean**2) if mean**2 > 4 * variance else 0.0
