"""Where a track is expected: a slow and a quick constant-velocity filter, and the camera's own motion."""

import math

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import compiled, fast
from trackwright.tracking.geometry import Quad, blend, difference, quad, resized, squared, store, toward
from trackwright.tracking.state import HEIGHT, WIDTH, X, Y

# Variances, in units of a detection's own.
SLOW_ACCELERATION, QUICK_ACCELERATION = 2.0, 600.0
_FIRST_VELOCITY_VARIANCE = 400.0
_SLOW_COAST_SECONDS, _QUICK_COAST_SECONDS = 8.0, 1.0
_LEAST_SPREAD = 0.02


@fast
def start_filter(kalman: Record, shape: Quad) -> None:
    store(kalman.shape, shape)
    store(kalman.velocity, (0.0, 0.0, 0.0, 0.0))
    kalman.shape_variance, kalman.covariance, kalman.velocity_variance = 1.0, 0.0, _FIRST_VELOCITY_VARIANCE


@fast
def extrapolate(kalman: Record, seconds: float) -> Quad:
    """Sizes change ever more slowly: their trends seldom last."""
    x, y, width, height = quad(kalman.shape)
    growing = seconds / (1 + 2 * abs(seconds))
    return (
        x + kalman.velocity[X] * seconds,
        y + kalman.velocity[Y] * seconds,
        resized(width, kalman.velocity[WIDTH] * growing),
        resized(height, kalman.velocity[HEIGHT] * growing),
    )


@fast
def correct(kalman: Record, shape: Quad, seconds: float, acceleration: float, noise: float) -> None:
    """Advance the filter by `seconds` and show it a detection whose variance is `noise`."""
    drift = acceleration * seconds
    covariance = kalman.covariance + seconds * (kalman.velocity_variance + drift / 2)
    variance = kalman.shape_variance + seconds * (kalman.covariance + covariance - seconds * drift / 6)
    gain, velocity_gain = variance / (variance + noise), covariance / (variance + noise)
    expected = extrapolate(kalman, seconds)
    store(kalman.shape, blend(expected, shape, gain))
    kalman.velocity[X] += velocity_gain * (shape[X] - expected[X])
    kalman.velocity[Y] += velocity_gain * (shape[Y] - expected[Y])
    kalman.velocity[WIDTH] += velocity_gain * (shape[WIDTH] - expected[WIDTH]) / 2
    kalman.velocity[HEIGHT] += velocity_gain * (shape[HEIGHT] - expected[HEIGHT]) / 2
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
    """Blend the filters by how well each has done, and say how far off the result may be."""
    elapsed = scene.time - track.last_time
    unseen = max(elapsed - scene.interval, 0.0)
    slow, quick = forecasts(track, scene)
    slow_error = (track.slow.error + scene.slow_error) ** 2
    quick_error = (track.quick.error + scene.quick_error) ** 2 * (1 + 4 * unseen)
    shape = blend(quick, slow, (quick_error + 1e-9) ** 2 / ((quick_error + 1e-9) ** 2 + slow_error**2))
    store(track.predicted, shape)

    youth = elapsed**2 / track.hits**3
    wander = unseen**2 / (1 + unseen)
    for axis in range(4):
        error = toward(track.error[axis], scene.error[axis], 0.4) + _LEAST_SPREAD
        speed = abs(track.slow.velocity[axis]) / track.predicted[WIDTH + axis % 2]
        doubt = (scene.speed[axis] + speed) / 4 + (0.3, 0.2, 0.05, 0.05)[axis]
        track.spread[axis] = math.sqrt(error**2 + youth * scene.speed[axis] ** 2 + wander * doubt**2)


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
    surprise = (track.innovation[WIDTH] / track.spread[WIDTH]) ** 2
    surprise += (track.innovation[HEIGHT] / track.spread[HEIGHT]) ** 2
    noise = 0.75 + min(surprise, 40.0) / 8
    correct(track.slow, shape, elapsed, SLOW_ACCELERATION, noise)
    correct(track.quick, shape, elapsed, QUICK_ACCELERATION, math.sqrt(noise))
    store(track.last_shape, shape)


@fast
def shift_track(track: Record, across: float, down: float) -> None:
    for shape in (track.slow.shape, track.quick.shape, track.last_shape, track.predicted):
        shape[X] += across
        shape[Y] += down


@compiled
def move_camera(scenes: Records, tracks: Records, warp: Floats) -> None:
    """Carry every track along with the image, by a (2, 3) similarity from the last frame to this one."""
    zoom = math.hypot(warp[0, 0], warp[1, 0])
    for track in tracks[: scenes[0].n_tracks]:
        for shape in (track.slow.shape, track.quick.shape, track.last_shape):
            x, y, width, height = quad(shape)
            across, down = warp[0, 0] * x + warp[0, 1] * y, warp[1, 0] * x + warp[1, 1] * y
            store(shape, (across + warp[0, 2], down + warp[1, 2], width * zoom, height * zoom))


@fast
def common_shift(tracks: Records, sightings: Records) -> tuple[float, float]:
    """How far the scene has moved as a whole: a robust mean of the likeliest pairs' errors, if it is clearly not 0.

    It stands in for camera motion where there are no pixels.
    """
    across = down = weight_x = weight_y = 0.0
    n = 0
    for sweep in range(3):
        sum_x = sum_y = weight_x = weight_y = scatter_x = scatter_y = 0.0
        n = 0
        for track in tracks:
            if track.misses or track.best_sighting < 0 or sightings[track.best_sighting].best > track.best:
                continue
            shape = sightings[track.best_sighting].shape
            error_x, error_y = shape[X] - track.predicted[X], shape[Y] - track.predicted[Y]
            trust_x, trust_y = 1 / (track.spread[X] * shape[WIDTH]) ** 2, 1 / (track.spread[Y] * shape[HEIGHT]) ** 2
            off_x, off_y = (error_x - across) ** 2 * trust_x, (error_y - down) ** 2 * trust_y
            weight = 1 / (1 + (off_x + off_y) / (4 if sweep else 50))
            sum_x, sum_y = sum_x + weight * trust_x * error_x, sum_y + weight * trust_y * error_y
            weight_x, weight_y = weight_x + weight * trust_x, weight_y + weight * trust_y
            scatter_x, scatter_y = scatter_x + weight * off_x, scatter_y + weight * off_y
            n += 1
        if n < 3:
            return 0.0, 0.0
        across, down = sum_x / weight_x, sum_y / weight_y
        if across**2 * weight_x + down**2 * weight_y < 0.1 * n:
            return 0.0, 0.0
    return _shrunk(across, (scatter_x + 1) / (n - 1) / weight_x), _shrunk(down, (scatter_y + 1) / (n - 1) / weight_y)


@fast
def _shrunk(mean: float, variance: float) -> float:
    return mean * (1 - 4 * variance / mean**2) if mean**2 > 4 * variance else 0.0
