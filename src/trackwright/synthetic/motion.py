"""How objects and the camera move. Points on the ground are complex numbers here: x + iy, in metres."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackwright.core.arrays import Floats, Integers
from trackwright.core.camera import Camera
from trackwright.core.compiled import compiled
from trackwright.synthetic.settings import Motion, SceneSettings

Points: TypeAlias = NDArray[np.complexfloating[Any, Any]]
_MIN_STEPS_A_SECOND = 15


class Arena(NamedTuple):
    """The rectangle of ground that is simulated. It travels along y with the camera."""

    centre: complex
    size: complex
    speed: float


class Paths(NamedTuple):
    """Each is (frames, objects)."""

    position: Points
    heading: Points
    """Of length 1."""
    lap: Integers
    """How often the object has left the arena, to come in on the other side as a new one."""


def wander(rng: np.random.Generator, times: Floats, seconds: float, count: int) -> Floats:
    """(times, count) smooth noise of deviation about 1 that changes within `seconds`: a random cubic B-spline."""
    knot, t = np.divmod(times / seconds + rng.random(), 1)
    weights = (1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3
    knots = rng.normal(0, 0.24, (int(knot[-1]) + 4, count))
    return np.asarray(sum(weight[:, None] * knots[knot.astype(int) + k] for k, weight in enumerate(weights)))


def move_camera(rng: np.random.Generator, settings: SceneSettings, times: Floats) -> Camera:
    view, (width, height) = settings.view, settings.frame_size
    field, tilt = np.radians([view.field_degrees, view.tilt_degrees])
    slow, quick = wander(rng, times, view.pan_seconds, 3), wander(rng, times, 0.15, 2)
    pan, nod = (field * (view.pan * slow[:, :2] * [1, 0.15] + view.shake * quick)).T

    intrinsics = np.tile([[0, 0, width / 2], [0, 0, height / 2], [0, 0, 1]], (len(times), 1, 1))
    intrinsics[:, 0, 0] = intrinsics[:, 1, 1] = width / 2 / np.tan(field / 2) * np.exp(view.zoom * slow[:, 2])
    ahead = np.column_stack([np.sin(pan), np.cos(pan) * np.cos(tilt + nod), -np.cos(pan) * np.sin(tilt + nod)])
    down = np.column_stack([np.zeros_like(nod), -np.sin(tilt + nod), -np.cos(tilt + nod)])
    start = view.distance * np.array([0, -np.cos(tilt), np.sin(tilt)]) + [0, 0, 0.8 * settings.size[2]]
    rotation = np.stack([np.cross(down, ahead), down, ahead], axis=1)
    return Camera(intrinsics, rotation, start + np.outer(times, [0, view.speed, 0]))


def move_objects(
    rng: np.random.Generator, settings: SceneSettings, arena: Arena, radii: Floats, obstacles: Points
) -> Paths:
    """`radii` are those of the objects, followed by those of the obstacles."""
    motion, count = settings.motion, len(radii) - len(obstacles)
    substeps = int(np.ceil(_MIN_STEPS_A_SECOND / settings.fps))
    step = 1 / (settings.fps * substeps)
    lead_in = round(1 / step)  # Lets objects that start on one spot move apart.
    times = np.arange(lead_in + settings.length * substeps) * step

    start, wishes = _plan(rng, motion, arena, times, radii[:count])
    position, velocity, lap = _steer(
        np.append(start, obstacles),
        wishes,
        radii,
        Arena(arena.centre - 1j * arena.speed * times[lead_in], arena.size, float(arena.speed)),
        step,
        1 - np.exp(-step / motion.response_seconds),
        2.0 * motion.avoidance * motion.speed,
        motion.confined,
    )
    shown = slice(lead_in, None, substeps)
    sway = motion.sway * wander(rng, times[shown], motion.beat_seconds, 2 * count).view(complex)
    # An object that barely moves keeps facing where it first meant to go.
    facing = velocity[shown] + 0.1 * motion.speed * np.exp(1j * np.angle(wishes[0]))
    return Paths(position[shown] + sway, facing / abs(facing), lap[shown])


def _plan(
    rng: np.random.Generator, motion: Motion, arena: Arena, times: Floats, radii: Floats
) -> tuple[Points, Points]:
    """Where each object starts, and the velocity that it wishes for at each time."""
    count = len(radii)
    group = np.cumsum(rng.random(count) < 1 / motion.group_size)
    groups = group[-1] + 1
    place = rng.uniform(-0.5, 0.5, groups) * arena.size.real + 1j * rng.uniform(-0.5, 0.5, groups) * arena.size.imag
    scatter = radii * np.sqrt(np.bincount(group)[group] - 1) * rng.normal(size=2 * count).view(complex)

    road = np.pi / 2 if arena.speed else rng.uniform(0, np.pi)
    lane = np.floor((place * np.exp(-1j * road)).imag / (6 * radii.mean()))
    heading = np.where(rng.random(groups) < motion.lane_share, road + np.pi * lane, rng.uniform(0, 2 * np.pi, groups))
    speed = motion.speed * rng.lognormal(0, motion.speed_spread, groups)
    speed[rng.random(groups) < motion.standing_share] *= 1e-3

    shared = wander(rng, times, motion.tempo_seconds, 2 * groups).view(complex)[:, group]
    change = shared + 0.25 * wander(rng, times, motion.tempo_seconds, 2 * count).view(complex)
    pace = speed[group] * np.exp(motion.burst * (change.real.clip(max=2) - motion.burst / 2))
    return arena.centre + place[group] + scatter, pace * np.exp(1j * (heading[group] + motion.turn * change.imag))


@compiled
def _steer(
    places: Points, wishes: Points, radii: Floats, arena: Arena, step: float, gain: float, push: float, confined: bool
) -> tuple[Points, Points, Integers]:
    """Follow the wishes while keeping clear of all `places`, of which those without wishes are obstacles."""
    positions, velocities = np.empty_like(wishes), np.empty_like(wishes)
    laps = np.zeros(wishes.shape, np.int64)
    mirrors = np.ones((len(places), 2))
    for t in range(len(wishes)):
        for i in range(wishes.shape[1]):
            offset = places[i] - arena.centre - 1j * arena.speed * step * t
            beyond_x, beyond_y = np.rint(offset.real / arena.size.real), np.rint(offset.imag / arena.size.imag)
            laps[t, i] = laps[max(t - 1, 0), i]
            if confined:
                if beyond_x * mirrors[i, 0] * wishes[t, i].real > 0:
                    mirrors[i, 0] *= -1
                if beyond_y * mirrors[i, 1] * wishes[t, i].imag > 0:
                    mirrors[i, 1] *= -1
            elif beyond_x or beyond_y:
                places[i] -= complex(beyond_x * arena.size.real, beyond_y * arena.size.imag)
                laps[t, i] += 1

            wish = complex(mirrors[i, 0] * wishes[t, i].real, mirrors[i, 1] * wishes[t, i].imag)
            velocity = velocities[t - 1, i] if t else wish
            for j in range(len(places)):
                apart, reach = places[i] - places[j], 1.4 * (radii[i] + radii[j])
                squared = apart.real**2 + apart.imag**2
                if 0 < squared < reach**2:
                    # Everyone also gives way to the same side, so that nobody is stuck head-on.
                    wish += push * (1 + 0.6j) * apart * (squared**-0.5 - 1 / reach)
            velocities[t, i] = velocity + gain * (wish - velocity)
            places[i] += step * velocities[t, i]
            positions[t, i] = places[i]
    return positions, velocities, laps
